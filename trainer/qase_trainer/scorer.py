"""Training the link scorer: embeddings and rules on each fold, the adapter on all, and then the table."""

from dataclasses import dataclass, replace

import numpy as np

from qase_sparql.arrays import Ints
from qase_sparql.deadline import Deadline
from qase_sparql.models.adapter import Adapter
from qase_sparql.models.calibration import SINGLY
from qase_sparql.models.embedding import Embedding
from qase_sparql.models.evidence import Evidence
from qase_sparql.models.model import Model
from qase_sparql.models.report import recounted
from qase_sparql.models.scoring import score_candidates
from qase_sparql.models.text import read_text_evidence
from qase_trainer.adapter import FittedAdapter, fit_adapter
from qase_trainer.affine import fit_affine
from qase_trainer.calibration import calibrate
from qase_trainer.config import Config
from qase_trainer.examples import Examples, gather_examples
from qase_trainer.fold_embeddings import embed_folds
from qase_trainer.folds import Fold, given_fold, random_folds
from qase_trainer.run import Run
from qase_trainer.summary import validation_report

_FEWEST_LINKS = 100
_FEWEST_HITS = 20
_THINNING_POWER = 0.7  # rules of several steps lose their bodies too, so confidence falls by less than the links do
_OUT_OF_TIME = "The time limit cut training short, so there are fewer predictions than there could be."


@dataclass(frozen=True)
class Trained:
    model: Model
    # The first fold, with its embedding before and after it was shown the held-out links.
    first_fold: tuple[Fold, Embedding, Embedding] | None = None


class ScorerTraining:
    def __init__(self, run: Run, holdout: Ints | None, missing: float | None, deadline: Deadline) -> None:
        self._run, self._graph, self._missing, self._deadline = run, run.graph, missing, deadline
        self._random = np.random.default_rng(run.seed)
        folds = 1 if run.config.adapter.kind == "affine" else run.config.embedding.folds  # it adapts one embedding
        self._may_fit_all = holdout is None
        self._folds = (
            random_folds(run.graph, folds, self._random) if holdout is None else [given_fold(run.graph, holdout)]
        )
        self._was_hurried = False

    def run(self) -> Trained:
        graph, run = self._graph, self._run
        if (count := int(graph.between_iris(graph.links).sum())) < _FEWEST_LINKS:
            why = f"it has {count} links between IRIs, and needs at least {_FEWEST_LINKS}"
            return self._untrained(f"There is too little to learn from: {why}.")
        run.progress("Reading the text", 1)
        self._text = read_text_evidence(graph)
        embeddings = embed_folds(run, self._folds, self._may_fit_all, self._deadline.share(0.5))
        self._was_hurried = len(embeddings) < len(self._folds) or any(each.was_hurried for each in embeddings)
        examples, held_out = self._survey([each.before for each in embeddings], self._deadline.share(0.35))
        if examples is None or examples.held_out.sum() < _FEWEST_HITS:
            if self._was_hurried:
                return self._untrained("The time limit was too short to learn anything.")
            return self._untrained("There is too little to learn from: almost no held-out link could be found again.")

        self._learned = embeddings, examples, held_out
        return self.finish(run.config)

    def finish(self, config: Config) -> Trained:
        """The steps after the embeddings and rules. Another call tries other settings on the same ones."""
        (embeddings, examples, held_out), graph, run = self._learned, self._graph, replace(self._run, config=config)
        run.progress("Fitting the scores", 1)
        embedding = Embedding.mean_of([each.after for each in embeddings])
        if config.adapter.kind == "affine":
            fitted = self._fit_affine(run, embeddings[0].before, examples)
        else:
            fitted = fit_adapter(examples, graph.link_predicate_count, run.device, run.seed, self._deadline.share(0.3))
        fold = self._folds[0]
        kept = graph.links if self._may_fit_all else fold.kept
        unfitted = None if len(kept) == len(graph.links) else kept
        thinning = (len(fold.kept) / len(kept)) ** _THINNING_POWER
        evidence = Evidence(graph, self._text, embedding, run.device, graph.links, unfitted, unfitted, thinning)
        calibration, missing_share = calibrate(
            run, fold, examples, fitted.unseen_logits, int(held_out.sum()), evidence, self._missing
        )
        advance = run.progress("Scoring the missing links", graph.link_predicate_count)
        table = score_candidates(
            evidence, Adapter(fitted.weights, embedding, run.device), calibration, self._deadline, advance
        )

        scores = calibration.scores(fitted.unseen_logits, examples.links[:, 1])
        notes = [_OUT_OF_TIME] * (self._was_hurried or self._deadline.passed)
        ratios = calibration.ratios[:, SINGLY] + calibration.trusted_ratios
        report = validation_report(graph, examples, scores, ratios, held_out, missing_share)
        model = replace(
            Model.untrained(graph, ""),
            fitted_links=kept,
            embedding=embedding,
            adapter=fitted.weights,
            calibration=calibration,
            table=table,
            report=replace(recounted(report, graph, table), notes=tuple(notes)),
            search=run.config.search,
            left_out=run.config.predicates.leave_out,
        )
        return Trained(model, (fold, embeddings[0].before, embeddings[0].after))

    def _fit_affine(self, run: Run, embedding: Embedding, examples: Examples) -> FittedAdapter:
        weights = fit_affine(run, embedding, self._folds[0].kept, self._deadline.share(0.3))
        logits = Adapter(weights, embedding, run.device).logits(examples.links, lambda _: examples.features)
        return FittedAdapter(weights, logits)

    def _untrained(self, why: str) -> Trained:
        return Trained(Model.untrained(self._graph, f"{why} Nothing is predicted."))

    def _survey(self, embeddings: list[Embedding], deadline: Deadline) -> tuple[Examples | None, Ints]:
        """The folds' examples, and how many links of each predicate they held out."""
        graph, run = self._graph, self._run
        advance = run.progress("Finding rules", graph.link_predicate_count * len(embeddings))
        parts, held_out = list[Examples](), np.zeros(graph.link_predicate_count, np.int64)
        for number, (fold, embedding) in enumerate(zip(self._folds, embeddings, strict=False)):
            if not deadline.passed:
                evidence = Evidence(graph, self._text, embedding, run.device, fold.kept)
                found, counts = gather_examples(evidence, fold, run.seed + number, deadline, advance)
                parts, held_out = parts + found, held_out + counts
        self._was_hurried |= deadline.passed
        return Examples.join(parts) if parts else None, held_out
