"""Predictions inside a plain rdflib query. Give it a model from `qase-sparql train`, or it trains one."""

import sys
from pathlib import Path

import rdflib

from qase_sparql import Engine
from qase_trainer import train

graph = rdflib.Graph().parse(Path(__file__).with_name("catalogue.ttl"))
engine = Engine(graph, model=sys.argv[1] if len(sys.argv) > 1 else train(graph))
engine.register_rdflib()

query = """
SELECT ?team ?p WHERE {
  ?team a :Team .
  BIND(qase:score(:Ledger_Worker, :ownedBy, ?team) AS ?p)
  FILTER(?p > 0.5)
}"""
for row in graph.query(query):
    print(row.team, row.p)
