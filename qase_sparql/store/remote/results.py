"""Reading another endpoint's results, which may hold terms that are not valid."""

import json
from typing import Any
from xml.etree import ElementTree

import pyoxigraph as ox

from qase_sparql.store.repair import Repairs

_RESULTS = "{http://www.w3.org/2005/sparql-results#}"
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


def read_table(body: bytes, is_xml: bool, repairs: Repairs) -> bytes:
    """As tab-separated values. A term that cannot be made valid is left unbound, and counted in `repairs`.

    Raises SyntaxError if the body is no result.
    """
    try:
        # Virtuoso's blank node labels are not valid ones.
        return _as_table(body.replace(b'"nodeID://', b'"'), is_xml)
    except SyntaxError as error:
        try:
            result = _from_xml(body) if is_xml else json.loads(body)
            for row in result["results"]["bindings"]:
                for name in [name for name, term in row.items() if not _made_valid(term, repairs)]:
                    del row[name]
        except ValueError, KeyError, TypeError, AttributeError, ElementTree.ParseError:
            raise error from None
    return _as_table(json.dumps(result).encode(), False)


def _as_table(body: bytes, is_xml: bool) -> bytes:
    result = ox.parse_query_results(body, ox.QueryResultsFormat.XML if is_xml else ox.QueryResultsFormat.JSON)
    return result.serialize(format=ox.QueryResultsFormat.TSV) or b""


def _from_xml(body: bytes) -> dict[str, Any]:
    """In the shape of the JSON format."""

    def term(element: ElementTree.Element) -> dict[str, str]:
        details = {"xml:lang" if name == _LANGUAGE else name: value for name, value in element.items()}
        return {"type": element.tag.removeprefix(_RESULTS), "value": element.text or "", **details}

    root = ElementTree.fromstring(body)
    if root.tag != f"{_RESULTS}sparql":
        raise ValueError("it is other XML")
    names = [variable.attrib["name"] for variable in root.iter(f"{_RESULTS}variable")]
    rows = [{each.attrib["name"]: term(each[0]) for each in row} for row in root.iter(f"{_RESULTS}result")]
    return {"head": {"vars": names}, "results": {"bindings": rows}}


def _made_valid(term: dict[str, str], repairs: Repairs) -> bool:
    try:
        if term["type"] == "uri":
            term["value"] = repairs.iri(term["value"]).value
        elif term["type"] == "bnode":
            term["value"] = "b" + term["value"].encode().hex()
        elif "datatype" in term:
            term["datatype"] = repairs.iri(term["datatype"]).value
        if language := term.pop("xml:lang", ""):
            term["xml:lang"] = str(ox.Literal("", language=language).language)
    except ValueError as error:
        repairs.left_out.append(f"{term['value']} ({error})" if term["type"] != "uri" else str(error))
        return False
    return True
