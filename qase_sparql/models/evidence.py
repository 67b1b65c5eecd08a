"""What a graph says for and against the links that it lacks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from qase_sparql.arrays import Bools, Floats, Ints, distinct
from qase_sparql.models.effort import Effort
from qase_sparql.models.embedding import Embedding
from qase_sparql.models.mining import Miner
from qase_sparql.models.paths import PathRules
from qase_sparql.models.text import TextEvidence
from qase_sparql.models.traits import Traits
from qase_sparql.store.adjacency import Adjacency
from qase_sparql.store.graph import Graph

_LEAST_USUAL = 0.03


class Evidence:
    def __init__(
        self,
        graph: Graph,
        text: TextEvidence,
        embedding: Embedding,
        device: torch.device,
        effort: Effort,
        links: Ints,
        counted_links: Ints | None = None,
        embedded_links: Ints | None = None,
        thinning: float = 1,
    ) -> None:
        """Rules read `links`. They are counted on, and the embedding was trained on, those unless given.

        A rule holds more often in a fuller graph. `thinning` is the share of these links that the folds had,
        and brings confidences back to the scale on which the adapter learned.
        """
        self.thinning, self.effort = thinning, effort
        self.graph, self.text, self.embedding, self.device = graph, text, embedding, device
        self.stored = self._with_mentions(links)
        self.embedded = self.stored if embedded_links is None else self._with_mentions(embedded_links)
        self._counted = self.stored if counted_links is None else self._with_mentions(counted_links)
        self.traits = Traits(graph, links if counted_links is None else counted_links, links)
        self.mined: dict[int, PathRules] = {}
        self.degrees = np.bincount(links[:, [0, 2]].ravel(), minlength=graph.entity_count)
        self.linked_pairs = distinct(links[:, 0] * graph.entity_count + links[:, 2])
        self.entities = torch.from_numpy(embedding.entities).to(device)

    def _with_mentions(self, links: Ints) -> Adjacency:
        first = self.graph.link_predicate_count
        edges = np.concatenate([links, self.text.mentions + np.array([0, first, 0])])
        return Adjacency(edges, self.graph.entity_count, first + 1 + len(self.text.cues))

    @cached_property
    def _miner(self) -> Miner:
        return Miner(self._counted, 2 * self.graph.link_predicate_count + 2, self.effort)

    def path_rules(self, slots: "Slots", opposite: "Slots") -> PathRules:
        if slots.relation not in self.mined:
            self.mined[slots.relation] = self._miner.rules(
                slots.relation, np.flatnonzero(slots.plausible), opposite.plausible
            )
        return self.mined[slots.relation]

    def slots(self, relation: int) -> "Slots":
        usualness = self.traits.usualness(relation)
        degrees = self.stored.degrees(np.arange(self.graph.entity_count), relation)
        usual = usualness[:, 0] * np.sqrt(usualness[:, 1])
        empty = np.flatnonzero((degrees == 0) & (usualness[:, 0] >= _LEAST_USUAL))
        most_empty = 200 + 3 * int((degrees > 0).sum())
        plausible = degrees > 0
        plausible[empty[np.argsort(-usual[empty], kind="stable")[:most_empty]]] = True
        plausible[self.graph.iri_count :] = False
        return Slots(relation, plausible, degrees, usualness * self.thinning)


@dataclass(frozen=True)
class Slots:
    """One relation, for every entity."""

    relation: int
    plausible: Bools
    degrees: Ints
    usualness: Floats
