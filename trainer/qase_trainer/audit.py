"""Stored links that look wrong when they are scored as if absent.

Each link is hidden in one of several folds, beside a decoy whose object is another of the predicate's objects.
The adapter learns to tell links from decoys, and a stored link that looks like a decoy is suspect.
"""

from dataclasses import dataclass, replace

import numpy as np

from qase_sparql.arrays import Floats, Ints, distinct, find, joined, rank_in_group, scramble
from qase_sparql.deadline import Deadline
from qase_sparql.engine.curation.suggest import LinkList, Suggestion
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.errors import QaseError
from qase_sparql.models.compute.device import choose_device
from qase_sparql.models.compute.effort import Effort
from qase_sparql.models.compute.parallel import in_parallel, one_by_one
from qase_sparql.models.evidence.candidates import Candidates
from qase_sparql.models.evidence.evidence_set import EvidenceSet, placed_columns, sources_of, usable_sources
from qase_sparql.models.evidence.protocol import FitContext
from qase_sparql.models.evidence.view import GraphView
from qase_sparql.models.scoring.calibration import SINGLY
from qase_sparql.models.text.graph_text import GraphText
from qase_trainer.embedding.trainer import EmbeddingTrainer, embedding_sizes
from qase_trainer.runtime.config import Config
from qase_trainer.runtime.context import TrainingContext
from qase_trainer.runtime.progress import SILENT, Progress
from qase_trainer.scorer.adapter import fit_adapter
from qase_trainer.scorer.examples import Examples

_FOLDS = 6  # each keeps five sixths of the evidence
_EPOCHS = 8
_FEWEST_LINKS = 200
_ODDS_OF_BEING_RIGHT = 99  # before any evidence
_SUPPORTED = 0.3  # the confidence of a rule that counts as good
_COLUMNS = placed_columns(usable_sources(FitContext(one_by_one)))


@dataclass(frozen=True)
class _Findings:
    """The links of one predicate in one fold, and their decoys."""

    examples: Examples
    confidence: Floats  # of the best rule for each example
    rivals: Ints  # the object that is likeliest for its slot instead, or -1


class Audit(LinkList):
    """A link's score is the chance that it is right, if one link in a hundred is wrong."""

    least_likely_first = True

    def __init__(self, state: EngineState, device: str = "auto", progress: Progress = SILENT) -> None:
        graph = state.graph.without(state.model.left_out)
        if graph.between_iris(graph.links).sum() < _FEWEST_LINKS:
            raise QaseError(f"There is too little to learn from: an audit needs {_FEWEST_LINKS} links between IRIs.")
        run = TrainingContext(graph, Config(), choose_device(device), 0, progress, Effort.affordable(len(graph.links)))
        text, advance = GraphText(graph), progress.stage("Hiding each link in turn", _FOLDS)
        # A link and its inverse go to different folds, so that each can vouch for the other.
        pairs = scramble(scramble(graph.links[:, 0]) ^ scramble(graph.links[:, 2]))
        folds = (pairs % _FOLDS + rank_in_group(pairs, np.zeros(len(pairs)))) % _FOLDS
        folds[~graph.between_iris(graph.links)] = -1

        def examine(number: int) -> list[_Findings]:
            found = _examine(run, text, graph.links[folds != number], graph.links[folds == number], number)
            advance()
            return found

        parts = [part for found in in_parallel(examine, range(_FOLDS)) for part in found]
        examples = joined([part.examples for part in parts])
        progress.stage("Weighing the evidence", 1)
        logits = fit_adapter(run, examples, _COLUMNS, Deadline()).unseen_logits[:, SINGLY]
        confidence, stored = np.concatenate([part.confidence for part in parts]), examples.held_out
        predicates = examples.links[stored, 1]
        self._supported = np.bincount(predicates, confidence[stored] >= _SUPPORTED) / np.maximum(
            np.bincount(predicates), 1
        )
        suspect = stored & (logits < 0)
        details = zip(
            confidence[suspect].tolist(), np.concatenate([part.rivals for part in parts])[suspect].tolist(), strict=True
        )
        self._details = dict(zip(map(tuple, examples.links[suspect].tolist()), details, strict=True))
        odds = _ODDS_OF_BEING_RIGHT * np.exp(logits[suspect].astype(np.float64))
        super().__init__(state, examples.links[suspect], odds / (1 + odds))

    def _reason(self, link: list[int]) -> str:
        (confidence, rival), graph = self._details[tuple(link)], self._state.graph
        say = self._state.labels.say
        own = f"Its best evidence holds in {confidence:.0%} of cases" if confidence else "No evidence supports it"
        usual = f"{self._supported[link[1]]:.0%} of {say(graph.predicates[link[1]])} links have good evidence"
        return f"{own}, while {usual}." + (
            f" The graph points to {say(graph.terms[rival])} instead." if rival >= 0 else ""
        )

    def _suggestion(self, link: list[int], score: float) -> Suggestion:
        found = super()._suggestion(link, score)
        return replace(found, stored_values=tuple(value for value in found.stored_values if value != found.object))


def _examine(run: TrainingContext, text: GraphText, kept: Ints, hidden: Ints, seed: int) -> list[_Findings]:
    graph, random = run.graph, np.random.default_rng(seed)
    trainer = EmbeddingTrainer(run, embedding_sizes(run), seed)
    for _ in range(_EPOCHS):
        trainer.run_epoch(kept, Deadline())
    view = GraphView(graph.with_links(kept), text, trainer.snapshot(), run.device, run.effort)
    evidence, found = EvidenceSet.fit(view, FitContext(one_by_one), sources_of(_COLUMNS)), []
    for predicate in distinct(hidden[:, 1]).tolist():
        own = hidden[hidden[:, 1] == predicate]
        objects = graph.links[(graph.links[:, 1] == predicate) & graph.between_iris(graph.links), 2]
        # A wrong object is as often a popular one as any one.
        drawn = [random.choice(pool, len(own)) for pool in (objects, distinct(objects))]
        decoys = np.column_stack([own[:, :2], np.where(random.random(len(own)) < 0.5, *drawn)])
        links = np.concatenate([own, decoys[~graph.has_links(decoys)]])
        forward, backward = view.both_ends(predicate)
        subjects, objects = links[:, 0], links[:, 2]
        candidates = Candidates(
            evidence, _COLUMNS, forward.including(subjects, objects), backward.including(objects, subjects)
        )
        kinds = np.where(np.arange(len(links)) < len(own), SINGLY, -1)
        examples = Examples(
            links,
            candidates.features(links, _COLUMNS),
            kinds,
            np.ones(len(links), np.float32),
            np.zeros(len(links), bool),
        )
        others = np.flatnonzero(~graph.has_links(candidates.links) & (candidates.rough_chances >= 0.5))
        best = candidates.links[
            others[rank_in_group(candidates.links[others, 0], candidates.rough_chances[others]) == 0]
        ]
        rivals = np.append(best[:, 2], -1)[find(best[:, 0], links[:, 0])]
        found.append(_Findings(examples, candidates.reasons(links).strengths, rivals))
    return found
