"""`C rdfs:subClassOf [ owl:onProperty p ; owl:someValuesFrom D ]` as a link from C to D, of the predicate `p some`."""

import hashlib
from collections.abc import Callable

import numpy as np

from qase_grammar.restrictions import ON_PROPERTY, RESTRICTION
from qase_sparql.arrays import Bools, Ints, distinct, matches
from qase_sparql.graph.graph import Graph, rows_of
from qase_sparql.graph.w3c import SUBCLASS
from qase_sparql.store.terms import RDF_TYPE, RESTRICTION_FORMS, in_full, is_iri, split_form


class Restrictions:
    """Those that a class is declared to be a subclass of, with a named property and a named value."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.pairs: dict[str, Ints] = {}  # for each predicate, rows of (class, value)
        self._nodes = [np.empty(0, np.int64)]
        classes, _, nodes = self._triples(SUBCLASS).T
        rows, properties = self._follow(nodes, ON_PROPERTY)
        for form, predicate in RESTRICTION_FORMS.items():
            own, values = self._follow(nodes[rows], predicate)
            is_named = (values < graph.named_count) | (values >= graph.entity_count)
            for number in filter(lambda each: is_iri(graph.terms[each]), distinct(properties[own][is_named]).tolist()):
                kept = is_named & (properties[own] == number)
                holders = rows[own[kept]]
                self.pairs[f"{graph.terms[number]} {form}"] = np.column_stack([classes[holders], values[kept]])
                self._nodes.append(nodes[rows[own[kept]]])

    def _triples(self, predicate: str) -> Ints:
        graph, number = self._graph, self._graph.predicate_ids.get(predicate, -1)
        return np.concatenate([triples[rows_of(triples, number)] for triples in (graph.links, graph.values)])

    def _follow(self, nodes: Ints, predicate: str) -> tuple[Ints, Ints]:
        triples = self._triples(predicate)
        triples = triples[np.argsort(triples[:, 0], kind="stable")]
        rows, positions = matches(triples[:, 0], nodes)
        return rows, triples[positions, 2]

    def are_parts(self, links: Ints) -> Bools:
        """For each link, whether it only serves to spell one out."""
        nodes, ids = np.concatenate(self._nodes), self._graph.predicate_ids
        own = [ids.get(iri, -1) for iri in (RDF_TYPE, ON_PROPERTY, *RESTRICTION_FORMS.values())]
        leads_there = (links[:, 1] == ids.get(SUBCLASS, -1)) & np.isin(links[:, 2], nodes)
        return np.asarray(leads_there | (np.isin(links[:, 1], own) & np.isin(links[:, 0], nodes)))


def as_n_triples(subject: str, predicate: str, value: str) -> str:
    """The link itself, or its whole restriction, whose blank node is the same each time."""
    iri, form = split_form(predicate)
    if not form:
        return f"{subject} {predicate} {in_full(value)} ."
    node = "_:r" + hashlib.sha256(f"{subject} {predicate} {value}".encode()).hexdigest()[:20]
    return (
        f"{subject} {SUBCLASS} {node} .\n{node} {RDF_TYPE} {RESTRICTION} .\n"
        f"{node} {ON_PROPERTY} {iri} .\n{node} {RESTRICTION_FORMS[form]} {in_full(value)} ."
    )


def restriction_node(predicate: str, value: str, is_typed: bool = True, name: Callable[[str], str] = str) -> str:
    """In the syntax that Turtle and SPARQL share. `name` writes each term."""
    iri, form = split_form(predicate)
    typing = f"a {name(RESTRICTION)} ; " if is_typed else ""
    return f"[ {typing}{name(ON_PROPERTY)} {name(iri)} ; {name(RESTRICTION_FORMS[form])} {name(value)} ]"


def as_pattern(subject: str, predicate: str, value: str) -> str:
    """As a query asks for the link."""
    if split_form(predicate)[1]:
        predicate, value = SUBCLASS, restriction_node(predicate, value, is_typed=False)
    return f"{subject} {predicate} {value}"
