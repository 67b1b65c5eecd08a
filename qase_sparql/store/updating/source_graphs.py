"""Keeping the default graph in step with the named graphs that came from sources.

The default graph holds a copy of their triples, because a union made at query time would repeat rows. A copy comes
and goes with its last original, unless the default graph has that triple in its own right too.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import pyoxigraph as ox

from qase_sparql.store.embedded import graph_named

_DEFAULT = ox.DefaultGraph()


class SourceGraphs(msgspec.Struct):
    """The record that this takes. It has graphs and triples in N-Triples syntax."""

    are_merged: bool = True
    names: set[str] = msgspec.field(default_factory=set)
    # Triples that a source graph has, and the default graph has in its own right.
    also_in_default: set[str] = msgspec.field(default_factory=set)
    # Only while they are not merged: copies that had been deleted, and must not come back with merging.
    deleted_from_default: set[str] = msgspec.field(default_factory=set)

    @property
    def merged(self) -> set[str]:
        return self.names if self.are_merged else set()

    def add(self, store: ox.Store, quads: Iterable[ox.Quad]) -> None:
        own: list[ox.Triple] = []
        # The store shows none of these until all are in, so what it had before can still be asked.
        store.extend(list(self._with_copies(store, quads, own)))
        self.also_in_default.update(str(triple) for triple in own if self._holders(store, triple))

    def _with_copies(self, store: ox.Store, quads: Iterable[ox.Quad], own: list[ox.Triple]) -> Iterator[ox.Quad]:
        """`own` collects those triples that the default graph has in its own right."""
        for quad in quads:
            yield quad
            if quad.graph_name == _DEFAULT:
                own.append(quad.triple)
            elif str(quad.graph_name) in self.merged:
                yield (copy := ox.Quad(*quad.triple))
                if copy in store and not self._holders(store, quad.triple):
                    own.append(quad.triple)

    def remove(self, store: ox.Store, quads: Iterable[ox.Quad]) -> None:
        for quad in quads:
            if quad.graph_name == _DEFAULT:
                self.also_in_default.discard(str(quad.triple))
            elif self._holders(store, quad.triple) == {str(quad.graph_name)}:
                self._withdraw_copy(store, quad.triple)
            store.remove(quad)

    def before_emptying(self, store: ox.Store, target: str) -> None:
        """`target` is what CLEAR or DROP is about to empty: DEFAULT, NAMED, ALL or one graph."""
        if target in ("DEFAULT", "ALL"):
            self.also_in_default.clear()
            return
        emptied = self.merged if target == "NAMED" else self.merged & {target}
        for triple in self._triples(store, emptied):
            if self._holders(store, triple) <= emptied:
                self._withdraw_copy(store, triple)

    def set_merged(self, store: ox.Store, are_merged: bool) -> None:
        """Switches to the other setting."""
        triples = self._triples(store, self.names)
        in_default = {triple for triple in triples if ox.Quad(*triple) in store}
        if are_merged:
            store.extend(ox.Quad(*triple) for triple in triples if str(triple) not in self.deleted_from_default)
            self.also_in_default, self.deleted_from_default = set(map(str, in_default)), set()
        else:
            self.deleted_from_default = set(map(str, triples - in_default))
            for triple in in_default:
                self._withdraw_copy(store, triple)
        self.are_merged = are_merged

    def _withdraw_copy(self, store: ox.Store, triple: ox.Triple) -> None:
        if str(triple) in self.also_in_default:
            self.also_in_default.remove(str(triple))
        else:
            store.remove(ox.Quad(*triple))

    def _holders(self, store: ox.Store, triple: ox.Triple) -> set[str]:
        """The merged graphs that have this triple."""
        if not self.merged:
            return set()
        return {name for quad in store.quads_for_pattern(*triple) if (name := str(quad.graph_name)) in self.merged}

    @staticmethod
    def _triples(store: ox.Store, names: Iterable[str]) -> set[ox.Triple]:
        return {triple for name in names for triple in triples_in(store, graph_named(name))}


def triples_in(store: ox.Store, graph: Any) -> Iterator[ox.Triple]:
    return (quad.triple for quad in store.quads_for_pattern(None, None, None, graph))


def triples_also_in_default(store: ox.Store, names: Iterable[str]) -> set[str]:
    """Of these graphs, in a store in which nothing is merged."""
    triples = (triple for name in names for triple in triples_in(store, graph_named(name)))
    return {str(triple) for triple in triples if ox.Quad(*triple) in store}
