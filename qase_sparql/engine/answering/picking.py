"""Picking the best new rows: solutions go to the store in growing batches, until enough have come back."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qase_grammar.cnf import CnfGraph
from qase_sparql.arrays import Ints, chunks, rank_in_group
from qase_sparql.engine.answering.prediction import Prediction, Solutions
from qase_sparql.engine.planning.options import Options
from qase_sparql.engine.search.joins import RANKED_ROWS
from qase_sparql.engine.state.bindings import Bindings
from qase_sparql.engine.state.scores import best_set_size, note_on_auto

_LARGEST_BATCH = 50_000
_ROWS_FOR_AUTO = 2_000
_ROWS_THE_TABLE_MAY_FILL = 200


class Row(NamedTuple):
    """A row of the answer, before its labels are added."""

    line: str  # the query's own cells
    solution: int  # its place among the solutions; STORED or ENTAILED for a row that needed no search


STORED, ENTAILED = -1, -2
ALL_ROWS = 1 << 62


@dataclass(frozen=True)
class BestRowPicker:
    """Finds the best rows that are not yet known, for each solution that the search starts from."""

    prediction: Prediction
    graph: CnfGraph
    outputs: Sequence[str]
    options: Options
    quota: int  # the rows wanted for each seed
    finish: Callable[[Solutions, Ints], list[Row]]  # the rows that these solutions give, best first
    known: Collection[Hashable]  # the stored rows, and for predictions the entailed ones too
    identity: Callable[[str], Hashable] = str

    def pick(self, seeds: Bindings) -> Iterator[tuple[Solutions, list[Row]]]:
        """Each seed's rows, if it has any. The column `prediction.seed` numbers the seeds."""
        prediction, min_score = self.prediction, self.options.min_score
        floor, is_auto = prediction.state.links.table.listing_floor, min_score == "auto"
        threshold = 0.0 if min_score == "auto" else min_score
        # The table has the last word, so if its links give enough rows, no other link need be scored.
        if threshold >= floor or is_auto or self.quota <= _ROWS_THE_TABLE_MAY_FILL:
            solutions = prediction.solutions(
                self.graph, self.outputs, self.options.method, max(threshold, floor), seeds
            )
            found = self._best_rows(solutions)
            done = [seed for seed, rows in found.items() if threshold >= floor or is_auto or len(rows) >= self.quota]
            yield from ((solutions, found[seed]) for seed in done)
            if threshold >= floor:
                return
            seeds = seeds.take(~np.isin(seeds.column(prediction.seed), done))
        size = max(RANKED_ROWS // prediction.state.graph.named_count, 1)
        for start in range(0, len(seeds), size):
            some = seeds.take(slice(start, start + size))
            solutions = prediction.solutions(self.graph, self.outputs, self.options.method, threshold, some)
            yield from ((solutions, rows) for rows in self._best_rows(solutions).values())

    def entailed(self, seeds: Bindings) -> Iterator[tuple[Solutions, list[Row]]]:
        """As `pick`, for the rows that follow for certain."""
        solutions = self.prediction.entailed_solutions(self.graph, self.outputs, seeds)
        yield from ((solutions, rows) for rows in self._best_rows(solutions).values())

    def _best_rows(self, solutions: Solutions) -> dict[int, list[Row]]:
        table, is_auto = solutions.table, self.options.min_score == "auto" and not solutions.entailed_count
        if not len(table):
            return {}
        quota = _ROWS_FOR_AUTO if is_auto else self.quota
        owners = table.column(self.prediction.seed)
        seeds = owners.tolist()
        ranks = rank_in_group(owners, table.scores) if self.prediction.seed in table.columns else np.arange(len(table))
        found: defaultdict[int, list[Row]] = defaultdict(list)
        seen: set[Hashable] = set()
        start, size, waiting = 0, min(2 * quota, _LARGEST_BATCH), np.arange(len(table))
        while len(waiting):
            due = ranks[waiting] < start + size
            batches = chunks(waiting[due], self.prediction.most_values)
            for row in (row for batch in batches for row in self.finish(solutions, batch)):
                identity = self.identity(row.line)
                if identity not in seen and identity not in self.known:
                    seen.add(identity)
                    found[seeds[row.solution]].append(row)
            waiting = waiting[~due]
            if len(waiting):
                waiting = waiting[
                    ~np.isin(owners[waiting], [seed for seed, rows in found.items() if len(rows) >= quota])
                ]
            start, size = start + size, min(4 * size, _LARGEST_BATCH)
        if is_auto:
            for rows in found.values():
                del rows[best_set_size(table.scores[[row.solution for row in rows[:quota]]]) :]
            given = [row.solution for rows in found.values() for row in rows[: self.quota]]
            for note in note_on_auto(table.scores[given]):
                self.prediction.note(note)
        return {seed: rows[: self.quota] for seed, rows in found.items()}


def numbered_rows(lines: list[str]) -> list[Row]:
    """From lines whose last cell is the number of a solution, or empty."""
    parts = (line.rpartition("\t") for line in lines)
    return [Row(cells, int(number) if number else STORED) for cells, _, number in parts]


def best_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (row.solution, row.line))
