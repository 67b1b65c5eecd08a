"""Training the link scorer: embeddings and evidence on each fold, the adapter on all, and then the table."""

from dataclasses import dataclass, replace

import numpy as np

from qase_sparql.arrays import Ints, joined
from qase_sparql.deadline import Deadline
from qase_sparql.models.compute.effort import Effort
from qase_sparql.models.compute.embedding import Embedding
from qase_sparql.models.compute.memory import trim_heap
from qase_sparql.models.evidence.evidence_set import EvidenceSet, placed_columns, sources_of, usable_sources
from qase_sparql.models.evidence.protocol import FitContext
from qase_sparql.models.evidence.sources import QUICK_SOURCES
from qase_sparql.models.evidence.view import GraphView
from qase_sparql.models.model import Model
from qase_sparql.models.report import NewcomerFigures, recounted
from qase_sparql.models.scoring.adapter import AdapterWeights
from qase_sparql.models.scoring.calibration import HIDING_KINDS, SINGLY, UNTIL_NEXT_RELEASE
from qase_sparql.models.scoring.network import Adapter
from qase_sparql.models.scoring.scoring import LinkScorer
from qase_sparql.models.text.graph_text import GraphText
from qase_trainer.hiding.folds import Fold, given_fold, random_folds
from qase_trainer.runtime.config import Config
from qase_trainer.runtime.context import TrainingContext
from qase_trainer.scorer.adapter import FittedAdapter, fit_adapter
from qase_trainer.scorer.affine import fit_affine
from qase_trainer.scorer.calibration import calibrate
from qase_trainer.scorer.examples import Examples, gather_examples
from qase_trainer.scorer.fold_embeddings import embed_folds
from qase_trainer.scorer.placement import round_count, train_placement
from qase_trainer.scorer.summary import validation_report

_FEWEST_HITS = 20  # hidden links found again, below which no odds can be measured
# Under a time limit, each stage's share of the time that is left. Scoring comes last, and must not be starved.
_TIME_FOR_EMBEDDINGS, _TIME_FOR_EXAMPLES, _TIME_FOR_ADAPTER, _TIME_FOR_RULES = 0.35, 0.45, 0.25, 0.5
_TIME_FOR_NEWCOMERS = 0.2
_LEAST_EFFORT_FOR_TEXT = 0.25  # if time allows less, it goes to the links, so that every predicate gets its turn
_CONFIDENCE_POWER = 0.7  # rules of several steps lose their bodies too, so confidence falls by less than the links do
_OUT_OF_TIME = "The time limit cut training short, so there may be fewer predictions than there could be."


@dataclass(frozen=True)
class Trained:
    """A model without cones, and what the cones are trained from."""

    model: Model
    # The first fold, with its embedding before and after it was shown the held-out links.
    first_fold: tuple[Fold, Embedding, Embedding] | None = None


