"""What is to be done for a query: all that depends only on its text, so that it can be cached."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from lark import Token

from qase_grammar import SparqlError, parse_query, parse_update
from qase_grammar.cnf import CnfGraph, Lookup, is_variable
from qase_grammar.flattening import FreshVariables
from qase_grammar.rules import broken_rules
from qase_grammar.scope import is_star, projected
from qase_grammar.translate import Translator
from qase_grammar.tree import Node, child, children, descendants, tokens, write
from qase_grammar.vocabulary import Vocabulary
from qase_sparql.deadline import Deadline
from qase_sparql.engine.planning.selection import Selection
from qase_sparql.errors import QueryError
from qase_sparql.store.base import SCORE_FUNCTION

PREDICT_SERVICE = "<urn:qase:predict>"
_IRI = re.compile(r"<[^<>\s]*>")


@dataclass(frozen=True)
class Translation:
    """A group's CNF graph, with what the notes need to say about the rest."""

    graph: CnfGraph
    stored_only: tuple[str, ...]
    predicates: tuple[str, ...]  # all that the group names

    @classmethod
    def of(cls, group: Node, graph: CnfGraph, translator: Translator) -> Translation:
        verbs = (found.children[0] for found in descendants(group, "property"))
        named = dict.fromkeys(str(token) for verb in verbs for token in tokens(verb) if token.type == "IRI")
        return cls(graph, tuple(translator.stored_only), tuple(named))

    @cached_property
    def has_anchor(self) -> bool:
        return any(
            isinstance(leaf, Lookup) or not (is_variable(leaf.subject) and is_variable(leaf.object))
            for leaf in self.graph.leaves()
        )


