"""A term that a curator is thinking of adding, written as the graph writes others of its kind."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyoxigraph as ox

from qase_sparql.arrays import Ints
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.errors import OptionError
from qase_sparql.graph.labels import is_naming, is_preferred_naming
from qase_sparql.graph.text_nodes import own_values, text_predicate
from qase_sparql.graph.w3c import rdfs
from qase_sparql.models.evidence.kinds import Kinds, namespaces
from qase_sparql.store.terms import RDF_TYPE, is_text, lexical_form, quoted

Triple = tuple[str, str, str]
_MOST_KINDS, _FEWEST_MEMBERS = 12, 5
_NEARLY_ALL = 0.8
_NUMBERED = re.compile(r"(<.*[/#:][A-Za-z]*[_-]?)(\d+)>")


def usual_kinds(state: EngineState) -> list[TermKind]:
    """The largest first."""
    graph = state.graph
    kinds = Kinds(graph, namespaces(graph), state.links.is_deprecated)
    entities = np.flatnonzero(kinds.is_placed[: graph.named_count - graph.category_count])
    sizes = Counter(kinds.of_entity[entities].tolist()).most_common(_MOST_KINDS)
    return [
        TermKind(state, entities[kinds.of_entity[entities] == kind]) for kind, size in sizes if size >= _FEWEST_MEMBERS
    ]


class TermKind:
    """Entities of one class and namespace."""

    def __init__(self, state: EngineState, members: Ints) -> None:
        self._graph, self.members = state.graph, members
        typed = self._graph.links_of(self._graph.link_predicate_ids.get(RDF_TYPE, -1))
        counts = Counter(typed[np.isin(typed[:, 0], members), 2].tolist())
        usual = (
            kind
            for kind, count in counts.items()
            if count >= _NEARLY_ALL * len(members) and kind < self._graph.named_count
        )
        self.classes = [self._graph.terms[kind] for kind in usual]
        self.namespace = re.sub(r"[^/#:]*/?>$", "", self._graph.terms[members[0]])[1:]

    def new_iri(self, label: str) -> str:
        """The next free number if the members have numbers, and else the label's words, joined as theirs are."""
        iris = [self._graph.terms[each] for each in self.members.tolist()]
        stems = Counter(found[1] for found in map(_NUMBERED.fullmatch, iris) if found)
        if stems and stems.most_common(1)[0][1] >= _NEARLY_ALL * len(iris):
            stem, taken = (
                stems.most_common(1)[0][0],
                map(_NUMBERED.fullmatch, self._graph.terms[: self._graph.named_count]),
            )
            last = max((found[2] for found in taken if found and found[1] == stem), key=int)
            return f"{stem}{int(last) + 1:0{len(last)}}>"
        names, words = [iri.removeprefix(f"<{self.namespace}") for iri in iris], re.findall(r"\w+", label)
        joint = next((each for each in "_-" if sum(each in name for name in names) >= len(names) / 3), "")
        name = joint.join(words if joint else (word[0].upper() + word[1:] for word in words))
        starts_low = sum(each[:1].islower() for each in names) >= len(names) / 2
        return f"<{self.namespace}{name[:1].lower() + name[1:] if starts_low else name}>"

    def triples(self, iri: str, label: str, definition: str) -> list[Triple]:
        try:
            ox.NamedNode(iri[1:-1])
        except ValueError as error:
            raise OptionError(f"{iri} is not a valid IRI: {error}.") from None
        if iri in self._graph.term_ids:
            raise OptionError(f"The graph already has {iri}. Give the new term another IRI.")
        names, prose = self._usual_texts()
        texts = (("label", label, names, rdfs("label")), ("definition", definition, prose, rdfs("comment")))
        triples = [(iri, RDF_TYPE, kind) for kind in self.classes]
        for role, text, usual, otherwise in (each for each in texts if each[1]):
            predicate, tag = usual.most_common(1)[0][0] if usual else (otherwise, "")
            triples += self._text_triples(iri, role, predicate, quoted(text) + tag)
        return triples

    def _usual_texts(self) -> tuple[Counter[tuple[str, str]], Counter[tuple[str, str]]]:
        """By predicate and language tag: how many labels the members have, and how many words of prose."""
        graph, names, prose = self._graph, Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        values = own_values(graph)
        for _, used, value in values[np.isin(values[:, 0], self.members[:: len(self.members) // 2000 + 1])].tolist():
            if is_text(text := graph.terms[value]):
                key = graph.predicates[used], text.rpartition('"')[2]
                if is_preferred_naming(key[0]):
                    names[key] += 1
                elif not is_naming(key[0]) and (spaces := lexical_form(text).count(" ")):
                    prose[key] += spaces
        return names, prose

    def _text_triples(self, iri: str, role: str, predicate: str, text: str) -> Iterator[Triple]:
        if onward := text_predicate(self._graph, predicate):
            yield from ((iri, predicate, node := f"{iri[:-1]}_{role}>"), (node, onward, text))
        else:
            yield iri, predicate, text
