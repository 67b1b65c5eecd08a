"""Asks a running `qase-sparql serve examples/catalogue.ttl`, at the URL given or else the default one."""

import sys

from SPARQLWrapper import JSON, SPARQLWrapper

client = SPARQLWrapper(sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000/sparql/hybrid", returnFormat=JSON)
client.addParameter("min_score", "0.3")
client.setQuery("SELECT ?team WHERE { :Ledger_Worker :ownedBy ?team }")
for row in client.queryAndConvert()["results"]["bindings"]:
    print(row["team"]["value"], row["qase_score"]["value"], row["qase_source"]["value"])