class Plan:
    """A parsed query or update. Its translation is worked out when it is first needed."""

    def __init__(
        self,
        text: str,
        prefixes: Mapping[str, str],
        vocabulary: Vocabulary,
        services: Collection[str] = (),
        *,
        is_update: bool = False,
        deadline: Deadline | None = None,
        base: str | None = None,
    ) -> None:
        """`services` are the URLs that SERVICE and LOAD may reach."""
        self._parse = partial(parse_update if is_update else parse_query, prefixes=prefixes, base=base)
        try:
            self.tree = self._parse(text, check=deadline.check if deadline else None)
        except SparqlError as error:
            raise QueryError(str(error)) from None
        self.vocabulary, self._written = vocabulary, text
        self._constants: Sequence[str] = ()
        self._translations: dict[tuple[bool, bool], Translation] = {}
        prologue, self.body, *_ = *children(self.tree), self.tree  # an update may have no operation
        self.form = "update" if is_update else str(self.body.data)
        self.prologue = write(prologue) + " "
        if self.form == "select":
            _name_columns(self.body, children(self.tree, "values"))
        self.text = write(self.tree)
        self.dataset = " ".join("FROM " + write(*node.children[1:]) for node in children(self.body, "dataset", "using"))
        may_call_out = is_update or "service" in self.text.lower()
        self.blocks = list(_predict_blocks(self.tree, services)) if may_call_out else []
        self.uses_score = f"<{SCORE_FUNCTION}>" in self.text and _calls_score(self.tree)

    def rewrite(self) -> None:
        """After blanks were put in the tree."""
        self.text = write(self.tree)

    def filled(self, written: str, constants: Sequence[str]) -> Plan:
        """This plan for the query that has these in its blanks. The two share all that is worked out later."""
        plan = object.__new__(Plan)
        shared = {"selection": self.selection, "row": self.row, "seed": self.seed}
        plan.__dict__ = vars(self) | shared | {"_written": written, "_constants": constants}
        plan.text = plan.fill(self.text)
        return plan

    def fill(self, text: str) -> str:
        """A blank is its number between two line breaks, which no term or other token holds."""
        if not self._constants or "\n" not in text:
            return text
        pieces = text.split("\n")
        pieces[1::2] = [self._constants[int(number)] for number in pieces[1::2]]
        return "".join(pieces)

    def refusal(self, error: SyntaxError) -> QueryError:
        """For a text that the store did not accept: its place and cause, where we can find them."""
        return QueryError(str(next(broken_rules(self._parse(self._written)), f"This is not valid SPARQL: {error}")))

    @property
    def iris(self) -> set[str]:
        """All that it names."""
        return set(_IRI.findall(self.text))

    @property
    def predicts(self) -> bool:
        """Whether it has a predict block, or calls qase:score."""
        return bool(self.blocks) or self.uses_score

    @property
    def asks_for_guesses(self) -> bool:
        """Whether the text itself shows that its author knows of predictions."""
        if self.predicts:
            return True
        return "?qase_" in self.text and bool(self.selection and self.selection.reads_labels)

    @property
    def why_exact(self) -> str:
        what = "An aggregate" if self.form == "select" else self.form.upper()
        return f"{what} cannot label a guess, so this answer is exact. SERVICE qase:predict opts in."

    @property
    def declared_prefixes(self) -> dict[str, str]:
        """For showing IRIs as the query's author wrote them."""
        return dict(re.findall(r"(?i)PREFIX\s*([^\s:]*):\s*<([^<>]*)>", self._written))

    @cached_property
    def fresh(self) -> FreshVariables:
        return FreshVariables(self.tree)

    @cached_property
    def row(self) -> str:
        """The variable that numbers the predicted solutions."""
        return self.fresh()

    @cached_property
    def seed(self) -> str:
        """The variable that numbers the solutions for which a block is answered."""
        return self.fresh()

    @cached_property
    def selection(self) -> Selection | None:
        """None if the query's rows cannot carry a label."""
        if self.form != "select" or is_aggregate(self.body):
            return None
        return Selection(self.body, child(self.tree, "values"), self.dataset, self.fresh())

    def translation(self, wide: bool, label_filters: bool = True) -> Translation:
        """Scanning a predicate for a filter pays only if the search would otherwise be wide."""
        found = self._translate(wide, label_filters)
        if not wide and not found.has_anchor:
            found = self._translate(True, label_filters)
        return (
            Translation(found.graph.with_terms(self.fill), found.stored_only, found.predicates)
            if self._constants
            else found
        )

    def _translate(self, scans: bool, label_filters: bool) -> Translation:
        if (scans, label_filters) not in self._translations:
            assert self.selection
            translator = Translator(self.fresh, self.vocabulary, scans)
            graph = translator.translate(
                self.selection.group,
                frozenset(self.selection.outputs),
                trailing_values=child(self.tree, "values"),
                labels=self.selection.labels_read,
                label_filters=label_filters,
            )
            self._translations[scans, label_filters] = Translation.of(self.selection.group, graph, translator)
        return self._translations[scans, label_filters]


def _name_columns(select: Node, trailing_values: list[Node]) -> None:
    """Spells out a `SELECT *`, whose columns the store would put in alphabetical order."""
    if is_star(select) and not is_aggregate(select) and (columns := projected(select, *trailing_values)):
        children(select, "projection")[0].children[-1:] = [Token("VARIABLE", name) for name in columns]


def is_aggregate(select: Node) -> bool:
    outer = children(select, "projection", "order_by")
    return bool(children(select, "group_by", "having")) or any(any(descendants(part, "aggregate")) for part in outer)


def _predict_blocks(tree: Node, services: Collection[str]) -> Iterator[Node]:
    """Refuses each SERVICE and LOAD that is neither ours nor allowed."""
    for node in descendants(tree, "service", "load"):
        name = next(token for token in tokens(node) if token.type in ("IRI", "VARIABLE"))
        if name == PREDICT_SERVICE and node.data == "service":
            yield node
        elif name.type != "IRI" or name[1:-1] not in services:
            cause = f"{node.data.upper()} {name} is refused: requests go only to the URLs given by --allow-service"
            raise QueryError(str(SparqlError.at(name, cause)))


def _calls_score(tree: Node) -> bool:
    calls = [call for call in descendants(tree, "function") if call.children[0] == f"<{SCORE_FUNCTION}>"]
    for call in calls:
        if call.children.count(Token("COMMA", ",")) != 2:
            cause = "qase:score takes a subject, a predicate and an object"
            raise QueryError(str(SparqlError.at(next(tokens(call)), cause)))
    return bool(calls)
