"""Nodes that only qualify a link, such as a membership with a role, or a border with a length.

Their two ends are joined by a predicate such as `[^<member> <organisation>]`: the two steps from one to the other.
"""

import re

import numpy as np

from qase_sparql.arrays import Ints, matches
from qase_sparql.graph.adjacency import both_ways
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.labels import is_naming
from qase_sparql.graph.text_nodes import leads_to_text
from qase_sparql.graph.w3c import is_w3c_schema

_MOST_LINKS = 4  # a node with more is an entity in its own right
_FEWEST_NODES, _NEARLY_ALL = 10, 0.8  # of a relation's links must be at such nodes
_FEWEST_ENDS = 4  # fewer make a role or a unit, which is what qualifies the link
_STEP = re.compile(r"(\^?)(<[^<>]*>)")


def qualified_predicates(graph: Graph) -> list[str]:
    is_own = ~leads_to_text(graph) & np.array([not is_w3c_schema(iri) for iri in graph.link_predicate_ids], bool)
    edges = both_ways(graph.links[is_own[graph.links[:, 1]]])
    naming = [number for number, iri in enumerate(graph.predicates) if is_naming(iri)]
    has_name = np.bincount(graph.values[np.isin(graph.values[:, 1], naming), 0], minlength=graph.entity_count) > 0
    is_small = np.bincount(edges[:, 0], minlength=graph.entity_count) <= _MOST_LINKS
    nodes, _, ends = edges.T
    # Where nothing has a name, lacking one says nothing of an IRI.
    is_bare = ~has_name[nodes] & ((nodes >= graph.named_count) | has_name[ends])
    own = edges[is_small[nodes] & is_bare & (ends < graph.named_count)]
    sizes = np.bincount(edges[:, 1])
    relations = [
        relation
        for relation in np.flatnonzero(np.bincount(own[:, 1], minlength=len(sizes)) >= _NEARLY_ALL * sizes).tolist()
        if len(np.unique(own[own[:, 1] == relation, 2])) >= _FEWEST_ENDS
    ]
    own = own[np.isin(own[:, 1], relations)]
    own = own[np.argsort(own[:, 0], kind="stable")]
    first, second = (own[rows] for rows in matches(own[:, 0], own[:, 0]))
    is_shared_value = first[:, 1] & second[:, 1] & 1 > 0  # as a page that two entities cite
    is_path = (first[:, 1] <= second[:, 1]) & (first[:, 2] != second[:, 2]) & ~is_shared_value
    pairs = np.column_stack([first[:, 1], second[:, 1]])[is_path]
    pairs, counts = np.unique(pairs, axis=0, return_counts=True)
    return [_name(graph, one ^ 1, other) for one, other in pairs[counts >= _FEWEST_NODES].tolist()]


def _name(graph: Graph, *relations: int) -> str:
    return f"[{' '.join('^' * (relation % 2) + graph.predicates[relation // 2] for relation in relations)}]"


def steps_of(graph: Graph, predicate: str) -> list[int]:
    """The two relations; none if the graph has lost one of them."""
    steps = [(graph.link_predicate_ids.get(iri), len(sign)) for sign, iri in _STEP.findall(predicate)]
    relations = [2 * number + is_inverse for number, is_inverse in steps if number is not None]
    return relations if len(relations) == len(steps) else []


def qualified_paths(graph: Graph, predicate: str) -> Ints:
    """Rows of (one end, the node, the other end)."""
    if not (steps := steps_of(graph, predicate)):
        return graph.links[:0]
    adjacency, own = graph.adjacency, graph.adjacency.of_relation(steps[0])
    starts, nodes = adjacency.sources[own], adjacency.targets[own]
    is_small = adjacency.degrees(nodes, steps[1]) <= _MOST_LINKS
    rows, ends = adjacency.follow(nodes[is_small], steps[1])
    paths = np.column_stack([starts[is_small][rows], nodes[is_small][rows], ends])
    starts, _, ends = paths.T
    kept: Ints = paths[starts != ends]
    return kept
