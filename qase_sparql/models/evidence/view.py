"""All that a source of evidence may see of a graph, and the slots that it is asked about.

A *relation* is a predicate with a direction, and a *slot* is an entity with a relation: (source, relation, ?).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
lazy import torch

from qase_sparql.arrays import Bools, Floats, Ints
from qase_sparql.graph.deprecation import deprecated_terms
from qase_sparql.graph.graph import Graph
from qase_sparql.models.compute.effort import Effort
from qase_sparql.models.compute.embedding import Embedding
from qase_sparql.models.evidence.kinds import Kinds, namespaces
from qase_sparql.models.text.graph_text import GraphText
from qase_sparql.once import shared_property
lazy from qase_sparql.models.evidence.traits import Traits  # it needs scipy

type _Device = torch.device  # named in a dataclass itself, it would import torch at once
_LEAST_USUAL = 0.03  # an empty slot is plausible if this share of the entity's kind have the relation
_EMPTY_A_FILLED, _FEWEST_EMPTY = 3, 200  # so that a rare relation does not ask about every entity
_EMPTY_IN_ALL = 24_000  # shared among the predicates: a graph with few can afford to ask about more


@dataclass(frozen=True, eq=False)
class GraphView:
    """In training, its graph lacks the hidden links altogether, so no source can see one."""

    graph: Graph
    text: GraphText
    embedding: Embedding
    device: _Device
    effort: Effort
    embedded_links: Ints | None = None  # those that the embedding was trained on, if not all
    counted_links: Ints | None = None  # those on which to count how often a rule holds, if not all
    # A rule holds more often in the whole graph than in the thinner folds on which the adapter learned.
    # Confidences are multiplied by this, to bring them back to the scale that it knows.
    confidence_scale: float = 1

    @shared_property
    def counted_graph(self) -> Graph:
        return self.graph if self.counted_links is None else self.graph.with_links(self.counted_links)

    @shared_property
    def traits(self) -> Traits:
        return Traits(self.graph, self.counted_graph.links)

    @shared_property
    def is_deprecated(self) -> Bools:
        return deprecated_terms(self.graph)

    @shared_property
    def kinds(self) -> Kinds:
        return Kinds(self.graph, namespaces(self.graph), self.is_deprecated)

    def both_ends(self, predicate: int, rare_too: bool = False) -> tuple[Slots, Slots]:
        """The predicate's plausible slots, from the subject's end and from the object's."""
        relations, breadth = (2 * predicate, 2 * predicate + 1), self.effort.candidates_a_slot
        usualness = [self.traits.usualness(relation) for relation in relations]
        rarest = 0 if rare_too else self.effort.rarest_slot
        subjects, objects = (self._plausible(*each, rarest) for each in zip(relations, usualness, strict=True))
        return (
            Slots(self.graph, relations[0], subjects, objects, np.flatnonzero(subjects), usualness[0], breadth),
            Slots(self.graph, relations[1], objects, subjects, np.flatnonzero(objects), usualness[1], breadth),
        )

    def _plausible(self, relation: int, usualness: Floats, rarest: float) -> Bools:
        is_filled = self.graph.adjacency.degrees(np.arange(self.graph.entity_count), relation) > 0
        usual = usualness[:, 0] * np.sqrt(usualness[:, 1])
        is_usual = (usualness[:, 0] >= _LEAST_USUAL) & (usualness[:, 1] >= rarest)
        empty = np.flatnonzero(~is_filled & is_usual)
        most = max(
            _FEWEST_EMPTY + _EMPTY_A_FILLED * int(is_filled.sum()), _EMPTY_IN_ALL // self.graph.link_predicate_count
        )
        plausible = is_filled.copy()
        plausible[empty[np.argsort(-usual[empty], kind="stable")[:most]]] = True
        return np.asarray(plausible & self.graph.possible_targets(relation ^ 1) & ~self.is_deprecated)


@dataclass(frozen=True, eq=False)
class Slots:
    """Some slots of one relation."""

    graph: Graph
    relation: int
    is_plausible: Bools  # for each entity: as a source
    is_target: Bools  # and as a target
    sources: Ints  # sorted: the entities that are asked about
    usualness: Floats  # [entities, 3]: see `Traits.usualness`
    breadth: int  # how many candidates each source of evidence is to propose for a slot

    def only(self, entities: Ints) -> Slots:
        return replace(self, sources=entities[self.is_plausible[entities]])

    def including(self, sources: Ints, targets: Ints) -> Slots:
        """With these too, however implausible they are."""
        is_plausible, is_target = self.is_plausible.copy(), self.is_target.copy()
        is_plausible[sources] = is_target[targets] = True
        return replace(self, is_plausible=is_plausible, is_target=is_target, sources=np.flatnonzero(is_plausible))

    @cached_property
    def rows(self) -> Ints:
        """For each entity, its place among the sources."""
        rows = np.full(self.graph.entity_count, -1)
        rows[self.sources] = np.arange(len(self.sources))
        return rows

    @cached_property
    def degrees(self) -> Ints:
        """For each entity, its links of this relation."""
        return self.graph.adjacency.degrees(np.arange(self.graph.entity_count), self.relation)

    def is_open(self, sources: Ints, targets: Ints) -> Bools:
        """Whether each pair could be predicted."""
        is_stored = self.graph.adjacency.contains(sources, self.relation, targets)
        return np.asarray(self.is_target[targets] & ~is_stored & (sources != targets))

    def keys(self, sources: Ints, targets: Ints) -> Ints:
        """One number for each pair, in the order of source and then target."""
        return sources * self.graph.entity_count + targets

    def highest(self, sources: Ints, values: Floats) -> Floats:
        """For each slot, of the values of its pairs; 0 if none is higher."""
        result = np.zeros(len(self.sources), np.float32)
        np.maximum.at(result, self.rows[sources], values.astype(np.float32))
        return result

    def in_chunks(self, size: int = 1024) -> list[Ints]:
        """The sources, a few at a time, to bound the memory that their pairs take. There is at least one chunk."""
        return np.array_split(self.sources, len(self.sources) // size + 1)
