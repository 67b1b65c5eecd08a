#!/bin/sh
# Asks a running `qase-sparql serve examples/catalogue.ttl`, at the URL given or else the default one.
curl --silent --show-error --fail-with-body "${1:-http://127.0.0.1:8000/sparql/hybrid}" \
  --header 'Accept: text/csv' \
  --data-urlencode 'query=SELECT ?team WHERE { :Ledger_Worker :ownedBy ?team }' \
  --data 'explain=true'
