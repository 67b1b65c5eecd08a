"""RDF sources, the store that answers exactly, and the graph as integer arrays."""