class ScorerTraining:
    """Runs the stages in order, and keeps what a later one needs of an earlier."""

    def __init__(self, run: TrainingContext, holdout: Ints | None, missing: float | None, deadline: Deadline) -> None:
        self._run, self._graph, self._missing, self._deadline = run, run.graph, missing, deadline
        folds = 1 if run.config.adapter.kind == "affine" else run.config.embedding.folds  # it adapts one embedding
        self._may_fit_all, random = holdout is None, np.random.default_rng(run.seed)
        self._folds = random_folds(run.graph, folds, random) if holdout is None else [given_fold(run.graph, holdout)]
        self._random_fold_count = len(self._folds)
        self._folds += [fold for step in run.history if len((fold := step.as_fold()).hidden[UNTIL_NEXT_RELEASE])]
        self._is_lean = run.config.effort is None and run.effort.share < Effort.affordable(run.graph).share
        self._reads_text = not (self._is_lean and run.effort.share < _LEAST_EFFORT_FOR_TEXT)
        usable = usable_sources(self._context("Starting", deadline))
        self._sources = usable if self._reads_text else [name for name in usable if name in QUICK_SOURCES]
        self._columns = placed_columns(self._sources)
        self._was_hurried = False

    def run(self) -> Trained:
        graph, run = self._graph, self._run
        run.progress.stage("Reading the text", 1)
        self._text = GraphText(graph)
        self._embeddings = embeddings = embed_folds(
            run, self._folds, self._random_fold_count, self._may_fit_all, self._deadline.share(_TIME_FOR_EMBEDDINGS)
        )
        self._was_hurried = len(embeddings) < len(self._folds) or any(each.was_hurried for each in embeddings)
        if model := run.checkpoint.load_model("scorer"):
            return self._trained(model)
        examples, held_out = self._examples()
        if examples is None or examples.held_out.sum() < _FEWEST_HITS:
            if self._was_hurried:
                return self._untrained("The time limit was too short to learn anything.")
            return self._untrained("There is too little to learn from: almost no held-out link could be found again.")

        self._gathered = examples, held_out
        del examples  # so that `finish` can free their features
        trained = self.finish(run.config)
        if not trained.model.report.notes:
            run.checkpoint.save_model("scorer", trained.model)
        return trained

    def _trained(self, model: Model) -> Trained:
        return Trained(model, (self._folds[0], self._embeddings[0].before, self._embeddings[0].after))

    def _untrained(self, why: str) -> Trained:
        return Trained(Model.untrained(self._graph, f"{why} Nothing is predicted."))

    def _context(self, stage: str, deadline: Deadline, steps: int = 0) -> FitContext:
        advance = self._run.progress.stage(stage, steps or self._graph.link_predicate_count)
        return FitContext(self._run.processes.share_out, deadline, advance, self._run.text_model)

    def _examples(self) -> tuple[Examples | None, Ints]:
        """The folds' examples, and the hidden links that they were searched for, each with how it was hidden."""
        graph, run, deadline = self._graph, self._run, self._deadline.share(_TIME_FOR_EXAMPLES)
        if kept := dict(run.checkpoint.load("examples") or {}):
            held_out = kept.pop("held_out")
            return Examples(**kept), held_out
        parts, held_out = list[Examples](), np.empty((0, 4), np.int64)
        for number, (fold, embedding) in enumerate(zip(self._folds, self._embeddings, strict=False)):
            if not run.processes.from_leader(lambda: deadline.passed):
                view = GraphView(graph.with_links(fold.kept), self._text, embedding.before, run.device, run.effort)
                context = self._context("Finding rules", deadline.share(_TIME_FOR_RULES))
                evidence = EvidenceSet.fit(view, context, sources_of(self._columns))
                context = self._context("Looking for the hidden links", deadline)
                found, hidden = gather_examples(evidence, self._columns, fold, graph, run.seed + number, context)
                parts, held_out = parts + found, np.concatenate([held_out, hidden])
        self._was_hurried |= any(run.processes.gathered(deadline.passed))
        examples = joined(parts) if parts else None
        if examples and not self._was_hurried:
            run.checkpoint.save("examples", lambda: vars(examples) | {"held_out": held_out})
        return examples, held_out

    def finish(self, config: Config) -> Trained:
        """The stages after the examples. Another call can try an affine adapter, which reads no features."""
        graph, run = self._graph, replace(self._run, config=config)
        (examples, held_out), view = self._gathered, self._whole_view()
        run.progress.stage("Fitting the scores", 1)
        fitted = run.processes.from_leader(lambda: self._fit_adapter(run, examples, view))
        examples = replace(examples, features=np.empty((len(examples.links), 0), np.float32))
        self._gathered = examples, held_out
        calibration, missing_share = calibrate(
            run, self._folds[0], examples, fitted.unseen_logits, held_out[held_out[:, 3] == SINGLY], view, self._missing
        )
        for_newcomers, figures = self._placement(run, view) or (None, None)
        trim_heap()
        evidence = EvidenceSet.fit(
            view, self._context("Finding rules", self._deadline.share(_TIME_FOR_RULES)), self._sources
        )
        scorer = LinkScorer(evidence, fitted.weights, for_newcomers, calibration)
        table = scorer.whole_table(self._context("Scoring the missing links", self._deadline))

        scores = calibration.scores(fitted.unseen_logits, examples.links[:, 1])
        notes = [_OUT_OF_TIME] * any(
            run.processes.gathered(self._is_lean or self._was_hurried or self._deadline.passed)
        )
        ratios = calibration.ratios[:, SINGLY] + calibration.trusted_ratios
        report = validation_report(graph.stated, examples, scores, ratios, held_out, missing_share)
        model = replace(
            Model.untrained(graph, ""),
            fitted_links=view.counted_graph.links,
            embedding=view.embedding,
            sources=evidence.save(),
            adapter=fitted.weights,
            newcomer_adapter=for_newcomers,
            calibration=calibration,
            table=table,
            report=replace(recounted(report, graph, table), notes=tuple(notes), newcomers=figures),
            search=config.search,
            left_out=config.predicates.leave_out,
            effort=run.effort,
        )
        return self._trained(model)

    def _placement(self, run: TrainingContext, view: GraphView) -> tuple[AdapterWeights, NewcomerFigures] | None:
        context = self._context(
            "Learning to place new entities", self._deadline.share(_TIME_FOR_NEWCOMERS), round_count(run)
        )
        if run.config.adapter.kind != "widened" or not self._reads_text:
            return None
        learnable = replace(view, graph=view.counted_graph, embedded_links=None, counted_links=None, confidence_scale=1)
        return train_placement(run, learnable, self._sources, context)

    def _whole_view(self) -> GraphView:
        """With every stored link, and the mean of the folds' embeddings."""
        graph, run, kept = self._graph, self._run, self._folds[0].kept
        fitted = None if self._may_fit_all or len(kept) == len(graph.links) else kept
        scale = (len(kept) / len(graph.links if fitted is None else fitted)) ** _CONFIDENCE_POWER
        embedding = Embedding.mean_of([each.after for each in self._embeddings[: self._random_fold_count]])
        return GraphView(graph, self._text, embedding, run.device, run.effort, fitted, fitted, scale)

    def _fit_adapter(self, run: TrainingContext, examples: Examples, view: GraphView) -> FittedAdapter:
        deadline = self._deadline.share(_TIME_FOR_ADAPTER)
        if run.config.adapter.kind == "widened":
            return fit_adapter(run, examples, self._columns, deadline)
        embedding = self._embeddings[0].before
        weights = AdapterWeights(
            "affine", self._columns, HIDING_KINDS, fit_affine(run, embedding, self._folds[0].kept, deadline)
        )
        adapter = Adapter(weights, replace(view, embedding=embedding))
        return FittedAdapter(weights, adapter.logits(examples.links, examples.features))
