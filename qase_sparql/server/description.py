"""The endpoint's paths, and their SPARQL 1.1 Service Description."""

import pyoxigraph as ox

STANDARD, HYBRID, EXACT, UPDATE = "/sparql", "/sparql/hybrid", "/sparql/exact", "/update"
_FORMATS = ["SPARQL_Results_JSON", "SPARQL_Results_XML", "SPARQL_Results_CSV", "SPARQL_Results_TSV"]
_FORMATS += ["Turtle", "N-Triples", "N-Quads", "TriG", "N3", "RDF_XML", "JSON-LD"]


def what_it_gives(path: str, mode: str | None) -> str:
    """`mode` is the one that `serve --mode` set, if any."""
    if path == EXACT:
        return "standard SPARQL, and never a guess"
    if path == STANDARD and mode in (None, "exact"):
        return "standard SPARQL, unless a request asks for guesses"
    return "with labelled entailed rows" if path == STANDARD and mode == "certain" else "with labelled guesses"


def service_description(root: str, path: str, mode: str | None, updates: bool, media_type: str) -> bytes:
    """Of the service at this path, and then of the others."""
    services = (
        f"""
        [] a sd:Service ;
          sd:endpoint <{root}{each}> ;
          rdfs:comment "{what_it_gives(each, mode)}" ;
          sd:supportedLanguage sd:SPARQL11Query {", sd:SPARQL11Update" * updates} ;
          {"sd:extensionFunction <urn:qase:score> ; sd:feature <urn:qase:predict> ;" * (each != EXACT)}
          sd:resultFormat {", ".join("formats:" + name for name in _FORMATS)} .
        """
        for each in ([EXACT] if path == EXACT else dict.fromkeys([path, STANDARD, HYBRID, EXACT]))
    )
    prefixes = """
        @prefix sd: <http://www.w3.org/ns/sparql-service-description#> .
        @prefix formats: <http://www.w3.org/ns/formats/> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
    """
    triples = ox.parse(prefixes + "".join(services), ox.RdfFormat.TURTLE, lenient=True)
    return ox.serialize(triples, format=ox.RdfFormat.from_media_type(media_type)) or b""
