"""The outermost SELECT, taken apart so that its stored and predicted rows can be asked for separately."""

from collections.abc import Iterable
from functools import cached_property

from qase_grammar.scope import in_scope, projected
from qase_grammar.tree import (
    Node,
    Part,
    child,
    children,
    conjuncts,
    descendants,
    kind,
    tokens,
    variables,
    write,
    write_elements,
)

SCORE, SOURCE, ASSUMES, WHY = range(4)
_LABELS = ("?qase_score", "?qase_source", "?qase_assumes", "?qase_why")
STORED_LABELS = ("1.0", '"stored"', "", "")


class Selection:
    """Writes the store queries for a SELECT's rows, and knows which of its columns are our labels."""

    def __init__(self, select: Node, trailing_values: Node | None, dataset: str, spare_variable: str) -> None:
        projection, self.group = children(select, "projection", "group")
        trailing = [trailing_values] if trailing_values else []
        columns = projected(select, *trailing)
        aliases = {variables(alias)[-1]: alias for alias in children(projection, "alias")}
        self._order = order.children[2:] if (order := child(select, "order_by")) else []
        self._filters = [part for found in children(self.group, "filter") for part in conjuncts(found.children[1])]
        self._aliases = aliases

        taken = {*aliases, *variables(*descendants(select, "triples", "values"), *trailing), *in_scope(self.group)}
        self.labels = tuple(_free_name(label, taken) for label in _LABELS)
        read = {*columns, *variables(*aliases.values(), *self._order, *self._filters)}
        self.reads_labels = bool(read.intersection(self.labels))
        self.wants_explanation = bool(read.intersection(self.labels[ASSUMES:]))
        # A label that is only selected is added by us; one that an expression reads must be in the store's sight.
        evaluated = set(variables(*aliases.values(), *self._order, *self._filters))
        self.labels_read = tuple(label for label in self.labels if label in evaluated)
        from_labels = self._depending_on(self.labels, aliases.values())

        self.columns = columns
        self.own_columns = [name for name in columns if name not in self.labels] or [spare_variable]
        self._items = " ".join(write(aliases[name]) if name in aliases else name for name in self.own_columns)
        self.compared = [place for place, name in enumerate(self.own_columns) if name not in from_labels]
        used = [
            name
            for column in self.own_columns
            for name in (variables(aliases[column]) if column in aliases else [column])
        ]
        self.outputs = list(dict.fromkeys([*used, *variables(*self._order, *trailing)]))

        self.is_ordered = bool(self._order)
        self.sorts_together = bool(from_labels.intersection(variables(*self._order)))
        self.duplicates = (
            str(projection.children[1]).upper() if kind(projection.children[1]) in ("DISTINCT", "REDUCED") else ""
        )
        self.limit = _count(child(select, "limit"))
        self.offset = _count(child(select, "offset")) or 0
        self._dataset, self._trailing = dataset, write(*trailing)
        self.is_plain = not (aliases or trailing)  # each row is then just the values of its variables

    @staticmethod
    def _depending_on(names: Iterable[str], aliases: Iterable[Node]) -> set[str]:
        found = set(names)
        for alias in aliases:
            *inputs, name = variables(alias)
            if found.intersection(inputs):
                found.add(name)
        return found

    @cached_property
    def changing_column(self) -> str | None:
        """A column that is new on each run, so that rows cannot be told to be the same."""
        aliases = [*descendants(self.group, "alias"), *self._aliases.values()]
        changing = [
            variables(alias)[-1]
            for alias in aliases
            if any(token.type in ("FUNCTION_0", "BNODE") for token in tokens(alias))
        ]
        found = self._depending_on(changing, aliases)
        return next((name for name in self.own_columns if name in found), None)

    @cached_property
    def filters_on_labels(self) -> bool:
        return any(map(self._reads_label, self._filters))

    def _reads_label(self, expression: Part) -> bool:
        return bool(set(self.labels).intersection(variables(expression)))

    def stored_pattern(self, label_filters: bool = True) -> str:
        """The query's group, in which the labels have their values for a stored row."""
        if not self.labels_read:
            return write(*self.group.children[1:-1])
        parts = [write_elements(node for node in children(self.group) if node.data != "filter")]
        if child(self.group, "subselect"):
            parts = [write(self.group)]
        parts += [f"BIND({value} AS {label})" for label, value in zip(self.labels, STORED_LABELS, strict=True) if value]
        parts += [f"FILTER({write(part)})" for part in self._filters if label_filters or not self._reads_label(part)]
        return " ".join(parts)

    def query(
        self, pattern: str, *, duplicates: str = "", extra: str = "", ordered: bool = False, limit: int | None = None
    ) -> str:
        """With `extra` as a last column, which then also breaks ties in the order."""
        ties = f"{extra} {' '.join(self.own_columns)}" if extra else ""
        order = f"ORDER BY {write(*self._order)} {ties}" if ordered and self._order else ""
        cut = "" if limit is None else f"LIMIT {limit}"
        return (
            f"SELECT {duplicates} {self._items} {extra} {self._dataset} {{ {pattern} }} {order} {cut} {self._trailing}"
        )


def _free_name(name: str, taken: set[str]) -> str:
    return _free_name(name + "_", taken) if name in taken else name


def _count(clause: Node | None) -> int | None:
    # Past this the store's own counter overflows, and no graph has so many rows.
    return min(int(str(clause.children[1])[:30]), 1 << 62) if clause else None
