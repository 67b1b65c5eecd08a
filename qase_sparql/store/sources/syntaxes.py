"""Which syntax a file is in. Its extension says so, unless its first characters plainly say otherwise."""

import re

import pyoxigraph as ox

from qase_sparql.errors import SourceError

_SYNTAXES = {
    ".ttl": ox.RdfFormat.TURTLE,
    ".nt": ox.RdfFormat.N_TRIPLES,
    ".nq": ox.RdfFormat.N_QUADS,
    ".trig": ox.RdfFormat.TRIG,
    ".n3": ox.RdfFormat.N3,
    ".rdf": ox.RdfFormat.RDF_XML,
    ".owl": ox.RdfFormat.RDF_XML,
    ".xml": ox.RdfFormat.RDF_XML,
    ".jsonld": ox.RdfFormat.JSON_LD,
    ".json": ox.RdfFormat.JSON_LD,
}
TABLES = (".tsv", ".csv", ".txt")
EXTENSIONS = (*_SYNTAXES, *TABLES)

_HEAD = 1 << 16
_LEAD = rb"(?:\xef\xbb\xbf)?(?>\s+|#[^\n]*)*"
_XML_LEAD = rb"(?:\xef\xbb\xbf)?(?>\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^[>]*(?:\[.*?\]\s*)?>)*"
_OPENINGS = {
    ox.RdfFormat.RDF_XML: rb"<\?xml|<!DOCTYPE|<!--|<[\w:.-]+\s+[\w:.-]+\s*=\s*[\"']",
    ox.RdfFormat.JSON_LD: rb'(?:\[\s*)?\{\s*"',
    # TriG takes Turtle and N-Triples too.
    ox.RdfFormat.TRIG: rb"@prefix|@base|(?i:prefix|base)\s|_:|\[|<[^<>\s]*>\s*(?:<[^<>\s]*[/#][^<>\s]+>|a\s)",
}
# Ways to write OWL that are not RDF: the extension, and how such a file begins.
_OTHER_OWL = {
    "OWL/XML": (".owx", _XML_LEAD + rb"<(?:\w+:)?Ontology\b(?![^>]*22-rdf-syntax-ns[^>]*:about)"),
    "OWL's functional syntax": (".ofn", _LEAD + rb"(?:Prefix|Ontology)\s*\("),
    "OWL's Manchester syntax": (".omn", _LEAD + rb"(?:Prefix|Ontology):\s"),
    "the OBO format": (".obo", _LEAD + rb"format-version:"),
}


def syntax_of(name: str, extension: str, data: bytes) -> ox.RdfFormat:
    refuse_other_owl(name, extension, data)
    named = _SYNTAXES[extension]
    shown = next((each for each, start in _OPENINGS.items() if re.match(b"%b(?:%b)" % (_LEAD, start), data)), named)
    return named if shown == ox.RdfFormat.TRIG and named != ox.RdfFormat.RDF_XML else shown


def refuse_other_owl(name: str, extension: str, data: bytes) -> None:
    for syntax, (own_extension, start) in _OTHER_OWL.items():
        if extension == own_extension or re.match(start, data[:_HEAD], re.DOTALL):
            raise SourceError(f"{name}: this is {syntax}, which is not RDF. Save it as RDF/XML or Turtle.")


def is_other_xml(data: bytes) -> bool:
    """Whether this is XML that never names RDF's namespace, as a catalog or a build file."""
    return bool(re.match(_XML_LEAD + rb"<\w", data[:_HEAD], re.DOTALL)) and b"22-rdf-syntax-ns#" not in data
