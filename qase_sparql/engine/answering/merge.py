"""Stored rows first, then predicted ones: filters, removal of stored and repeated rows, top_k, order, slice."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial

import numpy as np

from qase_grammar.cnf import Rest
from qase_sparql.arrays import Ints
from qase_sparql.engine.answering.notes import can_predict
from qase_sparql.engine.answering.picking import STORED, BestRowPicker, Row, best_first, numbered_rows
from qase_sparql.engine.answering.prediction import Prediction, Solutions
from qase_sparql.engine.planning.options import Options
from qase_sparql.engine.planning.plan import Plan
from qase_sparql.engine.planning.selection import ASSUMES, STORED_LABELS, Selection
from qase_sparql.engine.state.bindings import Bindings
from qase_sparql.engine.state.scores import decimal
from qase_sparql.store.terms import quoted

_NO_SOLUTIONS = Solutions(Bindings.certain({}, 0), "")


class Merge:
    """Answers one SELECT with labelled rows."""

    def __init__(self, plan: Plan, selection: Selection, options: Options, prediction: Prediction) -> None:
        self._plan, self._selection, self._options, self._prediction = plan, selection, options, prediction
        explains = options.explain or selection.wants_explanation
        self._labels = selection.labels if explains else selection.labels[:ASSUMES]

    def table(self) -> str:
        """The answer as tab-separated values."""
        selection, mode = self._selection, self._options.mode
        end = None if selection.limit is None else selection.offset + selection.limit
        may_stop = end if mode != "predicted" and not selection.sorts_together else None
        stored = self._prediction.select(
            selection.query(selection.stored_pattern(), duplicates=selection.duplicates, ordered=True, limit=may_stop)
        )
        if len(stored) == may_stop:
            self._prediction.note("Stored rows fill the LIMIT, so nothing was predicted.")
            return self._write(stored[selection.offset :])
        known = stored
        if selection.filters_on_labels:
            known = self._prediction.select(selection.query(selection.stored_pattern(label_filters=False)))
        stored = [] if mode == "predicted" else stored
        if mode == "fallback" and known:
            self._prediction.note("There are stored rows, so mode=fallback predicts nothing.")
            return self._write(stored[selection.offset : end])
        wanted = None if end is None or selection.is_ordered else end - len(stored)
        solutions, rows = self._predicted(known, wanted, stored_too=bool(stored) and selection.sorts_together)
        if selection.sorts_together and rows:
            return self._write([], solutions, rows[selection.offset : end])
        start, stop = (max(selection.offset - len(stored), 0), None if end is None else max(end - len(stored), 0))
        return self._write(stored[selection.offset : end], solutions, rows[start:stop])

    def _predicted(self, known: list[str], wanted: int | None, stored_too: bool) -> tuple[Solutions, list[Row]]:
        selection, options, prediction = self._selection, self._options, self._prediction
        if column := selection.changing_column:
            prediction.note(f"Nothing is predicted: {column} is new on each run, so rows cannot be compared.")
            return _NO_SOLUTIONS, []
        translation = self._plan.translation(wide=options.is_wide)
        if not can_predict(translation, prediction):
            return _NO_SOLUTIONS, []
        graph = translation.graph
        quota = options.top_k + 1 if wanted is None else min(options.top_k + 1, max(wanted, 1))
        identity = str if len(selection.compared) == len(selection.own_columns) else self._identity
        finish = partial(self._finish, graph.rest)
        picker = BestRowPicker(
            prediction, graph, selection.outputs, options, quota, finish, set(map(identity, known)), identity
        )
        solutions, rows = next(picker.pick(Bindings.certain({}, 1)), (_NO_SOLUTIONS, []))
        if len(rows) > options.top_k:
            prediction.note(f"There are more predicted rows than top_k, so only the best {options.top_k} are given.")
            rows = rows[: options.top_k]
        if selection.is_ordered and rows:
            rows = self._in_order(graph.rest, solutions, rows, stored_too)
        return solutions, rows

    def _identity(self, line: str) -> Hashable:
        """Columns computed from a label do not make a row new."""
        cells = line.split("\t")
        return tuple(cells[place] for place in self._selection.compared)

    def _finish(self, rest: Rest, solutions: Solutions, numbers: Ints) -> list[Row]:
        selection = self._selection
        if rest.is_empty and selection.is_plain:
            columns = [self._prediction.cells(solutions.table.column(name)[numbers]) for name in selection.own_columns]
            return list(map(Row, map("\t".join, zip(*columns, strict=True)), numbers.tolist()))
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
            if number == STORED:
                yield STORED_LABELS[: len(self._labels)]
                continue
            score = float(table.scores[number])
            cells = (decimal(score, for_store), source)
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
