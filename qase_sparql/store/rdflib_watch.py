"""Noticing that an rdflib graph has changed."""

import rdflib
from rdflib.store import StoreCreatedEvent, TripleAddedEvent, TripleRemovedEvent

from qase_sparql.store.sources import Sources


class _EventCounter:
    count = 0

    def __call__(self, _: object) -> None:
        self.count += 1


class GraphWatch:
    def __init__(self, sources: Sources) -> None:
        each = sources if isinstance(sources, list | tuple) else [sources]
        self.graphs = [source for source in each if isinstance(source, rdflib.Graph)]
        self._events = _EventCounter()
        for graph in self.graphs:
            # Once it has any subscriber, a dispatcher raises on an event that has none.
            for event in (StoreCreatedEvent, TripleAddedEvent, TripleRemovedEvent):
                graph.store.dispatcher.subscribe(event, self._events)
        self._seen = self._state()

    def _state(self) -> list[int]:
        """rdflib's memory store tells of additions only, but a removal shows in the size."""
        return [self._events.count, *map(len, self.graphs)]

    def has_changed(self) -> bool:
        """Since this was last asked."""
        before, self._seen = self._seen, self._state()
        return before != self._seen
