"""Stored, entailed and then predicted rows: filters, removal of known and repeated rows, top_k, order, slice."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial

import numpy as np

from qase_grammar.cnf import CnfGraph, Rest
from qase_sparql.arrays import Ints
from qase_sparql.engine.answering.notes import can_predict
from qase_sparql.engine.answering.picking import (
    ALL_ROWS,
    ENTAILED,
    STORED,
    BestRowPicker,
    Row,
    best_first,
    numbered_rows,
)
from qase_sparql.engine.answering.prediction import Prediction, Solutions
from qase_sparql.engine.planning.options import Options
from qase_sparql.engine.planning.plan import Plan
from qase_sparql.engine.planning.selection import ASSUMES, STORED_LABELS, Selection
from qase_sparql.engine.state.bindings import Bindings
from qase_sparql.engine.state.scores import decimal
from qase_sparql.store.terms import quoted

_Found = tuple[Solutions, list[Row]]
_NO_SEED, _NO_SOLUTIONS = Bindings.certain({}, 1), Solutions(Bindings.certain({}, 0), "")
_NOTHING: _Found = (_NO_SOLUTIONS, [])
_ENTAILED_LABELS = ("1.0", '"entailed"')


class Merge:
    """Answers one SELECT with labelled rows."""

    def __init__(self, plan: Plan, selection: Selection, options: Options, prediction: Prediction) -> None:
        self._plan, self._selection, self._options, self._prediction = plan, selection, options, prediction
        explains = options.explain or selection.wants_explanation
        self._labels = selection.labels if explains else selection.labels[:ASSUMES]
        is_all_compared = len(selection.compared) == len(selection.own_columns)
        self._identity: Callable[[str], Hashable] = str if is_all_compared else self._compared_cells

    def table(self) -> str:
        """The answer as tab-separated values."""
        selection, mode = self._selection, self._options.mode
        end = None if selection.limit is None else selection.offset + selection.limit
        may_stop = end if mode != "predicted" and not selection.sorts_together else None
        stored = self._prediction.select(
            selection.query(selection.stored_pattern(), duplicates=selection.duplicates, ordered=True, limit=may_stop)
        )
        if len(stored) == may_stop:
            self._note_if_guessing("Stored rows fill the LIMIT, so nothing was predicted.")
            return self._write(stored[selection.offset :])
        known = stored
        if selection.filters_on_labels:
            known = self._prediction.select(selection.query(selection.stored_pattern(label_filters=False)))
        stored = [] if mode == "predicted" else stored
        wanted = ALL_ROWS if end is None or selection.is_ordered else max(end - len(stored), 1)
        solutions, rows = self._new_rows(set(map(self._identity, known)), wanted, bool(stored))
        if selection.sorts_together and rows:
            return self._write([], solutions, rows[selection.offset : end])
        start, stop = (max(selection.offset - len(stored), 0), None if end is None else max(end - len(stored), 0))
        return self._write(stored[selection.offset : end], solutions, rows[start:stop])

    def _note_if_guessing(self, note: str) -> None:
        if self._options.may_guess:
            self._prediction.note(note)

    def _new_rows(self, known: set[Hashable], wanted: int, has_stored: bool) -> _Found:
        """The entailed and the predicted ones, in their order."""
        selection, options, prediction = self._selection, self._options, self._prediction
        if column := selection.changing_column:
            prediction.note(
                f"Nothing is predicted or entailed: {column} is new on each run, so rows cannot be compared."
            )
            return _NOTHING
        translation = self._plan.translation(wide=options.is_wide)
        graph, found = translation.graph, self._entailed(translation.graph, known, wanted)
        if options.mode == "fallback" and known:
            prediction.note("There are stored or entailed rows, so mode=fallback predicts nothing.")
        elif len(found[1]) >= wanted:
            self._note_if_guessing("Stored and entailed rows fill the LIMIT, so nothing was predicted.")
        elif can_predict(translation, prediction, options):
            found = _joined(found, self._predicted(graph, known, wanted - len(found[1])))
        solutions, rows = found
        if selection.is_ordered and rows:
            rows = self._in_order(graph.rest, solutions, rows, stored_too=has_stored and selection.sorts_together)
            if not selection.sorts_together:
                rows.sort(key=lambda row: row.solution >= solutions.entailed_count)
        return solutions, rows

    def _picker(self, graph: CnfGraph, known: set[Hashable], quota: int) -> BestRowPicker:
        outputs, finish = self._selection.outputs, partial(self._finish, graph.rest)
        return BestRowPicker(self._prediction, graph, outputs, self._options, quota, finish, known, self._identity)

    def _entailed(self, graph: CnfGraph, known: set[Hashable], wanted: int) -> _Found:
        """Adds them to the known rows, with those that are not shown: such a row is no guess either."""
        if not self._prediction.may_entail(graph):
            return _NOTHING
        selection, is_shown = self._selection, self._options.mode != "predicted"
        is_bare = selection.is_plain and len(selection.own_columns) == 1 and len(self._labels) == ASSUMES
        terms = self._prediction.entailed_terms(graph, selection.own_columns[0]) if is_bare else None
        if terms is not None and not selection.is_ordered:
            known.update(terms)
            return _NO_SOLUTIONS, [Row(term, ENTAILED) for term in terms[: wanted * is_shown]]
        shown = every = next(self._picker(graph, known, wanted).entailed(_NO_SEED), _NOTHING) if is_shown else _NOTHING
        if not is_shown or (selection.filters_on_labels and self._options.may_guess):
            graph = self._plan.translation(self._options.is_wide, label_filters=False).graph
            every = next(self._picker(graph, known, ALL_ROWS).entailed(_NO_SEED), _NOTHING)
        known.update(self._identity(row.line) for row in every[1])
        return shown

    def _predicted(self, graph: CnfGraph, known: set[Hashable], wanted: int) -> _Found:
        top_k = self._options.top_k
        solutions, rows = next(self._picker(graph, known, min(top_k + 1, wanted)).pick(_NO_SEED), _NOTHING)
        if len(rows) > top_k:
            self._prediction.note(f"There are more predicted rows than top_k, so only the best {top_k} are given.")
        return solutions, rows[:top_k]

    def _compared_cells(self, line: str) -> Hashable:
        """Columns computed from a label do not make a row new."""
        cells = line.split("\t")
        return tuple(cells[place] for place in self._selection.compared)

    def _finish(self, rest: Rest, solutions: Solutions, numbers: Ints) -> list[Row]:
        selection = self._selection
        if rest.is_empty and selection.is_plain:
            columns = [self._prediction.cells(solutions.table.column(name)[numbers]) for name in selection.own_columns]
            return list(map(Row, map("\t".join, zip(*columns, strict=True)), numbers.tolist(), strict=True))
        return best_first(self._select(self._pattern(rest, solutions, numbers), ordered=False))

    def _pattern(self, rest: Rest, solutions: Solutions, numbers: Ints) -> str:
        labels: dict[str, Sequence[str]] = {}
        if self._selection.labels_read:
            cells = zip(*self._label_cells(solutions, numbers.tolist(), for_store=True), strict=True)
            labels = dict(zip(self._labels, cells, strict=True))
        return self._prediction.pattern(rest, solutions.table, numbers, labels)

    def _select(self, pattern: str, ordered: bool) -> list[Row]:
        text = self._selection.query(pattern, extra=self._prediction.row, ordered=ordered)
        return numbered_rows(self._prediction.select(text))

    def _in_order(self, rest: Rest, solutions: Solutions, rows: list[Row], stored_too: bool) -> list[Row]:
        pattern = self._pattern(rest, solutions, np.unique([row.solution for row in rows]))
        if stored_too:
            pattern = f"{{ {self._selection.stored_pattern()} }} UNION {{ {pattern} }}"
        picked, seen, ordered = set(rows), set[Row](), []
        for row in self._select(pattern, ordered=True):
            may_repeat = row.solution == STORED and not self._selection.duplicates
            if (row in picked or row.solution == STORED) and (may_repeat or row not in seen):
                seen.add(row)
                ordered.append(row)
        return ordered

    def _label_cells(
        self, solutions: Solutions, numbers: list[int], for_store: bool = False
    ) -> Iterator[tuple[str, ...]]:
        table, source = solutions.table, quoted(solutions.source)
        for number in numbers:
            if number < 0:
                yield STORED_LABELS[: len(self._labels)] if number == STORED else _ENTAILED_LABELS
                continue
            score = float(table.scores[number])
            cells = _ENTAILED_LABELS if number < solutions.entailed_count else (decimal(score, for_store), source)
            if len(self._labels) == ASSUMES:
                yield cells
            else:
                assumes, why = self._prediction.state.explainer.of_solution(table.assumed[number], score)
                yield (*cells, quoted(assumes) if assumes else "", quoted(why))

    def _write(self, stored: list[str], solutions: Solutions = _NO_SOLUTIONS, rows: Sequence[Row] = ()) -> str:
        selection = self._selection
        header = selection.columns + [label for label in self._labels if label not in selection.columns]
        suffix = "\t" + "\t".join(STORED_LABELS[: len(self._labels)]) + "\n"
        labels = self._label_cells(solutions, [row.solution for row in rows])
        body = suffix.join([*stored, ""]) + "".join(
            ["\t".join((row.line, *cells)) + "\n" for row, cells in zip(rows, labels, strict=True)]
        )
        written = [*selection.own_columns, *self._labels]
        if header != written:
            places = [written.index(name) for name in header]
            lines = (line.split("\t") for line in body.split("\n")[:-1])
            body = "".join(["\t".join([cells[place] for place in places]) + "\n" for cells in lines])
        return "\t".join(header) + "\n" + body


def _joined(entailed: _Found, predicted: _Found) -> _Found:
    """In one table, so that the store can sort them together."""
    (first, first_rows), (second, second_rows) = entailed, predicted
    if not first_rows or not second_rows:
        return entailed if first_rows else predicted
    if not first.entailed_count:
        return second, first_rows + second_rows
    solutions = Solutions(Bindings.stack([first.table, second.table]), second.source, len(first.table))
    return solutions, first_rows + [Row(line, number + len(first.table)) for line, number in second_rows]
