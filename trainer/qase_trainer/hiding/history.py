"""Earlier releases of a graph, as steps from one release to the next in the present graph's numbers.

Only their links and entities are read. The text is the present graph's, and what that no longer has is left out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from qase_sparql.arrays import Bools, Ints
from qase_sparql.errors import OptionError
from qase_sparql.graph.graph import Graph, by_predicate
from qase_sparql.graph.text_nodes import leads_to_text
from qase_sparql.graph.views.categories import has_categories
from qase_sparql.store.terms import RDF_TYPE
from qase_trainer.hiding.folds import Fold, can_be_predicted, pair_keys

_LATEST_STEPS = 4  # each costs about as much as a fold, and older habits matter less


@dataclass(frozen=True)
class ReleaseStep:
    """What one release added to the one before."""

    before: Graph  # the older release, with the classes and categories of the entities that are about to arrive
    after: Graph
    is_old: Bools  # for each entity, whether the older release has it
    has_arrived: Bools

    @property
    def added(self) -> Ints:
        """The new links between old entities that no link joined before."""
        links = self.after.links[can_be_predicted(self.after, self.after.links)]
        is_new = ~np.isin(pair_keys(self.after, links), pair_keys(self.before, self.before.links))
        return links[is_new & self.is_old[links[:, [0, 2]]].all(axis=1)]

    def as_fold(self) -> Fold:
        nothing = self.before.links[:0]
        return Fold(self.before.links, (nothing, nothing, nothing, self.added))


def release_steps(graph: Graph, releases: Sequence[Graph]) -> Iterator[ReleaseStep]:
    """`releases` are the earlier ones, oldest first."""
    states = [_in_numbers_of(graph, release) for release in [*releases[-_LATEST_STEPS:], graph]]
    for (old, is_old), (new, is_in_new) in pairwise(states):
        if not len(old):
            raise OptionError("An earlier release has no link in common with the graph. Do they use the same IRIs?")
        has_arrived = is_in_new & ~is_old
        is_type = new[:, 1] == graph.link_predicate_ids.get(RDF_TYPE, -1)
        is_given = has_arrived[new[:, 0]] & (is_type | has_categories(graph)[new[:, 1]])
        # A blank node cannot be followed from one release to the next, so the present ones stand in.
        timeless = graph.links[~graph.between_named(graph.links) | leads_to_text(graph)[graph.links[:, 1]]]
        is_there = np.append(is_old[: graph.named_count], np.ones(graph.entity_count - graph.named_count, bool))
        before = _graph_of(graph, old, new[is_given], timeless[is_there[timeless[:, [0, 2]]].all(axis=1)])
        yield ReleaseStep(before, _graph_of(graph, new, timeless), is_old, has_arrived)


def _in_numbers_of(graph: Graph, release: Graph) -> tuple[Ints, Bools]:
    """Its links between IRIs, and which of the graph's entities it has."""
    has_entity = np.zeros(graph.entity_count, dtype=bool)
    has_entity[[number for iri in release.terms[: release.named_count] if (number := graph.entity_id(iri)) >= 0]] = True
    return graph.links_from(release), has_entity


def _graph_of(graph: Graph, *parts: Ints) -> Graph:
    return graph.with_links(by_predicate(*parts))
