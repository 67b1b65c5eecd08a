"""One step of the search: a table joined with an atom or a list of terms, within the budget."""

import numpy as np

from qase_grammar.cnf import Atom, Matches, is_variable
from qase_sparql.arrays import Bools, Floats, Ints, distinct, find, spread
from qase_sparql.engine.state.bindings import NONE, Bindings
from qase_sparql.engine.state.edges import Edges
from qase_sparql.engine.state.link_index import LinkIndex

RANKED_ROWS = 200_000
_USUAL_REACH = 100  # taken for the entailed links of a source, where they are too many to be counted
_WEAKEST_IN_BEAM = 0.02  # of the best row's score


class Joiner:
    """Extends a table of partial solutions by one link: stored, entailed or predicted."""

    def __init__(self, links: LinkIndex, threshold: float, ranks: bool) -> None:
        self._links, self._settings = links, links.model.search
        self._threshold, self.ranks = threshold, ranks
        self._link_threshold = threshold if ranks else max(threshold, links.table.listing_floor)
        self.reset()

    def reset(self) -> None:
        self.was_cut = self.passed_budget = self._gives_up = False
        self._budget = self._settings.budget

    def limit_strictly(self, rows: int) -> None:
        """Until `reset`, a step that would pass this many rows gives none at all."""
        self._gives_up, self._budget = True, rows

    def is_beam(self, table: Bindings) -> bool:
        """Whether this is a ranking too wide to be followed in full."""
        return self.ranks and len(table) * self._links.graph.named_count > RANKED_ROWS

    def _values(self, table: Bindings, term: str) -> Ints | None:
        if is_variable(term):
            return table.columns.get(term)
        graph = self._links.graph
        return np.full(len(table), number if (number := graph.term_id(term)) >= 0 else len(graph.terms))

    def _oriented(self, table: Bindings, atom: Atom) -> tuple[Ints | None, int, Ints | None, str]:
        """The atom from an end that is bound: sources, relation, targets, and the target's term."""
        relation = 2 * self._links.predicate_ids[atom.predicate]
        subjects, objects = self._values(table, atom.subject), self._values(table, atom.object)
        if subjects is None and objects is not None:
            return objects, relation + 1, None, atom.subject
        return subjects, relation, objects, atom.object

    def size_of(self, table: Bindings, atom: Atom) -> int:
        """How many rows the join would add."""
        sources, relation, targets, _ = self._oriented(table, atom)
        edges = self._links.edges(relation, self._link_threshold, atom.matches)
        if edges.lacks_entailed and targets is None:
            return len(table) * (self._budget if sources is None else _USUAL_REACH)
        if sources is None:
            return len(table) * len(edges.keys)
        return int(edges.spans(sources)[1].sum()) if targets is None else 0

    def join_atom(self, table: Bindings, atom: Atom, needed: frozenset[str]) -> Bindings:
        sources, relation, targets, target = self._oriented(table, atom)
        if sources is None:
            return self.join_atom(self.join_terms(table, atom.subject, self._starts(relation, atom)), atom, needed)
        if targets is not None:
            return self._check(table, sources, relation, targets, atom.matches)
        edges = self._edges(sources, relation, atom.matches)
        rows, positions = self._spread(table, *edges.spans(sources))
        targets, scores = edges.targets[positions], edges.scores[positions]
        if self.ranks and self._links.can_rank(relation):
            more_rows, more_targets, more_scores = self._tail(table, sources, relation, needed)
            rows, targets = np.append(rows, more_rows), np.append(targets, more_targets)
            scores, positions = np.append(scores, more_scores), np.append(positions, np.full(len(more_rows), -1))
        table = table.take(rows).with_column(target, targets)
        return self._assume(table, sources[rows], relation, targets, scores, edges.are_entailed(positions))

    def _starts(self, relation: int, atom: Atom) -> Ints:
        edges = self._links.edges(relation, self._link_threshold, atom.matches)
        starts = np.unique(edges.sources)
        if edges.lacks_entailed:
            starts = np.union1d(starts, self._links.entailment.sources(relation))
        return np.union1d(starts, np.arange(self._links.graph.named_count)) if self.ranks else starts

    def _edges(self, sources: Ints, relation: int, matches: Matches) -> Edges:
        edges = self._links.edges_from(sources, relation, self._link_threshold, matches)
        if edges.lacks_entailed:
            self.was_cut = self.passed_budget = True
        return edges

    def _check(self, table: Bindings, sources: Ints, relation: int, targets: Ints, matches: Matches) -> Bindings:
        """Both ends are bound."""
        is_on_demand = self._links.edges(relation, self._link_threshold).lacks_entailed
        if is_on_demand and len(distinct(targets)) < len(distinct(sources)):
            sources, relation, targets = targets, relation ^ 1, sources
        edges = self._edges(sources, relation, "entailed" if matches == "entailed" else "any")
        scores = self._links.scores(edges, sources, relation, targets, self._link_threshold)
        scores = scores * (scores < 1) if matches == "predicted" else scores
        is_entailed = None if edges.is_entailed is None else edges.are_entailed(edges.find(sources, targets))
        return self._assume(table, sources, relation, targets, scores, is_entailed)

    def join_terms(self, table: Bindings, variable: str, terms: Ints, negated: bool = False) -> Bindings:
        if variable in table.columns:
            return table.take((find(terms, table.columns[variable]) >= 0) != negated)
        rows, positions = self._spread(table, np.zeros(len(table), np.int64), np.full(len(table), len(terms)))
        return table.take(rows).with_column(variable, terms[positions])

    def discount(self, table: Bindings, factors: Floats) -> Bindings:
        return self._pruned(Bindings(table.columns, self._settings.conjoin(table.scores, factors), table.assumed))

    def _pruned(self, table: Bindings) -> Bindings:
        kept = table.scores >= max(self._threshold, 1e-300)
        return table if kept.all() else table.take(kept)

    def _spread(self, table: Bindings, starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
        """Past the budget, the best rows are followed first."""
        if counts.sum() > self._budget:
            self.was_cut = self.passed_budget = True
            order = np.argsort(-table.scores, kind="stable")
            before = np.empty_like(counts)
            before[order] = np.cumsum(counts[order]) - counts[order]
            counts = np.clip((0 if self._gives_up else self._budget) - before, 0, counts)
        return spread(starts, counts)

    def _assume(
        self, table: Bindings, sources: Ints, relation: int, targets: Ints, scores: Floats, is_entailed: Bools | None
    ) -> Bindings:
        if is_entailed is not None and is_entailed.any():
            keys = np.where(is_entailed, self._links.entailed_keys(sources, relation, targets), NONE)
            table = Bindings(table.columns, table.scores, np.column_stack([table.assumed, keys]))
        predicted = scores < 1
        if not predicted.any():
            return table
        keys = np.where(predicted, self._links.keys(sources, relation, targets), NONE)
        if table.assumed.size:
            again = (table.assumed == keys[:, None]).any(axis=1) & (scores > 0)
            keys, scores = np.where(again, NONE, keys), np.where(again, 1, scores)
        return self.discount(Bindings(table.columns, table.scores, np.column_stack([table.assumed, keys])), scores)

    def _tail(self, table: Bindings, sources: Ints, relation: int, needed: frozenset[str]) -> tuple[Ints, Ints, Floats]:
        """Links beyond the table, scored on demand: from every row if that fits, else from the beam's."""
        rows = np.flatnonzero(sources < self._links.graph.named_count)
        is_beam = self.is_beam(table)
        if is_beam and len(rows) > self._settings.beam_width:
            self.was_cut = True
            rows = rows[np.argsort(-table.scores[rows], kind="stable")[: self._settings.beam_width]]
            rows = rows[table.scores[rows] >= _WEAKEST_IN_BEAM * table.scores[rows[0]]]
        distinct_sources, source_of = np.unique(sources[rows], return_inverse=True)
        scores = self._links.tail_scores(distinct_sources, relation)[source_of]  # [rows, IRIs]
        if not is_beam or len(rows) < 2:
            places, targets = np.nonzero(scores)
            return rows[places], targets, scores[places, targets]
        totals = self._settings.conjoin(table.scores[rows, None], scores)
        places, targets = totals.argmax(axis=0), np.arange(scores.shape[1])
        if needed.intersection(table.columns):  # the rows stay apart, so more than a target's best is of use
            self.was_cut = True
            top = np.argpartition(-totals.ravel(), min(RANKED_ROWS // 4, totals.size - 1))[: RANKED_ROWS // 4]
            places, targets = np.divmod(np.union1d(top, places * scores.shape[1] + targets), scores.shape[1])
        return rows[places], targets, scores[places, targets]
