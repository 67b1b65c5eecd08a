"""The evidence on a pair that does not come from its names."""

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, chunks
from qase_sparql.graph.graph import Graph
from qase_sparql.graph.text_nodes import leads_to_text
from qase_sparql.models.duplicates.chance import Features
from qase_sparql.models.duplicates.classes import Classes
from qase_sparql.models.duplicates.facts import Facts, Found
from qase_sparql.models.duplicates.nearness import Nearness
from qase_sparql.store.terms import RDF_TYPE

_PAIRS_AT_ONCE = 5000
_SCALE_OF_NEAR, _SCALE_OF_FAR = 200, 20  # above one over these, the weight of the paths counts by its logarithm


class Context:
    """The entities' classes, facts and neighbours."""

    def __init__(self, graph: Graph, values: Ints, is_eligible: Bools) -> None:
        """`values` are the triples with a literal that is no name."""
        is_left_out = leads_to_text(graph) | np.isin(graph.predicates[: graph.link_predicate_count], [RDF_TYPE])
        links = graph.links[~is_left_out[graph.links[:, 1]]]
        values = values[values[:, 2] != graph.term_ids.get('""', -1)]
        self.classes, self.nearness = Classes(graph), Nearness(graph, links)
        self.facts = Facts(graph, links, values, self.classes.kinds, is_eligible)
        self._is_subject = np.zeros(graph.entity_count, bool)
        self._is_subject[graph.links[:, 0]] = self._is_subject[graph.values[:, 0]] = True

    def features(self, pairs: Ints) -> Features:
        parts = [self._features(*some.T) for some in list(chunks(pairs, _PAIRS_AT_ONCE)) or [pairs]]
        return {name: np.concatenate([part[name] for part in parts], dtype=float) for name in parts[0]}

    def _features(self, first: Ints, second: Ints) -> Features:
        def total(found: Found, rows: Bools | bool = True) -> Floats:
            return np.bincount(found.pairs, found.weights * rows, len(first)).astype(float)

        facts, shared = self.facts, self.facts.shared(first, second)
        conflicts = facts.conflicts(first, second, shared)
        is_literal, is_incoming = facts.is_literal(conflicts.fields), facts.is_incoming(conflicts.fields)
        gaps = total(facts.gaps_filled(first, second)), total(facts.gaps_filled(second, first))
        near, far = self.nearness.by_paths(first, second)
        share_no_link = total(shared, ~facts.is_literal(shared.fields)) == 0
        return {
            "classes_clash": self.classes.clash(first, second),
            "classes_differ": self.classes.differ(first, second),
            "only_mentioned": ~(self._is_subject[first] & self._is_subject[second]),
            "unusual_fields": np.maximum(facts.unusual_share(first, second), facts.unusual_share(second, first)),
            "shared_identifiers": np.log1p(total(shared, facts.is_identifying(shared.fields))),
            "side_by_side": np.log1p(total(shared, facts.is_incoming(shared.fields))),
            "conflicting_values": np.sqrt(total(conflicts, is_literal)),
            "conflicting_links": np.sqrt(total(conflicts, ~is_literal & ~is_incoming)),
            "conflicting_incoming_links": np.sqrt(total(conflicts, is_incoming)),
            "gaps_of_one": np.log1p(np.maximum(*gaps)),
            "gaps_of_both": np.log1p(np.minimum(*gaps)),
            "linked": self.nearness.are_linked(first, second),
            # Siblings have a neighbour in common too, but by the same relation.
            "shared_neighbours": share_no_link * np.log1p(_SCALE_OF_NEAR * near),
            "near_neighbours": np.log1p(_SCALE_OF_FAR * np.minimum(far, 1)),
        }
