"""Noticing that an rdflib graph has changed."""

import rdflib
from rdflib.store import StoreCreatedEvent, TripleAddedEvent, TripleRemovedEvent

from qase_sparql.store.sources import Sources


class _EventCounter:
    """Subscribed to rdflib's stores."""

    count = 0

    def __call__(self, _: object) -> None:
        self.count += 1


class GraphWatch:
    """Watches those of the sources that are rdflib graphs."""

    def __init__(self, sources: Sources) -> None:
        each = sources if isinstance(sources, list | tuple) else [sources]
        self.graphs = [source for source in each if isinstance(source, rdflib.Graph)]
        self._events = _EventCounter()
        for graph in self.graphs:
            # Once it has any subscriber, a dispatcher raises on an event that has none.
            for event in (StoreCreatedEvent, TripleAddedEvent, TripleRemovedEvent):
                graph.store.dispatcher.subscribe(event, self._events)

    def state(self) -> list[int]:
        """Differs after any change. rdflib's memory store tells of additions only, but a removal shows in the size."""
        return [self._events.count, *map(_quad_count, self.graphs)]


def _quad_count(graph: rdflib.Graph) -> int:
    # A dataset's own length counts a triple once, however many of its graphs hold it.
    return sum(map(len, graph.store.contexts())) if isinstance(graph, rdflib.ConjunctiveGraph) else len(graph)
