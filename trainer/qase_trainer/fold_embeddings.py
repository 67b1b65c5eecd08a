"""An embedding for each fold, trained until its held-out links stop ranking better."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qase_sparql.deadline import Deadline
from qase_sparql.models.embedding import Embedding
from qase_sparql.models.parallel import in_parallel
from qase_sparql.store.adjacency import Adjacency
from qase_trainer.embedding import EmbeddingTrainer, embedding_sizes
from qase_trainer.folds import Fold
from qase_trainer.run import Run

_MOST_EPOCHS = 30
_VALIDATED_LINKS = 1600  # over all folds
_PATIENCE = 2
_LEAST_GAIN = 0.002
_FINAL_EPOCHS = 3
# Dense graphs want less regularisation than sparse ones, so a single fold gets an embedding of each kind.
_STRENGTHS = (1, 0.3)


@dataclass(frozen=True)
class FoldEmbedding:
    members: list[tuple[Embedding, Embedding]]  # each before and after it was shown the held-out links
    was_hurried: bool

    @property
    def before(self) -> Embedding:
        return Embedding.mean_of([before for before, _ in self.members])

    @property
    def after(self) -> Embedding:
        return Embedding.mean_of([after for _, after in self.members])


def embed_folds(run: Run, folds: list[Fold], may_fit_all: bool, deadline: Deadline) -> list[FoldEmbedding]:
    """For as many folds as time allows."""
    graph, epochs = run.graph, run.config.embedding.epochs or _MOST_EPOCHS
    jobs = [(fold, 1.0) for fold in folds] if len(folds) > 1 else [(folds[0], strength) for strength in _STRENGTHS]
    advance = run.progress("Learning embeddings", epochs * len(jobs))

    def embed(number: int) -> FoldEmbedding | None:
        if number and deadline.passed:
            return None
        fold, strength = jobs[number]
        trainer = EmbeddingTrainer(
            graph.entity_count,
            graph.link_predicate_count,
            embedding_sizes(run, strength),
            run.device,
            run.seed + number,
        )
        own_deadline = deadline.share(0.85)
        _converge(run, trainer, fold, epochs, _VALIDATED_LINKS // len(folds), own_deadline, advance)
        before, was_hurried = trainer.snapshot(), own_deadline.passed
        for _ in range(_FINAL_EPOCHS * may_fit_all):
            trainer.run_epoch(graph.links, deadline)
        return FoldEmbedding([(before, trainer.snapshot())], was_hurried)

    found = list(filter(None, in_parallel(embed, range(len(jobs)))))
    if len(folds) > 1:
        return found
    return [FoldEmbedding([each.members[0] for each in found], any(each.was_hurried for each in found))]


def _converge(
    run: Run,
    trainer: EmbeddingTrainer,
    fold: Fold,
    epochs: int,
    validated: int,
    deadline: Deadline,
    advance: Callable[[], None],
) -> None:
    known = Adjacency(
        np.concatenate([fold.kept, fold.held_out]), run.graph.entity_count, run.graph.link_predicate_count
    )
    sample = np.random.default_rng(run.seed).permutation(fold.held_out)[:validated]
    best, best_epoch = -1.0, 0
    for epoch in range(epochs):
        trainer.run_epoch(fold.kept, deadline)
        advance()
        if deadline.passed:
            return
        if (quality := trainer.mean_reciprocal_rank(sample, known)) > best + _LEAST_GAIN:
            best, best_epoch = quality, epoch
        if epoch >= best_epoch + _PATIENCE:
            return
