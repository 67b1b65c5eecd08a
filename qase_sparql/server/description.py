"""The SPARQL 1.1 Service Description."""

import pyoxigraph as ox

_FORMATS = ["SPARQL_Results_JSON", "SPARQL_Results_XML", "SPARQL_Results_CSV", "SPARQL_Results_TSV"]
_FORMATS += ["Turtle", "N-Triples", "N-Quads", "TriG", "N3", "RDF_XML", "JSON-LD"]


def service_description(url: str, media_type: str, predicts: bool, updates: bool) -> bytes:
    turtle = f"""
        @prefix sd: <http://www.w3.org/ns/sparql-service-description#> .
        @prefix formats: <http://www.w3.org/ns/formats/> .
        [] a sd:Service ;
          sd:endpoint <{url}> ;
          sd:supportedLanguage sd:SPARQL11Query {", sd:SPARQL11Update" * updates} ;
          {"sd:extensionFunction <urn:qase:score> ; sd:feature <urn:qase:predict> ;" * predicts}
          sd:resultFormat {", ".join("formats:" + name for name in _FORMATS)} .
    """
    triples = ox.parse(turtle, ox.RdfFormat.TURTLE, lenient=True)
    return ox.serialize(triples, format=ox.RdfFormat.from_media_type(media_type)) or b""
