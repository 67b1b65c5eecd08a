"""Reading the W3C test manifests."""

from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pyoxigraph as ox

PREFIXES = {
    "mf": "http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#",
    "qt": "http://www.w3.org/2001/sw/DataAccess/tests/test-query#",
    "ut": "http://www.w3.org/2009/sparql/tests/test-update#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
}


def path_of(iri):
    return Path(url2pathname(urlparse(iri).path))


class Manifests:
    def __init__(self, folder):
        self.store = ox.Store()
        for file in folder.rglob("manifest.ttl"):
            self.store.load(path=file, base_iri=file.as_uri())

    def select(self, query):
        return [[term and term.value for term in row] for row in self.store.query(query, prefixes=PREFIXES)]


def read(iri):
    return path_of(iri).read_bytes().decode()
