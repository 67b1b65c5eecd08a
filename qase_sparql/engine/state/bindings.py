"""The search's table: partial solutions, each with a score and the links that it assumes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from qase_sparql.arrays import Bools, Floats, Ints, row_keys, run_starts

NONE = -1


@dataclass(frozen=True)
class Bindings:
    """A table of solutions: a term's number for each variable, a score, and the links that are assumed."""

    columns: Mapping[str, Ints]
    scores: Floats
    assumed: Ints  # [rows, any]: keys of predicted links, NONE, or below that, keys of entailed links

    @classmethod
    def certain(cls, columns: Mapping[str, Ints], length: int) -> Bindings:
        return cls(columns, np.ones(length), np.empty((length, 0), dtype=np.int64))

    @classmethod
    def stack(cls, tables: Sequence[Bindings]) -> Bindings:
        """One table, with NONE where a row leaves a variable unbound."""
        if len(tables) <= 1:
            return tables[0] if tables else cls.certain({}, 0)
        names = dict.fromkeys(name for table in tables for name in table.columns)
        assumed = np.full((sum(map(len, tables)), max(table.assumed.shape[1] for table in tables)), NONE)
        start = 0
        for table in tables:
            assumed[start : start + len(table), : table.assumed.shape[1]] = table.assumed
            start += len(table)
        columns = {name: np.concatenate([table.column(name) for table in tables]) for name in names}
        return cls(columns, np.concatenate([table.scores for table in tables]), assumed)

    def __len__(self) -> int:
        return len(self.scores)

    def column(self, name: str) -> Ints:
        return self.columns[name] if name in self.columns else np.full(len(self), NONE)

    def take(self, rows: Ints | Bools | slice) -> Bindings:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Bindings(columns, self.scores[rows], self.assumed[rows])

    def with_column(self, name: str, values: Ints) -> Bindings:
        return Bindings({**self.columns, name: values}, self.scores, self.assumed)

    def keys(self, names: Collection[str]) -> Ints:
        return row_keys((self.column(name) for name in names), len(self))

    def best_by(self, names: Collection[str], remembered: Ints | None = None) -> Bindings:
        """Drops the other variables, and keeps the best of the rows that agree on these and on `remembered`."""
        columns = {name: column for name, column in self.columns.items() if name in names}
        table = replace(self, columns=columns)
        if len(self) < 2:
            return table
        keys = row_keys([*columns.values(), *(() if remembered is None else remembered.T)], len(self))
        order = np.lexsort((-self.scores, keys))
        return table.take(order[run_starts(keys[order])])
