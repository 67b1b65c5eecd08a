"""Training the link scorer: embeddings and rules on each fold, the adapter on all, and then the table."""

from dataclasses import dataclass, replace

import numpy as np

from qase_sparql.arrays import Ints, joined
from qase_sparql.deadline import Deadline
from qase_sparql.models.adapter import Adapter
from qase_sparql.models.calibration import SINGLY
from qase_sparql.models.effort import Effort
from qase_sparql.models.embedding import Embedding
from qase_sparql.models.evidence import Evidence
from qase_sparql.models.model import Model
from qase_sparql.models.paths import PathRules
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
_TIME_FOR_EMBEDDINGS = 0.3  # under a limit. Scoring comes last, and without it nothing is predicted
_THINNING_POWER = 0.7  # rules of several steps lose their bodies too, so confidence falls by less than the links do
_OUT_OF_TIME = "The time limit cut training short, so there may be fewer predictions than there could be."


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
        self._mined: dict[int, PathRules] = {}

    def run(self) -> Trained:
        graph, run = self._graph, self._run
        if (count := int(graph.between_iris(graph.links).sum())) < _FEWEST_LINKS:
            why = f"it has {count} links between IRIs, and needs at least {_FEWEST_LINKS}"
            return self._untrained(f"There is too little to learn from: {why}.")
        run.progress("Reading the text", 1)
        self._text = read_text_evidence(graph)
        self._embeddings = embeddings = embed_folds(
            run, self._folds, self._may_fit_all, self._deadline.share(_TIME_FOR_EMBEDDINGS)
        )
        self._was_hurried = len(embeddings) < len(self._folds) or any(each.was_hurried for each in embeddings)
        if model := run.checkpoint.load_model("scorer"):
            return self._trained(model)
        examples, held_out = self._examples()
        if examples is None or examples.held_out.sum() < _FEWEST_HITS:
            if self._was_hurried:
                return self._untrained("The time limit was too short to learn anything.")
            return self._untrained("There is too little to learn from: almost no held-out link could be found again.")

        self._surveyed = examples, held_out
        trained = self.finish(run.config)
        if not trained.model.report.notes:
            run.checkpoint.save_model("scorer", trained.model)
        return trained

    def _trained(self, model: Model) -> Trained:
        return Trained(model, (self._folds[0], self._embeddings[0].before, self._embeddings[0].after))

    def finish(self, config: Config) -> Trained:
        """The steps after the embeddings and rules. Another call tries other settings on the same ones."""
        embeddings, graph, run = self._embeddings, self._graph, replace(self._run, config=config)
        examples, held_out = self._surveyed
        run.progress("Fitting the scores", 1)
        embedding = Embedding.mean_of([each.after for each in embeddings])
        fitted = run.team.from_leader(lambda: self._fit_adapter(run, examples))
        fold = self._folds[0]
        kept = graph.links if self._may_fit_all else fold.kept
        unfitted = None if len(kept) == len(graph.links) else kept
        thinning = (len(fold.kept) / len(kept)) ** _THINNING_POWER
        evidence = Evidence(
            graph, self._text, embedding, run.device, run.effort, graph.links, unfitted, unfitted, thinning
        )
        if not self._may_fit_all:  # then rules are counted on the same links as in the fold
            evidence.mined = self._mined
        calibration, missing_share = calibrate(
            run, fold, examples, fitted.unseen_logits, int(held_out.sum()), evidence, self._missing
        )
        advance = run.progress("Scoring the missing links", graph.link_predicate_count)
        table = score_candidates(
            evidence,
            Adapter(fitted.weights, embedding, run.device),
            calibration,
            self._deadline,
            advance,
            run.team.share_out,
        )

        scores = calibration.scores(fitted.unseen_logits, examples.links[:, 1])
        was_lean = config.effort is None and run.effort.share < Effort.affordable(len(graph.links)).share
        notes = [_OUT_OF_TIME] * any(run.team.gathered(was_lean or self._was_hurried or self._deadline.passed))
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
            effort=run.effort,
        )
        return self._trained(model)

    def _fit_adapter(self, run: Run, examples: Examples) -> FittedAdapter:
        embedding, deadline = self._embeddings[0].before, self._deadline.share(0.25)
        if run.config.adapter.kind == "widened":
            return fit_adapter(examples, run.graph.link_predicate_count, run.device, run.seed, deadline)
        weights = fit_affine(run, embedding, self._folds[0].kept, deadline)
        logits = Adapter(weights, embedding, run.device).logits(examples.links, lambda _: examples.features)
        return FittedAdapter(weights, logits)

    def _untrained(self, why: str) -> Trained:
        return Trained(Model.untrained(self._graph, f"{why} Nothing is predicted."))

    def _examples(self) -> tuple[Examples | None, Ints]:
        checkpoint = self._run.checkpoint
        if kept := dict(checkpoint.load("examples") or {}):
            held_out = kept.pop("held_out")
            return Examples(**kept), held_out
        examples, held_out = self._survey(self._deadline.share(0.45))
        if examples and not self._was_hurried:
            checkpoint.save("examples", lambda: vars(examples) | {"held_out": held_out})
        return examples, held_out

    def _survey(self, deadline: Deadline) -> tuple[Examples | None, Ints]:
        """The folds' examples, and how many held-out links of each predicate they were searched for."""
        graph, run = self._graph, self._run
        advance = run.progress("Finding rules", graph.link_predicate_count * len(self._embeddings))
        parts, held_out = list[Examples](), np.zeros(graph.link_predicate_count, np.int64)
        for number, (fold, embedding) in enumerate(zip(self._folds, self._embeddings, strict=False)):
            if not run.team.from_leader(lambda: deadline.passed):
                evidence = Evidence(graph, self._text, embedding.before, run.device, run.effort, fold.kept)
                found, counts = gather_examples(
                    evidence, fold, run.seed + number, deadline, advance, run.team.share_out
                )
                parts, held_out, self._mined = parts + found, held_out + counts, evidence.mined
        self._was_hurried |= any(run.team.gathered(deadline.passed))
        return joined(parts) if parts else None, held_out
