"""An embedding for each fold, trained until its held-out links stop ranking better."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from qase_sparql.deadline import Deadline
from qase_sparql.graph.adjacency import Adjacency
from qase_sparql.models.compute.embedding import Embedding
from qase_sparql.models.compute.parallel import in_parallel
from qase_trainer.embedding.trainer import EmbeddingTrainer, embedding_sizes
from qase_trainer.hiding.folds import Fold
from qase_trainer.runtime.context import TrainingContext

_MOST_EPOCHS = 30  # most graphs level out after about ten
_LINKS_FOR_FEW_EPOCHS = 500_000
_VALIDATED_LINKS = 1600  # over all folds
_PATIENCE, _LEAST_GAIN = 2, 0.002  # it stops after this many epochs that add less than this to the MRR
_FINAL_EPOCHS = 3  # on all links, to take in the held-out ones without drifting from what the adapter saw
# Dense graphs want less regularisation than sparse ones, so a single fold gets an embedding of each kind.
_STRENGTHS = (1, 0.3)


@dataclass(frozen=True)
class FoldEmbedding:
    """One embedding at two times."""

    before: Embedding  # trained on the fold's kept links alone
    after: Embedding  # trained further, on the held-out links too
    was_hurried: bool


def embed_folds(
    run: TrainingContext, folds: list[Fold], served: int, may_fit_all: bool, deadline: Deadline
) -> list[FoldEmbedding]:
    """For as many folds as time allows. The first `served` make up the model's own, and may go on to all links."""
    epochs = run.config.embedding.epochs or run.dense_effort.scaled(_MOST_EPOCHS, _fewest_epochs(run))
    strengths = _STRENGTHS if served == 1 else _STRENGTHS[:1]
    jobs = [(number, strength) for number in range(len(folds)) for strength in strengths]
    advance = run.progress.stage("Learning embeddings", epochs * len(jobs))

    def embed(job: int) -> FoldEmbedding | None:
        if job and run.processes.from_leader(lambda: deadline.passed):
            return None
        # Several processes train one embedding after another, and a single fold needs both of its own.
        own = deadline.share(1 / (len(jobs) - job) if run.processes.size > 1 else 1)
        number, strength = jobs[job]
        member, goes_on = _Member(run, folds[number], strength, job), may_fit_all and number < served
        return member.kept() or member.train(epochs, _VALIDATED_LINKS // served, goes_on, own, advance)

    found = list(takewhile(bool, (map if run.processes.size > 1 else in_parallel)(embed, range(len(jobs)))))
    return [_mean(found[start : start + len(strengths)]) for start in range(0, len(found), len(strengths))]


def _fewest_epochs(run: TrainingContext) -> int:
    """In a very large graph, the relations and the well-linked entities settle in the first few."""
    return 10 if len(run.graph.links) < _LINKS_FOR_FEW_EPOCHS else 5


def _mean(members: Sequence[FoldEmbedding | None]) -> FoldEmbedding:
    own = list(filter(None, members))
    before, after = Embedding.mean_of([each.before for each in own]), Embedding.mean_of([each.after for each in own])
    return FoldEmbedding(before, after, any(each.was_hurried for each in own))


class _Member:
    """The training of one embedding, which can be resumed from a checkpoint."""

    def __init__(self, run: TrainingContext, fold: Fold, strength: float, number: int) -> None:
        self._run, self._fold, self._strength, self._number = run, fold, strength, number

    def kept(self) -> FoldEmbedding | None:
        if not (kept := self._run.checkpoint.load(f"embedding-{self._number}")):
            return None
        before, after = (Embedding(kept[f"{when}.entities"], kept[f"{when}.relations"]) for when in ("before", "after"))
        return FoldEmbedding(before, after, False)

    def train(
        self, epochs: int, validated: int, may_fit_all: bool, deadline: Deadline, advance: Callable[[], None]
    ) -> FoldEmbedding:
        run = self._run
        trainer = EmbeddingTrainer(run, embedding_sizes(run, self._strength), run.seed + self._number)
        was_hurried = self._converge(trainer, epochs, validated, deadline.share(0.8 if may_fit_all else 1), advance)
        before = trainer.snapshot()
        for _ in range(run.dense_effort.scaled(_FINAL_EPOCHS, 1) * may_fit_all):
            trainer.run_epoch(run.graph.links, deadline)
        after = trainer.snapshot() if may_fit_all else before
        if not deadline.passed and not was_hurried:
            parts = {"before": before, "after": after}
            run.checkpoint.save(
                f"embedding-{self._number}",
                lambda: {f"{when}.{name}": rows for when in parts for name, rows in parts[when].tables.items()},
            )
        return FoldEmbedding(before, after, was_hurried)

    def _converge(
        self, trainer: EmbeddingTrainer, epochs: int, validated: int, deadline: Deadline, advance: Callable[[], None]
    ) -> bool:
        """Gives whether time ran out."""
        run, fold, name = self._run, self._fold, f"epochs-{self._number}"
        held_out = fold.held_out if len(fold.held_out) else np.concatenate(fold.hidden)
        sample = np.random.default_rng(run.seed).permutation(held_out)[:validated]
        links = np.concatenate([fold.kept, held_out])
        near = links[np.isin(links[:, [0, 2]], sample[:, [0, 2]]).any(axis=1)]
        known = Adjacency(near, run.graph.entity_count, run.graph.link_predicate_count)
        qualities: list[float] = []  # after each epoch
        if kept := run.checkpoint.load(name):
            trainer.restore(kept)
            qualities = kept["qualities"].tolist()
        while len(qualities) < epochs and not _has_levelled(qualities):
            trainer.run_epoch(fold.kept, deadline)
            advance()
            if run.processes.from_leader(lambda: deadline.passed):
                return True
            qualities.append(run.processes.from_leader(lambda: trainer.mean_reciprocal_rank(sample, known)))
            run.checkpoint.save(name, lambda: trainer.state() | {"qualities": np.array(qualities)})
        return False


def _has_levelled(qualities: list[float]) -> bool:
    best, since = -1.0, 0
    for quality in qualities:
        best, since = (quality, 0) if quality > best + _LEAST_GAIN else (best, since + 1)
    return since >= _PATIENCE
