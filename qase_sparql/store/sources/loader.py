"""Loading sources into a store: files, folders, and graphs that are already in memory."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pyoxigraph as ox

from qase_sparql.errors import SourceError
from qase_sparql.store.embedded import EmbeddedStore
from qase_sparql.store.files import SYNTAXES, TABLES, extension, find_files, read_text
from qase_sparql.store.repair import repaired
from qase_sparql.store.tables import NAME_BASE, read_table

if TYPE_CHECKING:
    import rdflib

Source: TypeAlias = "str | os.PathLike[str] | ox.Store | rdflib.Graph"
Sources: TypeAlias = "Source | Sequence[Source]"


def load(sources: Sources, merge_graphs: bool = True) -> EmbeddedStore:
    """A new store with everything in the sources. They are read once, and never written."""
    loader = _Loader(merge_graphs)
    files: dict[Path, Path] = {}
    for source in sources if isinstance(sources, list | tuple) else [sources]:
        if isinstance(source, str | os.PathLike):
            files.update({path.resolve(): path for path in find_files(Path(source))})
        else:
            loader.add_graph(source)
    for path in files.values():
        loader.add_file(path)
    return EmbeddedStore(loader.store, loader.prefixes, tuple(loader.notes))


class _Loader:
    def __init__(self, merge_graphs: bool) -> None:
        self.store = ox.Store()
        self.prefixes: dict[str, str] = {}
        self.notes: list[str] = []
        self._merge_graphs = merge_graphs

    def add_graph(self, graph: object) -> None:
        if isinstance(graph, ox.Store):
            self._add_leniently(graph, "the store", True)
            return
        from qase_sparql.store import rdflib_terms

        prefixes, quads = rdflib_terms.read_graph(graph)
        self._add_leniently(quads, "the graph", True)
        self.prefixes = prefixes | self.prefixes

    def add_file(self, path: Path) -> None:
        if extension(path) in TABLES:
            self.store.extend(read_table(path))
            self.prefixes.setdefault("", NAME_BASE)
            self.notes.append(f"{path}: names that are not IRIs stand under <{NAME_BASE}>.")
            return
        syntax = SYNTAXES[extension(path)]
        # N3 keeps its quoted formulas in named graphs, and does not assert them.
        has_graphs = syntax.supports_datasets and syntax != ox.RdfFormat.N3
        for lenient in (False, True):
            content = _content(path, syntax)
            if not content:
                return
            base = path.resolve().as_uri()
            parser = ox.parse(content, syntax, base_iri=base, rename_blank_nodes=True, lenient=lenient)
            try:
                if lenient:
                    self._add_leniently(parser, str(path), has_graphs)
                else:
                    self._add(parser, has_graphs)
            except SyntaxError as error:
                if lenient:
                    raise _syntax_error(path, content, error) from None
            else:
                self.prefixes = parser.prefixes | self.prefixes
                return

    def _add(self, quads: Iterable[ox.Quad], has_graphs: bool) -> None:
        # One transaction: a failure leaves nothing behind.
        self.store.extend(_with_default_copies(quads) if has_graphs and self._merge_graphs else quads)

    def _add_leniently(self, quads: Iterable[ox.Quad], name: str, has_graphs: bool) -> None:
        changes: dict[str, str] = {}
        try:
            self._add(repaired(quads, changes), has_graphs)
        except ValueError as error:
            raise SourceError(f"{name}: {error}.") from None
        if changes:
            before, after = min(changes.items())
            self.notes.append(
                f"{name}: {len(changes)} invalid IRI{'s were' if len(changes) > 1 else ' was'} "
                f"percent-encoded, such as <{before}>, now <{after}>."
            )


def _content(path: Path, syntax: ox.RdfFormat) -> Any:
    if syntax == ox.RdfFormat.RDF_XML:
        from qase_sparql.store.rdfxml import XmlStream

        return XmlStream(path)
    return read_text(path).rstrip()


def _with_default_copies(quads: Iterable[ox.Quad]) -> Iterator[ox.Quad]:
    for quad in quads:
        yield quad
        if not isinstance(quad.graph_name, ox.DefaultGraph):
            yield ox.Quad(quad.subject, quad.predicate, quad.object)


def _remote_contexts(json_ld: str) -> list[str]:
    found: list[str] = []

    def look(node: dict[str, Any]) -> None:
        for value in (node.get("@context"), node.get("@import")):
            found.extend(item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str))

    with contextlib.suppress(ValueError):
        json.loads(json_ld, object_hook=look)
    return found


def _syntax_error(path: Path, content: Any, error: SyntaxError) -> SourceError:
    cause = re.sub(r"^Parser error (at|between) line .*?\d: ", "", error.msg)
    if "remote context" in cause and (context := _remote_contexts(content)):
        return SourceError(
            f"{path}: the JSON-LD context <{context[0]}> is remote, and is not fetched. Put it in the file."
        )
    line = error.lineno or getattr(content, "line", None)
    place = f", line {line}" * bool(line) + f", column {error.offset}" * bool(error.offset)
    return SourceError(f"{path}{place}: {cause.rstrip('.')}.")
