"""First queries to try, made from the user's own data so that they have predicted rows."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from qase_sparql.engine.curation.link_list import LinkList
from qase_sparql.engine.state.engine_state import EngineState
from qase_sparql.store.terms import RDF_TYPE, prefixed


def example_queries(state: EngineState) -> Iterator[tuple[str, str]]:
    """Each with its title."""
    graph, labels = state.graph, state.labels

    def name(term: str) -> str:
        return prefixed(term, state.prefixes)

    def query(body: str) -> str:
        used = {word.partition(":")[0] for word in body.split() if ":" in word and word[0] not in "<?"}
        return (
            "".join(
                f"PREFIX {prefix}: <{state.prefixes[prefix]}>\n" for prefix in sorted(used) if prefix in state.prefixes
            )
            + body
        )

    plain = [number for number, iri in enumerate(graph.predicates) if iri.endswith(">")]
    # Not the list of suggestions, whose search for duplicates would delay the page.
    table = state.model.table
    links = LinkList(state, table.links, table.scores).matching([None, plain], 0.05).links[:1000]
    best = links[~state.entailment.holds(links)][:100].tolist()
    best.sort(key=lambda link: graph.predicates[link[1]] == RDF_TYPE)
    if best:
        subject, predicate, value = best[0]
        start, verb = name(graph.terms[subject]), name(graph.predicates[predicate])
        title = labels.label(graph.terms[subject]) or start
        yield f"{verb} of {title}", query(f"SELECT ?value WHERE {{\n  {start} {verb} ?value .\n}}")
        onward = graph.links[(graph.links[:, 0] == value) & np.isin(graph.links[:, 1], plain), 1].tolist()
        if onward:
            second = name(graph.predicates[min(onward, key=lambda number: graph.predicates[number] == RDF_TYPE)])
            yield (
                f"Two hops from {title}",
                query(f"SELECT ?value ?next WHERE {{\n  {start} {verb} ?value .\n  ?value {second} ?next .\n}}"),
            )
        for common, _ in Counter(link[1] for link in best).most_common(2):
            verb = name(graph.predicates[common])
            body = f"SELECT ?subject ?object WHERE {{\n  ?subject {verb} ?object .\n  FILTER(?qase_score < 1)\n}}"
            yield f"All missing {verb} links", query(body)
    yield (
        "Predicates by size",
        "SELECT ?predicate (COUNT(*) AS ?n) WHERE {\n  ?s ?predicate ?o .\n}\nGROUP BY ?predicate ORDER BY DESC(?n)",
    )
