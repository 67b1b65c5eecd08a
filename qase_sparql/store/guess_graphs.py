"""Named graphs that hold guesses. Each says so in a triple of its own, which a dump and a reload keep."""

import pyoxigraph as ox

from qase_sparql.store.terms import RDF_TYPE

TYPE = ox.NamedNode(RDF_TYPE[1:-1])
PREDICTED_GRAPH = ox.NamedNode("urn:qase:PredictedGraph")


def guess_graphs(store: ox.Store) -> set[str]:
    """The graphs with the mark, whatever its subject: a copy under another name holds guesses too."""
    return {str(quad.graph_name) for quad in store.quads_for_pattern(None, TYPE, PREDICTED_GRAPH)}
