"""Loading sources into one store in memory, with a note on all that was changed or left out."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyoxigraph as ox
lazy import rdflib

from qase_sparql.store.embedded import EmbeddedStore, graph_named
from qase_sparql.store.guess_graphs import PREDICTED_GRAPH, TYPE, guess_graphs
from qase_sparql.store.literals import spelling_notes
from qase_sparql.store.sources.files import SourceFile, decoded, find_files
from qase_sparql.store.sources.imports import CATALOG, import_notes, with_imports
from qase_sparql.store.sources.rdf import Parsed, parse_rdf
from qase_sparql.store.sources.syntaxes import TABLES, is_other_xml, syntax_of
from qase_sparql.store.sources.tables import parse_table
from qase_sparql.wording import some_of
lazy from qase_sparql.store import rdflib_terms

type Source = str | os.PathLike[str] | SourceFile | ox.Store | rdflib.Graph
type Sources = Source | Sequence[Source]
_Add = Callable[[Iterable[ox.Quad]], None]
_STRING = ox.Literal("").datatype


@dataclass(frozen=True)
class LoadedSources(EmbeddedStore):
    """The store that the sources were loaded into."""

    graphs: frozenset[str] = frozenset()  # the named graphs whose triples are facts, and so may be merged

    def merge_graphs(self) -> None:
        """Copies their triples into the default graph."""
        for graph in map(graph_named, self.graphs):
            self.quads.extend([ox.Quad(*quad.triple) for quad in self.quads.quads_for_pattern(None, None, None, graph)])


def source_files(paths: Iterable[Path], input_format: str | None = None) -> list[SourceFile]:
    """Every file that these paths stand for, once, with those that they import."""
    return with_imports(file for path in dict.fromkeys(paths) for file in find_files(path, input_format))


def load(sources: Sources, merge_graphs: bool = True, prefixes: Mapping[str, str] | None = None) -> LoadedSources:
    """A new store with everything in the sources, which are never written. `prefixes` are those of earlier ones."""
    loader, files, paths = _Loader(dict(prefixes or {})), [], []
    for source in sources if isinstance(sources, list | tuple) else [sources]:
        if isinstance(source, SourceFile):
            files.append(source)
        elif isinstance(source, str | os.PathLike):
            paths.append(Path(source))
        else:
            loader.add_graph(source)
    files += source_files(paths)
    # Tables come last, since their names may use the other files' prefixes.
    for file in sorted(files, key=lambda file: file.extension in TABLES):
        loader.add_file(file)
    loaded = loader.finished(files)
    if merge_graphs:
        loaded.merge_graphs()
    return loaded


class _LooseGuessesError(Exception):
    """A source has the mark of guesses outside any named graph. The argument is the mark's subject."""


class _Loader:
    """Fills the store, one source after another."""

    def __init__(self, prefixes: dict[str, str]) -> None:
        self._store, self._prefixes = ox.Store(), prefixes
        self._parsed: list[tuple[str, Parsed]] = []
        self._typed_literals = set[ox.Literal]()
        self._formulas = set[str]()  # N3 keeps these in named graphs, and does not assert them
        self._has_triples = False  # whether the latest source had any

    def add_graph(self, graph: object) -> None:
        def read(add: _Add) -> Parsed:
            parsed = Parsed()
            if isinstance(graph, ox.Store):
                add(parsed.repairs.quads(graph))
            else:
                parsed.prefixes, quads = rdflib_terms.read_graph(graph, parsed.repairs)
                add(quads)
            return parsed

        self._read("the store" if isinstance(graph, ox.Store) else "the graph", read)

    def add_file(self, file: SourceFile) -> None:
        if not (data := file.read_bytes()).removeprefix(b"\xef\xbb\xbf").strip():
            return
        if file.extension in TABLES:
            parsed = self._read(str(file), partial(parse_table, file, decoded(data, file), self._prefixes))
        elif not file.is_named and file.extension == ".xml" and is_other_xml(data):
            if file.path.name != CATALOG:
                self._parsed.append((str(file), Parsed(notes=["this XML is not RDF, so it was left out."])))
            return
        else:
            syntax = syntax_of(str(file), file.extension, data)
            before = self._graph_names() if syntax == ox.RdfFormat.N3 else None
            parsed = self._read(str(file), partial(parse_rdf, file, data, syntax))
            self._formulas |= set() if before is None else self._graph_names() - before
        if not self._has_triples and not parsed.notes:
            parsed.notes.append("the file is not empty, but it gave no triple.")

    def _graph_names(self) -> set[str]:
        return set(map(str, self._store.named_graphs()))

    def _read(self, name: str, read: Callable[[_Add], Parsed]) -> Parsed:
        try:
            parsed = read(self._add)
        except _LooseGuessesError as error:
            (graph,) = error.args
            parsed = read(lambda quads: self._add(_in_graph(quads, graph)))
        self._prefixes = parsed.prefixes | self._prefixes
        self._parsed.append((name, parsed))
        return parsed

    def _add(self, quads: Iterable[ox.Quad]) -> None:
        # One transaction: a failure leaves nothing behind.
        self._store.extend(self._watched(quads))

    def _watched(self, quads: Iterable[ox.Quad]) -> Iterator[ox.Quad]:
        quad = None
        for quad in quads:
            if type(value := quad.object) is ox.Literal:
                if value.datatype != _STRING and not value.language:
                    self._typed_literals.add(value)
            elif value == PREDICTED_GRAPH and quad.predicate == TYPE and quad.graph_name == ox.DefaultGraph():
                raise _LooseGuessesError(quad.subject)
            yield quad
        self._has_triples = quad is not None

    def finished(self, files: Sequence[SourceFile]) -> LoadedSources:
        store = self._store
        notes = [f"{name}: {note}" for name, each in self._parsed for note in (*each.notes, *each.repairs.notes(store))]
        notes += [*import_notes(store, files), *spelling_notes(self._typed_literals)]
        if guesses := guess_graphs(store):
            notes.append(
                f"These graphs hold guesses, so they stay out of the default graph: {some_of(sorted(guesses))}."
            )
        graphs = self._graph_names() - self._formulas - guesses
        return LoadedSources(store, self._prefixes, tuple(notes), frozenset(graphs))


def _in_graph(quads: Iterable[ox.Quad], graph: ox.NamedNode) -> Iterator[ox.Quad]:
    """With the default graph's triples moved to this one."""
    return (ox.Quad(s, p, o, graph if name == ox.DefaultGraph() else name) for s, p, o, name in quads)
