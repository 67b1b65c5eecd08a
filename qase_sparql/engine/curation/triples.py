"""Suggestions as RDF. A restriction is written whole."""

from collections.abc import Iterable, Iterator, Mapping

from qase_sparql.engine.curation.link_list import Suggestion
from qase_sparql.engine.state.engine_state import NAMESPACE
from qase_sparql.engine.state.scores import decimal
from qase_sparql.graph.deprecation import IS_REPLACED_BY
from qase_sparql.graph.views.restrictions import as_n_triples, restriction_node
from qase_sparql.graph.w3c import SUBCLASS, owl
from qase_sparql.store.terms import COMMON_PREFIXES, RESTRICTION_FORMS, is_iri, prefixed, quoted

_STATUS = {
    "missing": "predicted",
    "duplicate": "predicted",
    "likely": "predicted",
    "contradiction": "stored",
    "unlikely": "stored",
}


def as_triples(suggestions: Iterable[Suggestion]) -> Iterator[str]:
    """N-Triples, with a comment on each line that says what it is."""
    for each in suggestions:
        remark = f" # {_STATUS.get(each.kind, each.kind)}, score {decimal(each.score)}\n"
        if not each.object:
            yield _no_guess(each)
        else:
            yield from (line + remark for line in _n_triples(each).split("\n"))


def as_statements(suggestions: Iterable[Suggestion]) -> Iterator[str]:
    """Turtle that describes each link with its score, and does not assert it."""
    yield f"@prefix rdf: <{COMMON_PREFIXES['rdf']}> .\n@prefix qase: <{NAMESPACE}> .\n"
    for each in suggestions:
        if not each.object:
            yield "\n" + _no_guess(each)
            continue
        predicate, value = each.predicate, each.object
        if each.form in RESTRICTION_FORMS:
            predicate, value = SUBCLASS, restriction_node(each.predicate_with_form, value)
        yield (
            f"\n[] a rdf:Statement ;\n  rdf:subject {each.subject} ;\n  rdf:predicate {predicate} ;\n"
            f"  rdf:object {value} ;\n  qase:score {decimal(each.score)} ;\n  qase:why {quoted(each.reason)} .\n"
        )


def as_reified(suggestions: Iterable[Suggestion]) -> Iterator[str]:
    """As `as_statements`, in the reified triples of Turtle 1.2."""
    yield f"@prefix qase: <{NAMESPACE}> .\n"
    for number, each in enumerate(suggestions):
        yield "\n"
        if not each.object:
            yield _no_guess(each)
            continue
        predicate, value = each.predicate, each.object
        if each.form in RESTRICTION_FORMS:  # a reified triple can hold a blank node only by its label
            predicate, value = SUBCLASS, f"_:restriction{number}"
            yield f"{value}{restriction_node(each.predicate_with_form, each.object)[1:-1]}.\n"
        yield (
            f"<< {each.subject} {predicate} {value} >>\n"
            f"  qase:score {decimal(each.score)} ;\n  qase:why {quoted(each.reason)} .\n"
        )


def as_turtle(suggestions: Iterable[Suggestion], prefixes: Mapping[str, str]) -> Iterator[str]:
    """Turtle that asserts them, to be pasted into the source whose prefixes these are."""
    writer = TurtleWriter(prefixes)
    lines = [writer.link(each) for each in sorted(suggestions, key=lambda each: (each.subject, each.predicate))]
    yield writer.header()
    yield from lines


class TurtleWriter:
    """Writes with prefixes, and remembers which of them it has used."""

    def __init__(self, prefixes: Mapping[str, str]) -> None:
        self._prefixes, self._used = prefixes, set[str]()

    def header(self) -> str:
        return "".join(f"@prefix {each}: <{self._prefixes[each]}> .\n" for each in sorted(self._used)) + "\n"

    def triple(self, subject: str, predicate: str, value: str) -> str:
        return f"{self._name(subject)} {self._name(predicate)} {self._name(value)} .\n"

    def link(self, link: Suggestion) -> str:
        if link.form == "replace":
            deprecation = self.triple(link.subject, owl("deprecated"), "true")
            return deprecation + self.triple(link.subject, IS_REPLACED_BY, link.object)
        if link.form:
            node = restriction_node(link.predicate_with_form, link.object, name=self._name)
            return self.triple(link.subject, SUBCLASS, node)
        return self.triple(link.subject, link.predicate, link.object)

    def _name(self, term: str) -> str:
        if is_iri(term) and (name := prefixed(term, self._prefixes)) != term:
            self._used.add(name.partition(":")[0])
            return name
        return term


def as_update(suggestions: Iterable[Suggestion]) -> Iterator[str]:
    """A SPARQL Update that stores them."""
    yield "INSERT DATA {\n"
    yield from (f"  {_n_triples(each)}\n" for each in suggestions)
    yield "}\n"


def _n_triples(link: Suggestion) -> str:
    if link.form == "replace":
        deprecation = as_n_triples(link.subject, owl("deprecated"), "true")
        return f"{deprecation}\n{as_n_triples(link.subject, IS_REPLACED_BY, link.object)}"
    return as_n_triples(link.subject, link.predicate_with_form, link.object)


def _no_guess(gap: Suggestion) -> str:
    return f"# {gap.subject} lacks {gap.predicate_with_form}, and there is no guess\n"
