"""`owl:imports`. Nothing is fetched: an import is read only if an XML catalog, as Protégé writes it, names its file."""

import contextlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pyoxigraph as ox
from uritools import uridecode, urijoin

from qase_sparql.store.sources.files import SourceFile, extension
from qase_sparql.store.sources.rdf import parse_rdf
from qase_sparql.store.sources.syntaxes import EXTENSIONS, TABLES, is_other_xml, syntax_of
from qase_sparql.store.terms import COMMON_PREFIXES, RDF_TYPE
from qase_sparql.wording import counted, some_of

CATALOG = "catalog-v001.xml"
_ENTRY = "{urn:oasis:names:tc:entity:xmlns:xml:catalog}uri"
_IMPORTS, _ONTOLOGY, _VERSION = (
    ox.NamedNode(COMMON_PREFIXES["owl"] + name) for name in ("imports", "Ontology", "versionIRI")
)


def read_catalog(folder: Path) -> dict[str, Path]:
    """The file on this machine for each ontology's IRI. A catalog that cannot be read names none."""
    catalog, found = folder.absolute() / CATALOG, {}
    with contextlib.suppress(OSError, ValueError, ElementTree.ParseError):
        for entry in ElementTree.parse(catalog).iter(_ENTRY):
            url = urlsplit(urijoin(catalog.as_uri(), entry.get("uri", "")))
            if url.scheme == "file" and not url.netloc and (path := Path(uridecode(url.path))).is_file():
                found[entry.get("name", "")] = path
    return found


def with_imports(files: Iterable[SourceFile]) -> list[SourceFile]:
    """Each file once, and then all that they import."""
    found = {file.location: file for file in files}
    catalogs = {folder: read_catalog(folder) for folder in {location.parent for location in found}}
    pending = [(file, catalog) for location, file in found.items() if (catalog := catalogs[location.parent])]
    for file, catalog in pending:
        for path in filter(None, map(catalog.get, _imported_iris(file))):
            if path.resolve() not in found:
                found[path.resolve()] = SourceFile(path, extension(path) if extension(path) in EXTENSIONS else ".owl")
                pending.append((found[path.resolve()], catalog))
    return list(found.values())


def _imported_iris(file: SourceFile) -> list[str]:
    iris: list[str] = []

    def look(quads: Iterable[ox.Quad]) -> None:
        iris[:] = [str(quad.object)[1:-1] for quad in quads if quad.predicate == _IMPORTS]

    if file.extension not in TABLES and b"imports" in (data := file.read_bytes()) and not is_other_xml(data):
        parse_rdf(file, data, syntax_of(str(file), file.extension, data), look)
    return iris


def import_notes(store: ox.Store, files: Collection[SourceFile]) -> Iterator[str]:
    """On the imports that are not among what was loaded."""
    if not (wanted := {quad.object for quad in store.quads_for_pattern(None, _IMPORTS, None)}):
        return
    wanted -= {quad.subject for quad in store.quads_for_pattern(None, ox.NamedNode(RDF_TYPE[1:-1]), _ONTOLOGY)}
    wanted -= {quad.object for quad in store.quads_for_pattern(None, _VERSION, None)}
    loaded = {file.location for file in files}
    catalogs = map(read_catalog, {location.parent for location in loaded})
    read = {f"<{iri}>" for catalog in catalogs for iri, path in catalog.items() if path.resolve() in loaded}
    if unread := sorted(set(map(str, wanted)) - read):
        yield (
            f"{counted(len(unread), 'owl:imports was', 'owl:imports were')} not read: {some_of(unread)}. "
            f"Nothing is fetched. Name the file as a source, or in a {CATALOG} beside the ontology."
        )
