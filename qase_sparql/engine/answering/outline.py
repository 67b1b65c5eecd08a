"""How a query would be answered: its CNF graphs, and which patterns are predicted and which exact."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from qase_grammar import drawing
from qase_grammar.cnf import Atom, CnfGraph, is_variable
from qase_sparql.engine.answering.blocks import block_translations
from qase_sparql.engine.planning.plan import Plan
from qase_sparql.store.terms import shorten


@dataclass(frozen=True)
class Part:
    """The main pattern, or one predict block."""

    title: str
    graph: CnfGraph
    targets: list[str]
    stored_only: tuple[str, ...]


class Outline:
    """How a query divides into predicted and exact parts, for people to read."""

    def __init__(self, plan: Plan, prefixes: Mapping[str, str]) -> None:
        self._prefixes = {**prefixes, **plan.declared_prefixes}
        self.note = ""
        if plan.blocks:
            self.parts = [
                Part(
                    f"SERVICE qase:predict, block {number}",
                    found.graph,
                    sorted(found.graph.variables & shown),
                    found.stored_only,
                )
                for number, (found, shown) in enumerate(block_translations(plan), 1)
            ]
            self.note = "All else is exact."
        elif plan.selection:
            found = plan.translation(wide=False)
            targets = sorted(found.graph.variables & found.graph.rest.variables.union(plan.selection.outputs))
            self.parts = [Part("The main pattern", found.graph, targets, found.stored_only)]
        else:
            self.parts, self.note = [], plan.why_exact

    def _shorten(self, text: str) -> str:
        return re.sub(r"<[^<>\s]*>", lambda iri: shorten(iri[0], self._prefixes), text)

    def as_data(self) -> dict[str, Any]:
        parts = [{"title": part.title, **_roles(part), **drawing.as_data(part.graph)} for part in self.parts]
        return {"parts": parts, "note": self.note}

    def as_dot(self) -> str:
        return (
            "\n".join(drawing.as_dot(part.graph, part.targets, self._shorten) for part in self.parts)
            or "digraph query {}"
        )

    def as_lines(self) -> list[str]:
        lines = []
        for part in self.parts:
            lines += [
                part.title,
                *(f"  {role}: {self._shorten(' '.join(terms))}" for role, terms in _roles(part).items() if terms),
            ]
            lines += (
                ["  predicted, all of:", *("    " + line for line in drawing.as_lines(part.graph, self._shorten))]
                if part.graph.atoms
                else ["  predicted: nothing"]
            )
            if rest := drawing.exact_rest(part.graph):
                lines += ["  exact, and applied to predicted rows too:", "    " + self._shorten(rest)]
        return lines + [self.note] * bool(self.note)


def _roles(part: Part) -> dict[str, list[str]]:
    atoms = (leaf for leaf in part.graph.leaves(negated_too=True) if isinstance(leaf, Atom))
    terms = dict.fromkeys(term for atom in atoms for term in (atom.subject, atom.object))
    return {
        "anchors": [term for term in terms if not is_variable(term)],
        "existentials": [term for term in terms if is_variable(term) and term not in part.targets],
        "targets": part.targets,
    }
