"""Finding entities by what people call them."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from qase_sparql.graph.graph import Graph
from qase_sparql.graph.labels import is_naming
from qase_sparql.graph.text_nodes import own_values
from qase_sparql.store.terms import is_text, lexical_form, local_name


def folded(text: str) -> str:
    return " ".join(text.casefold().split())


class NameIndex:
    """All the names of each IRI, in any language, and the last part of the IRI itself."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._names = graph, defaultdict[int, list[str]](list)
        values = own_values(graph)
        values = values[np.isin(values[:, 1], np.flatnonzero([is_naming(iri) for iri in graph.predicates]))]
        for entity, _, value in values[values[:, 0] < graph.named_count].tolist():
            if is_text(graph.terms[value]):
                self._names[entity].append(folded(lexical_form(graph.terms[value])))

    def called(self, name: str) -> list[int]:
        """The entities that have this name, whatever its case."""
        name = folded(name)
        return sorted(entity for entity, names in self._names.items() if name in names)

    @cached_property
    def texts(self) -> list[str]:
        """For each IRI and category, all that a search looks in."""
        terms = self._graph.terms[: self._graph.named_count]
        return ["\n".join([folded(local_name(term)), *self._names.get(row, ())]) for row, term in enumerate(terms)]
