"""Stored links that look wrong when they are scored as if absent.

Each link is hidden in one of several folds, beside a twin whose object is another of the predicate's objects.
The adapter learns to tell links from twins, and a stored link that looks like a twin is suspect.
"""

from dataclasses import dataclass, replace

import numpy as np

from qase_sparql.arrays import Floats, Ints, distinct, find, joined, rank_in_group, scramble
from qase_sparql.deadline import Deadline
from qase_sparql.engine.knowledge import Knowledge
from qase_sparql.engine.suggest import LinkList, Suggestion
from qase_sparql.errors import QaseError
from qase_sparql.models.calibration import SINGLY
from qase_sparql.models.candidates import Candidates
from qase_sparql.models.device import choose_device
from qase_sparql.models.effort import Effort
from qase_sparql.models.evidence import Evidence
from qase_sparql.models.parallel import in_parallel
from qase_sparql.models.text import TextEvidence, read_text_evidence
from qase_trainer.adapter import fit_adapter
from qase_trainer.config import Config
from qase_trainer.embedding import EmbeddingTrainer, embedding_sizes
from qase_trainer.examples import Examples
from qase_trainer.progress import Progress, silent
from qase_trainer.run import Run

_FOLDS = 6
_EPOCHS = 8
_FEWEST_LINKS = 200
_ODDS_OF_BEING_RIGHT = 99  # before any evidence
_SUPPORTED = 0.3


@dataclass(frozen=True)
class _Findings:
    examples: Examples
    confidence: Floats  # of the best rule for each example
    rivals: Ints  # the object that is likeliest for its slot instead, or -1


class Audit(LinkList):
    """A link's score is the chance that it is right, if one link in a hundred is wrong."""

    least_likely_first = True

    def __init__(self, knowledge: Knowledge, device: str = "auto", progress: Progress = silent) -> None:
        graph = knowledge.graph.without(knowledge.model.left_out)
        if graph.between_iris(graph.links).sum() < _FEWEST_LINKS:
            raise QaseError(f"There is too little to learn from: an audit needs {_FEWEST_LINKS} links between IRIs.")
        run = Run(graph, Config(), choose_device(device), 0, progress, Effort.affordable(len(graph.links)))
        text, advance = read_text_evidence(graph), progress("Hiding each link in turn", _FOLDS)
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
        progress("Weighing the evidence", 1)
        logits = fit_adapter(examples, graph.link_predicate_count, run.device, 0, Deadline()).unseen_logits[:, SINGLY]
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
        super().__init__(knowledge, examples.links[suspect], odds / (1 + odds))

    def _reason(self, link: list[int]) -> str:
        (confidence, rival), graph = self._details[tuple(link)], self._knowledge.graph
        say = self._knowledge.explainer.labels.say
        own = f"Its best rule holds in {confidence:.0%} of cases" if confidence else "No rule supports it"
        usual = f"{self._supported[link[1]]:.0%} of {say(graph.predicates[link[1]])} links have a good one"
        return f"{own}, while {usual}." + (
            f" The graph points to {say(graph.terms[rival])} instead." if rival >= 0 else ""
        )

    def _suggestion(self, link: list[int], score: float) -> Suggestion:
        found = super()._suggestion(link, score)
        return replace(found, stored_values=tuple(value for value in found.stored_values if value != found.object))


def _examine(run: Run, text: TextEvidence, kept: Ints, hidden: Ints, seed: int) -> list[_Findings]:
    graph, random = run.graph, np.random.default_rng(seed)
    trainer = EmbeddingTrainer(run, embedding_sizes(run), seed)
    for _ in range(_EPOCHS):
        trainer.run_epoch(kept, Deadline())
    evidence, found = Evidence(graph, text, trainer.snapshot(), run.device, run.effort, kept), []
    for predicate in distinct(hidden[:, 1]).tolist():
        own = hidden[hidden[:, 1] == predicate]
        objects = graph.links[(graph.links[:, 1] == predicate) & graph.between_iris(graph.links), 2]
        # A wrong object is as often a popular one as any one.
        drawn = [random.choice(pool, len(own)) for pool in (objects, distinct(objects))]
        twins = np.column_stack([own[:, :2], np.where(random.random(len(own)) < 0.5, *drawn)])
        links = np.concatenate([own, twins[~graph.has_links(twins)]])
        candidates = Candidates(evidence, predicate, also=links)
        ways = np.where(np.arange(len(links)) < len(own), SINGLY, -1)
        examples = Examples(links, candidates.features(links), ways, np.ones(len(links), np.float32))
        others = np.flatnonzero(~graph.has_links(candidates.links) & (candidates.promise >= 0.5))
        best = candidates.links[others[rank_in_group(candidates.links[others, 0], candidates.promise[others]) == 0]]
        rivals = np.append(best[:, 2], -1)[find(best[:, 0], links[:, 0])]
        found.append(_Findings(examples, candidates.reasons(links)[0], rivals))
    return found
