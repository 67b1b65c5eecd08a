"""Evidence from the ComplEx embedding: a pair's score, measured against the other scores in its slot."""

import numpy as np
lazy import torch

from qase_sparql.arrays import Floats, Ints, find
from qase_sparql.graph.adjacency import Adjacency
from qase_sparql.models.evidence.protocol import EvidenceSource, Features, Proposals, SlotEvidence
from qase_sparql.models.evidence.view import GraphView, Slots

# The scores in a slot to measure by: the log-sum-exp of all and of the unstored ones, and three single values.
_REFERENCES = ("all", "unstored", "stored_mean", "best", "runner_up")
_MARGINS = (-15, 8)  # past these a margin says nothing more
_LOWEST_SCORE = -20  # for a slot with no target left
_FARTHEST_RUNNER_UP = 10


class EmbeddingSource(EvidenceSource):
    """The embedding is trained beforehand and kept with the model, since the cones and the search use it too."""

    name, serves_newcomers = "embedding", False
    feature_names = ("score", *(f"over_{each}" for each in _REFERENCES), "share_of_all", "share_of_unstored")

    def __init__(self, view: GraphView) -> None:
        super().__init__(view)
        graph = view.graph
        links = graph.links if view.embedded_links is None else view.embedded_links
        # A blank node's vector cannot be carried to another state of the graph, so no score may depend on one.
        self._embedded = Adjacency(links[graph.between_named(links)], graph.entity_count, graph.link_predicate_count)

    def for_slots(self, slots: Slots) -> SlotEvidence:
        return _Ranking(self.view, slots, self._embedded)


class _Ranking(SlotEvidence):
    """Each slot, ranked against a pool of the relation's most linked targets."""

    def __init__(self, view: GraphView, slots: Slots, embedded: Adjacency) -> None:
        self._view, self._slots, self._embedded = view, slots, embedded
        pool = np.flatnonzero(slots.is_target)
        popularity = view.graph.adjacency.degrees(pool, slots.relation ^ 1)
        self._pool = np.sort(pool[np.argsort(-popularity, kind="stable")[: view.effort.pool]])
        self._pool_vectors = torch.from_numpy(view.embedding.entities[self._pool]).to(view.device)
        *proposed, self._references = map(np.concatenate, zip(*map(self._rank, slots.in_chunks()), strict=True))
        self._proposals = Proposals(*proposed)

    def _rank(self, sources: Ints) -> tuple[Ints, Ints, Floats, Floats]:
        """These slots' proposals, and their references."""
        view, relation = self._view, self._slots.relation
        scores = self._pool_vectors.new_tensor(view.embedding.queries(sources, relation)) @ self._pool_vectors.T
        owners, targets = view.graph.adjacency.follow(sources, relation)
        owners = np.concatenate([owners, np.arange(len(sources))])
        columns = find(self._pool, np.concatenate([targets, sources]))
        scores[owners[columns >= 0], columns[columns >= 0]] = -np.inf
        top, top_columns = scores.topk(min(self._slots.breadth, len(self._pool)))
        open_mass = scores.logsumexp(1).cpu().numpy().clip(_LOWEST_SCORE)
        top_scores = np.pad(top.cpu().numpy(), ((0, 0), (0, 2)), constant_values=-np.inf)
        rows, places = np.nonzero(np.isfinite(top_scores))

        # A link that the embedding never saw scores low, and would make every rival look excellent.
        owners, targets = self._embedded.follow(sources, relation)
        known = view.embedding.scores(sources[owners], relation, targets)
        counts = np.bincount(owners, minlength=len(sources))
        best, mass = top_scores[:, 0].clip(_LOWEST_SCORE), open_mass.copy()
        np.logaddexp.at(mass, owners, known)
        mean = np.where(counts > 0, np.bincount(owners, known, len(sources)) / np.maximum(counts, 1), best)
        runner_up = np.maximum(top_scores[:, 1], best - _FARTHEST_RUNNER_UP)
        references = np.column_stack([mass, open_mass, mean, best, runner_up]).astype(np.float32)
        proposed, of_slot = top_scores[rows, places], mass[rows]
        shares = np.exp(proposed - of_slot)
        return sources[rows], self._pool[top_columns.cpu().numpy()[rows, places]], shares, references

    def candidates(self) -> Proposals:
        return self._proposals

    def features(self, sources: Ints, targets: Ints) -> Features:
        scores = self._view.embedding.scores(sources, self._slots.relation, targets)
        margins = (scores[:, None] - self._references[self._slots.rows[sources]]).clip(*_MARGINS).T
        columns = [scores, *margins, *np.exp(margins[:2].clip(max=0))]
        return dict(zip(EmbeddingSource.feature_names, columns, strict=True))
