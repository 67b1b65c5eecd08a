"""`SERVICE qase:predict`: each block is answered for the solutions to its left, and replaced by its rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from lark import Tree

from qase_grammar import SparqlError
from qase_grammar.scope import in_scope, is_star, projected
from qase_grammar.translate import Translator
from qase_grammar.tree import Node, child, children, descendants, substituted, tokens, variables, write, write_elements
from qase_sparql.arrays import Ints
from qase_sparql.engine.answering.notes import can_predict
from qase_sparql.engine.answering.picking import ALL_ROWS, BestRowPicker, Row, best_first, numbered_rows
from qase_sparql.engine.answering.prediction import Prediction, Solutions
from qase_sparql.engine.answering.values import values_block
from qase_sparql.engine.planning.block_options import Block, read_block
from qase_sparql.engine.planning.options import Options
from qase_sparql.engine.planning.plan import Plan, Translation
from qase_sparql.engine.planning.selection import STORED_LABELS
from qase_sparql.engine.state.bindings import Bindings
from qase_sparql.engine.state.scores import decimal
from qase_sparql.errors import QueryError


class BlockRewriter:
    """Turns one query with predict blocks into standard SPARQL."""

    def __init__(self, plan: Plan, options: Options, prediction: Prediction) -> None:
        self._plan, self._prediction = plan, prediction
        self._options = options.updated({"top_k": ALL_ROWS})
        self._dataset, self._fresh = plan.dataset, plan.fresh
        self._texts: dict[int, str] = {}
        self._before: defaultdict[int, str] = defaultdict(str)

    def standard_tree(self) -> Node:
        """The query with no block left in it."""
        found = list(self._find(self._plan.tree, ()))
        # A filter sees all of its group, so a block inside one waits for the others.
        for ancestors, service in sorted(found, key=lambda each: sum(node.data == "filter" for node in each[0])):
            self._texts[id(service)] = self._rows_for(service, ancestors)
        for select in descendants(self._plan.tree, "select", "subselect"):
            if (
                self._before
                and is_star(select)
                and (columns := projected(select, *children(self._plan.tree, "values")))
            ):
                projection = children(select, "projection")[0]
                self._texts[id(projection)] = write(*projection.children[:-1]) + " " + " ".join(columns)
        tree = substituted(self._plan.tree, self._texts, self._before)
        assert isinstance(tree, Tree)
        return tree

    def _find(self, node: Node, ancestors: tuple[Node, ...]) -> Iterator[tuple[tuple[Node, ...], Node]]:
        if any(node is block for block in self._plan.blocks):
            if outer := next((found for found in ancestors if found.data in ("graph", "service")), None):
                cause = f"SERVICE qase:predict is about the default graph, and cannot stand inside {outer.data.upper()}"
                raise QueryError(str(SparqlError.at(next(tokens(node)), cause)))
            yield ancestors, node
        for inner in children(node):
            yield from self._find(inner, (*ancestors, node))

    def _rows_for(self, service: Node, ancestors: tuple[Node, ...]) -> str:
        block = read_block(service, self._options)
        inputs, marks, seeds = self._seeds([*ancestors, service], set(variables(block.pattern)))
        outputs = sorted(in_scope(block.pattern) - set(inputs))
        by_boundness: defaultdict[tuple[bool, ...], list[list[str]]] = defaultdict(list)
        for seed in seeds:
            by_boundness[tuple(map(bool, seed[: len(inputs)]))].append(seed)
        rows = []
        for boundness, alike in by_boundness.items():
            given = {name: [seed[place] for seed in alike] for place, name in enumerate(inputs) if boundness[place]}
            for line, score in self._answers(block, given, len(alike), [*inputs, *outputs]):
                number, *cells = line.split("\t")
                rows.append([*cells, *alike[int(number)][len(inputs) :], score])
        names = [*inputs, *outputs, *marks, block.score_variable or self._fresh()]
        columns = {name: [row[place] for row in rows] for place, name in enumerate(names)}
        shown = " ".join(names if block.score_variable else names[:-1])
        # Inside OPTIONAL or EXISTS, a bare VALUES would be read again for every row.
        block_text = values_block(columns, self._prediction.most_values)
        return f"{{ SELECT {shown} {{ {block_text} }} }}" if shown else f"VALUES () {{ {'()' * len(rows)} }}"

    def _seeds(self, lineage: list[Node], used: set[str]) -> tuple[list[str], list[str], list[list[str]]]:
        """The block's variables that may be bound to its left, marks, and the distinct rows of both.

        A mark tells which of them a solution binds, so that it joins only with the rows made for it.
        """
        inputs, marks, contexts = set[str](), [], []
        for group, element in reversed(list(pairwise(lineage))):
            if group.data == "subselect":
                break
            if group.data != "group" or element.data == "subselect":
                continue
            siblings = group.children[1:-1]
            place = len(siblings) if element.data == "filter" else [id(part) for part in siblings].index(id(element))
            left = [part for part in siblings[:place] if isinstance(part, Tree) and part.data != "filter"]
            own = used & set().union(*map(in_scope, left))
            text = write_elements(substituted(part, self._texts, self._before) for part in left)
            if maybe := sorted(own.difference(variables(*(part for part in left if part.data == "triples")))):
                marks.append(self._fresh())
                bind = f" BIND(CONCAT({', '.join(f'STR(BOUND({name}))' for name in maybe)}) AS {marks[-1]}) "
                self._before[id(group.children[-1] if element.data == "filter" else element)] += bind
                text += bind
            if own:
                inputs |= own
                contexts.append(f"{{ {text} }}")
        if not inputs:
            return [], [], [[]]
        select = f"SELECT DISTINCT {' '.join([*sorted(inputs), *marks])} {self._dataset} {{ {' '.join(contexts)} }}"
        return sorted(inputs), marks, [line.split("\t") for line in self._prediction.select(select)]

    def _answers(
        self, block: Block, given: dict[str, list[str]], count: int, columns: Sequence[str]
    ) -> Iterator[tuple[str, str]]:
        """Each row as a line that starts with the number of its seed, and its score."""
        prediction, options = self._prediction, block.options
        outputs = [prediction.seed, *columns]
        seeds = values_block({prediction.seed: list(map(str, range(count))), **given}, prediction.most_values)
        inside = write(block.pattern) if child(block.pattern, "subselect") else write(*block.pattern.children[1:-1])
        stored = prediction.select(f"SELECT {' '.join(outputs)} {self._dataset} {{ {seeds} {inside} }}")
        if options.mode != "predicted":
            yield from ((line, STORED_LABELS[0]) for line in stored)
        if options.mode == "exact" or not count:
            return
        translator = Translator(self._fresh, prediction.state.vocabulary, scans=options.is_wide or not given)
        graph = translator.translate(block.pattern, frozenset(columns), list(given))
        translation = Translation.of(block.pattern, graph, translator)

        def finish(solutions: Solutions, taken: Ints) -> list[Row]:
            pattern = prediction.pattern(graph.rest, solutions.table, taken, {})
            lines = prediction.select(f"SELECT {' '.join(outputs)} {prediction.row} {{ {pattern} }}")
            owners = solutions.table.column(prediction.seed)
            return [Row(f"{owners[row.solution]}{row.line}", row.solution) for row in best_first(numbered_rows(lines))]

        start = {prediction.seed: np.arange(count)} | {name: prediction.ids(terms) for name, terms in given.items()}
        starts, known = Bindings.certain(start, count), set(stored)
        picker = BestRowPicker(prediction, graph, outputs, options, ALL_ROWS, finish, known)
        if prediction.may_entail(graph):
            entailed = [row.line for _, rows in picker.entailed(starts) for row in rows]
            known.update(entailed)
            yield from ((line, STORED_LABELS[0]) for line in entailed if options.mode != "predicted")
        if options.mode == "fallback":
            starts = starts.take(~np.isin(np.arange(count), [int(line.partition("\t")[0]) for line in known]))
        if len(starts) and can_predict(translation, prediction, options):
            for solutions, rows in replace(picker, quota=options.top_k).pick(starts):
                yield from ((row.line, decimal(solutions.table.scores[row.solution], for_store=True)) for row in rows)


def block_translations(plan: Plan) -> Iterator[tuple[Translation, set[str]]]:
    """Each block as it would be with nothing to its left, and its variables."""
    for service in plan.blocks:
        pattern, translator = read_block(service, Options()).pattern, Translator(plan.fresh, plan.vocabulary)
        graph = translator.translate(pattern, frozenset(in_scope(pattern)))
        yield Translation.of(pattern, graph, translator), in_scope(pattern)
