"""A model's table of links, as verdicts change it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, find, joined, or_zero
from qase_sparql.graph.graph import Graph
from qase_sparql.models.evidence.reasons import ACCEPTED, SOURCE, Reasons
from qase_sparql.models.model import Model
from qase_sparql.models.report import Judgement, recounted
from qase_sparql.models.scoring.calibration import HIGHEST_SCORE
from qase_sparql.models.scoring.constraints import Constraints
from qase_sparql.models.scoring.table import LinkTable
from qase_sparql.models.verdicts.grounds import Grounds, newcomer_codes, newcomers_of
from qase_sparql.models.verdicts.judged import Judged
from qase_sparql.models.verdicts.lessons import SLIP, taught_scores
from qase_sparql.models.verdicts.twins import with_twins_moved


class VerdictApplier:
    """For one model and graph. It keeps what does not depend on the verdicts, so that the next one is quick."""

    def __init__(self, model: Model, graph: Graph) -> None:
        self._model, self._graph, self._table = model, graph, model.table
        self._order = np.argsort(keys := graph.link_keys(model.table.links))
        self._keys = keys[self._order]

    @cached_property
    def _is_newcomer(self) -> Bools:
        return newcomers_of(self._model.evidence_graph(self._graph))

    @cached_property
    def _grounds(self) -> Grounds:
        return Grounds.of_table(self._model, self._graph, self._is_newcomer)

    def _rows(self, links: Ints) -> Ints:
        """In the table, or -1."""
        places = np.where(self._graph.could_be_predicted(links), find(self._keys, self._graph.link_keys(links)), -1)
        return np.where(places >= 0, self._order[places], -1) if len(self._order) else places

    def scores_before(self, links: Ints) -> Floats:
        """Before any verdict; 0 for a link that is not in the table."""
        return or_zero(self._table.scores, self._rows(links))

    def rules_of(self, links: Ints) -> Ints:
        """A number that links share if their main reasons are of one sort; -1 for one that is not scored."""
        return np.asarray(np.append(self._grounds.rules, -1)[self._rows(links)])

    def evidence_fields(self, links: Ints) -> list[str]:
        """For verdicts on these links. One that the model has not scored gets an empty one."""
        return [self._grounds.field(row) if row >= 0 else "" for row in self._rows(links).tolist()]

    def applied(self, judged: Judged, learned: Judged) -> Model:
        """`judged` links are settled. `learned` are all that teach, and may include those that the model carries."""
        graph = self._graph
        judged, learned = (each.only(graph.could_be_predicted(each.links)) for each in (judged, learned))
        learned = learned.only(learned.teaches)
        # To have let a stored triple stand is not to ask for it back once it has been deleted.
        was_stored = np.array([each.is_about_stored_triple for each in judged.verdicts], bool) & judged.accepted
        table = self._settled(self._taught(learned), judged.only(~graph.has_links(judged.links) & ~was_stored))
        counts, accepted = (np.bincount(learned.links[:, 1], weights) for weights in (None, learned.accepted))
        judgements = {
            graph.predicates[each]: Judgement(int(counts[each]), int(accepted[each])) for each in np.flatnonzero(counts)
        }
        report = replace(recounted(self._model.report, graph, table), judgements=judgements)
        return replace(self._model, table=table, report=report)

    def _taught(self, learned: Judged) -> Floats:
        links, rows = self._table.links, self._rows(learned.links)
        if not len(learned) or not len(links):
            return self._table.scores
        grounds = self._grounds_of(learned, rows)
        scored = ~np.isnan(grounds.scores)
        scores = taught_scores(
            np.concatenate([learned.links[scored], links]),
            joined([grounds.only(scored), self._grounds]),
            learned.accepted[scored],
        )
        scores[rows[(rows >= 0) & ~learned.accepted]] *= SLIP
        return with_twins_moved(self._graph, links, scores, learned.links, learned.accepted)

    def _grounds_of(self, learned: Judged, rows: Ints) -> Grounds:
        """From the table, or as they were logged if the link has left it, or its newcomer has been placed since."""
        logged = Grounds.from_fields([each.fields.get("evidence", "") for each in learned.verdicts])
        codes = newcomer_codes(learned.links, self._is_newcomer)
        is_current = (rows >= 0) & (np.isnan(logged.scores) | (logged.newcomers == codes))
        places = np.arange(len(rows)) + len(rows) * is_current
        grounds = joined([logged, self._grounds.only(rows)]).only(places)
        # An accepted link that was since stored has no score. Leaving it out would count only the rejections.
        is_unscored = np.isnan(grounds.scores)
        if not is_unscored.all():
            is_stored = self._graph.has_links(learned.links)
            grounds.scores[is_unscored & is_stored & learned.accepted] = np.median(grounds.scores[~is_unscored])
        return replace(grounds, newcomers=np.where(is_unscored, codes, grounds.newcomers))

    def _settled(self, scores: Floats, judged: Judged) -> LinkTable:
        """A rejected link scores 0, and an accepted one as high as the graph's own rules allow. They come last."""
        table, rows = self._table, self._rows(judged.links)
        is_open = np.bincount(rows[rows >= 0], minlength=len(scores)) == 0
        changed = np.append(table.links[scores != table.scores, 1], judged.links[:, 1])
        own = is_open & (np.bincount(changed, minlength=self._graph.link_predicate_count) > 0)[table.links[:, 1]]
        scores, assumed = scores.astype(np.float32), judged.links[judged.accepted]
        scores[own] = Constraints(self._graph, assumed).reapplied(table.links[own], scores[own])
        reasons = Reasons.none(len(judged)).rows
        reasons[judged.accepted, SOURCE] = ACCEPTED
        settled = Constraints(self._graph).reapplied(judged.links, HIGHEST_SCORE * judged.accepted)
        return replace(table, scores=scores).only(is_open).extended(judged.links, settled, reasons)
