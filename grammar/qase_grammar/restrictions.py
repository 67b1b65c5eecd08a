"""The usual pattern of an OWL restriction, which a predicted link from the class to the value matches too."""

from collections.abc import Collection, Iterator

from qase_grammar.cnf import Atom, is_variable
from qase_grammar.elements import Element, union_of
from qase_grammar.vocabulary import Vocabulary

_OWL = "http://www.w3.org/2002/07/owl#"
ON_PROPERTY, RESTRICTION = f"<{_OWL}onProperty>", f"<{_OWL}Restriction>"
_SUBCLASS = "<http://www.w3.org/2000/01/rdf-schema#subClassOf>"
_TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"


def with_restrictions(elements: list[Element], vocabulary: Vocabulary, written: Collection[str]) -> list[Element]:
    """Each such pattern becomes a union: of itself, and of a predicted link for each property that it could mean.

    `written` are the variables that the query names, and so may read.
    """
    for filler in [
        each.triple for each in elements if each.triple and each.triple.predicate in vocabulary.restrictions
    ]:
        node, parts = filler.subject, dict[str, tuple[int, Atom]]()
        for place, element in enumerate(elements):
            if (triple := element.triple) and _is_part(triple, filler):
                parts.setdefault(triple.predicate, (place, triple))
        if _SUBCLASS not in parts or filler.predicate not in parts or not is_variable(node):
            continue
        asked = parts[ON_PROPERTY][1].object if ON_PROPERTY in parts else ""
        arms = []
        for iri, predicate in vocabulary.restrictions[filler.predicate].items():
            if asked in ("", iri) or is_variable(asked):
                link = Atom(parts[_SUBCLASS][1].subject, predicate, filler.object, matches="predicted")
                arms.append(tuple(_predicted_arm(link, iri, asked, node if node in written else "")))
        if arms:
            places = sorted(place for place, _ in parts.values())
            union = union_of((tuple(elements[place] for place in places), *arms))
            kept = ((place, each) for place, each in enumerate(elements) if place not in places[1:])
            elements = [union if place == places[0] else each for place, each in kept]
    return elements


def _is_part(triple: Atom, filler: Atom) -> bool:
    if triple.predicate == _SUBCLASS:
        return triple.object == filler.subject
    is_about_it = triple == filler or triple.predicate == ON_PROPERTY
    return triple.subject == filler.subject and (
        is_about_it or (triple.predicate, triple.object) == (_TYPE, RESTRICTION)
    )


def _predicted_arm(link: Atom, iri: str, asked: str, node: str) -> Iterator[Element]:
    yield Element("atom", "FILTER(false)", link.variables, link.variables, atom=link)
    if is_variable(asked):
        yield Element("values", f"VALUES {asked} {{ {iri} }}", frozenset([asked]), frozenset([asked]))
    if node:  # the restriction is not there yet, so its node is a new one
        label = f"MD5(CONCAT(STR({link.subject}), STR({iri}), STR({link.object})))"
        yield Element("barrier", f"BIND(BNODE({label}) AS {node})", link.variables | {node}, frozenset([node]))
