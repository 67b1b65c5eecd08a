"""One query's entailed and predicted solutions: found by a search or the cones, and finished by the store."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from qase_grammar.cnf import Atom, CnfGraph, Lookup, Rest, Slot, is_variable
from qase_sparql.arrays import Bools, Ints, chunks
from qase_sparql.engine.answering.values import Cells, values_block
from qase_sparql.engine.planning.options import Method
from qase_sparql.engine.planning.plan import Plan
from qase_sparql.engine.search.cone_search import cone_solutions
from qase_sparql.engine.search.search import Search
from qase_sparql.engine.search.trees import NotATreeError
from qase_sparql.engine.state.bindings import NONE, Bindings
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.engine.state.scores import SLACK, rounded
from qase_sparql.store.base import Call


@dataclass(frozen=True)
class Solutions:
    """Best first, so that a row's place is its rank."""

    table: Bindings
    source: str  # of the predicted ones
    entailed_count: int = 0  # so many at its start are entailed


class Prediction:
    """Stands between the search, which works on numbers, and the store, which works on text."""

    def __init__(self, state: EngineState, plan: Plan, call: Call, note: Callable[[str], None]) -> None:
        self.state, self.note, self.row, self.seed = state, note, plan.row, plan.seed
        self._prologue, self._fill, self._call = plan.prologue, plan.fill, call
        self.has_dataset = call.dataset is not None or bool(plan.dataset)
        self.most_values = state.store.most_values
        self._lookups: dict[str, Ints] = {}
        self._foreign: dict[str, int] = {}  # terms of the query that the graph lacks

    def select(self, text: str) -> list[str]:
        return self.state.store.select(self._prologue + self._fill(text), self._call)

    def ids(self, terms: Sequence[str]) -> Ints:
        known = self.state.graph.term_ids
        first = len(known) + 1
        numbers = [
            known[term] if term in known else self._foreign.setdefault(term, first + len(self._foreign))
            for term in terms
        ]
        return np.array(numbers, dtype=np.int64)

    def cells(self, ids: Ints) -> list[str]:
        terms = self.state.graph.terms
        if not len(ids) or 0 <= ids.min() <= ids.max() < len(terms):
            return [terms[number] for number in ids.tolist()]
        others = {number: term for term, number in self._foreign.items()} | {NONE: ""}
        return [others[number] if number in others else terms[number] for number in ids.tolist()]

    def allowed(self, lookup: Lookup) -> Ints:
        if lookup.listed:
            return np.unique(self.ids(lookup.listed))
        text = f"SELECT DISTINCT {lookup.variable} {{ {lookup.pattern} }}"
        if text not in self._lookups:
            self._lookups[text] = self.state.stored_terms(self._prologue + text, self._call)
        return self._lookups[text]

    def confirms(self, graph: CnfGraph, solutions: Bindings) -> Bools:
        confirmed = np.zeros(len(solutions), dtype=bool)
        if not self.state.store.keeps_blank_nodes:  # unable to ask, it takes the negation to hold
            confirmed = self._holds_blank_node(solutions, solutions.columns)
        for rows in chunks(np.flatnonzero(~confirmed), self.most_values):
            pattern = self.pattern(graph.rest, solutions, rows, {})
            confirmed[list(map(int, self.select(f"SELECT DISTINCT {self.row} {{ {pattern} }}")))] = True
        return confirmed

    def solutions(
        self, graph: CnfGraph, outputs: Sequence[str], method: Method, threshold: float, seed: Bindings
    ) -> Solutions:
        """`outputs` are the variables that are read beyond the group. Ties are broken by them, in order."""
        links, live = self.state.links, graph.rest.variables.union(outputs)
        search = Search(
            links, self, threshold * SLACK, self._call.deadline, ranks=threshold < links.table.listing_floor
        )

        def from_cones() -> Bindings:
            afresh = Search(links, self, threshold * SLACK, self._call.deadline, ranks=False)
            return cone_solutions(self.state, self, afresh, graph, live, threshold * SLACK, seed)

        table, source = None, "qase"
        if method == "qase":
            try:
                table = from_cones()
            except NotATreeError as error:
                self.note(f"CQD-A answers this, because the cones cannot: {error}.")
        if table is None:
            table, source = search.solutions(graph, live, seed, "predicted"), "cqd-a"
        if method == "auto" and search.passed_budget:
            with contextlib.suppress(NotATreeError):
                table, source = from_cones(), "qase"
                self.note("The search would pass its budget, so the cones answer this.")
        if search.was_cut and source == "cqd-a":
            self.note("The search reached its budget, so it followed only the best partial answers.")
        table = self._askable(table, live)
        if not len(table):
            return Solutions(table, source)
        table = replace(table, scores=rounded(table.scores))
        order = np.lexsort((_tie_keys(table, outputs), -table.scores))
        return Solutions(table.take(order[table.scores[order] >= threshold]), source)

    def may_entail(self, graph: CnfGraph) -> bool:
        entailment = self.state.entailment
        predicates = (entailment.predicate_ids[atom.predicate] for atom in graph.atoms if atom.matches == "any")
        return not self.has_dataset and any(map(entailment.adds_to, predicates))

    def entailed_terms(self, graph: CnfGraph, variable: str) -> list[str] | None:
        """For the commonest query, one hop from an anchor to this variable, with no search. None for any other."""
        if len(graph.clauses) > 1 or not isinstance(atom := graph.clauses[0][0].body, Atom) or not graph.rest.is_empty:
            return None
        entailment, is_inverse = self.state.entailment, atom.subject == variable
        anchor, target = (atom.object, atom.subject) if is_inverse else (atom.subject, atom.object)
        links = entailment.all_links(2 * entailment.predicate_ids[atom.predicate] + is_inverse)
        if links is None or target != variable or is_variable(anchor) or not self.state.store.keeps_blank_nodes:
            return None
        return [entailment.graph.terms[term] for term in links.targets_of(entailment.graph.term_id(anchor))]

    def entailed_solutions(self, graph: CnfGraph, outputs: Sequence[str], seed: Bindings) -> Solutions:
        """No guess has a say in these, not even in a negation, so they are the same in every mode."""
        live = graph.rest.variables.union(outputs)
        search = Search(self.state.certain_links, self, SLACK, self._call.deadline, ranks=False)
        table = self._askable(search.solutions(graph, live, seed, "entailed"), live)
        if search.was_cut:
            self.note("The search reached its budget, so some entailed rows are left out. Ask about fewer entities.")
        return Solutions(table.take(np.argsort(_tie_keys(table, outputs))) if len(table) > 1 else table, "", len(table))

    def _askable(self, table: Bindings, live: frozenset[str]) -> Bindings:
        if self.state.store.keeps_blank_nodes:
            return table
        return table.take(~self._holds_blank_node(table, live - {self.seed}))

    def _holds_blank_node(self, table: Bindings, names: Iterable[str]) -> Bools:
        graph, is_blank = self.state.graph, np.zeros(len(table), dtype=bool)
        for column in map(table.column, names):
            is_blank |= (column >= graph.named_count) & (column < graph.entity_count)
        if is_blank.any():
            self.note("New rows that hold a blank node are left out: another endpoint cannot be asked about one.")
        return is_blank

    def pattern(self, rest: Rest, table: Bindings, rows: Ints, labels: Mapping[str, Cells]) -> str:
        """The rest with these rows in its slots. Each is known by its number, which joins the slots."""
        table = table.take(rows)
        numbers = np.array(list(map(str, rows.tolist())), dtype=object)

        def fill(slot: Slot) -> str:
            taken = np.flatnonzero(table.column(slot.marker) != NONE) if slot.marker else slice(None)
            columns = {name: self.cells(table.columns[name][taken]) for name in slot.variables if name in table.columns}
            shown = {name: labels[name] for name in slot.variables if name in labels}
            return values_block({self.row: numbers[taken].tolist(), **columns, **shown}, self.most_values)

        return " ".join(piece if isinstance(piece, str) else fill(piece) for piece in rest.pieces)


def _tie_keys(table: Bindings, outputs: Sequence[str]) -> Ints:
    return table.keys([*outputs, *sorted(table.columns.keys() - set(outputs))])
