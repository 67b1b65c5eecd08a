"""Another SPARQL endpoint as the store."""
