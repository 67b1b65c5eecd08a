"""Requests to another SPARQL endpoint: authentication, time limits, retries, and answers that are no results."""

import http.client
import os
import time
import urllib.error
import urllib.request
from email.message import Message
from typing import Any
from urllib.parse import urlsplit

import pyoxigraph as ox
from SPARQLWrapper import JSON, POST, TURTLE, SPARQLWrapper

from qase_sparql.errors import OptionError, QueryError, UpstreamError
from qase_sparql.store.base import LARGEST_HELD_RESULT, Call

_ATTEMPTS = 5
_LONGEST_SILENCE = 300
_LONGEST_PAUSE = 60
_WORTH_RETRYING = (429, 502, 503, 504)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Followed, a redirect would drop the query, and hand the credentials to another host."""

    def redirect_request(self, *_: Any) -> None:
        return None


class Upstream:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise OptionError("--endpoint must be an http or https URL.")
        if "@" in parts.netloc:
            raise OptionError(
                "Give the endpoint's credentials in QASE_ENDPOINT_USER and QASE_ENDPOINT_PASSWORD, not in its URL."
            )
        self._url, self.name = url, url.partition("?")[0]  # a key may stand in the query string
        self._opener = urllib.request.build_opener(_NoRedirects)

    def table(self, text: str, call: Call) -> tuple[bytes, bool]:
        """The result as tab-separated values, and whether the server says that it may have cut it."""
        body, headers = self._send(text, JSON, call)
        try:
            if "xml" in headers.get_content_type():
                result = ox.parse_query_results(body, ox.QueryResultsFormat.XML)
            else:
                # Virtuoso's blank node labels are not valid ones.
                result = ox.parse_query_results(body.replace(b'"nodeID://', b'"'), ox.QueryResultsFormat.JSON)
            return result.serialize(format=ox.QueryResultsFormat.TSV) or b"", "X-SPARQL-MaxRows" in headers
        except SyntaxError as error:
            raise self._unreadable(headers, error) from None

    def triples(self, text: str, call: Call) -> list[ox.Quad]:
        body, headers = self._send(text, TURTLE, call)
        if "X-SPARQL-MaxRows" in headers:
            raise UpstreamError(f"{self.name} cut the graph short. Narrow the query.")
        try:
            return list(ox.parse(body, ox.RdfFormat.from_media_type(headers.get_content_type()) or ox.RdfFormat.TURTLE))
        except SyntaxError as error:
            raise self._unreadable(headers, error) from None

    def _unreadable(self, headers: Message, error: SyntaxError) -> UpstreamError:
        return UpstreamError(
            f"{self.name} answered with {headers.get_content_type()} that is not a SPARQL result: {error.msg}."
        )

    def _request(self, text: str, result_format: str, call: Call) -> urllib.request.Request:
        client = SPARQLWrapper(self._url, returnFormat=result_format, agent="qase-sparql")
        client.setMethod(POST)
        client.setOnlyConneg(True)
        client.setQuery(text)
        if user := os.environ.get("QASE_ENDPOINT_USER"):
            client.setCredentials(user, os.environ.get("QASE_ENDPOINT_PASSWORD", ""))
        if token := os.environ.get("QASE_ENDPOINT_TOKEN", "").strip():
            client.addCustomHttpHeader("Authorization", f"Bearer {token}")
        for iri in call.dataset.default_graphs if call.dataset else ():
            client.addParameter("default-graph-uri", iri)
        for iri in call.dataset.named_graphs if call.dataset else ():
            client.addParameter("named-graph-uri", iri)
        # Its own `query` follows redirects and rounds timeouts down to none, so only its request is used.
        return client._createRequest()

    def _send(self, text: str, result_format: str, call: Call) -> tuple[bytes, Message]:
        for attempt in range(_ATTEMPTS):
            pause = 0.2 * 2**attempt
            try:
                return self._read(self._request(text, result_format, call), call)
            except urllib.error.HTTPError as error:
                with error:
                    cause = self._refusal(error)
                if (asked := error.headers.get("Retry-After", "")).isdecimal():
                    pause = min(int(asked), _LONGEST_PAUSE)
            except (OSError, http.client.HTTPException) as error:
                cause = f"cannot be reached: {getattr(error, 'reason', error)}"
            call.deadline.check()
            if attempt + 1 < _ATTEMPTS:
                time.sleep(min(pause, call.deadline.remaining))
        raise UpstreamError(f"{self.name} {cause}, after {_ATTEMPTS} attempts.")

    def _read(self, request: urllib.request.Request, call: Call) -> tuple[bytes, Message]:
        call.deadline.check()
        body = bytearray()
        with self._opener.open(request, timeout=min(call.deadline.remaining + 0.01, _LONGEST_SILENCE)) as response:
            while chunk := response.read1(1 << 16):
                call.deadline.check()
                body += chunk
                if len(body) > 2 * LARGEST_HELD_RESULT:
                    raise UpstreamError(f"{self.name} sent more than {LARGEST_HELD_RESULT >> 19} MB. Add a LIMIT.")
            if response.length:
                raise http.client.IncompleteRead(b"", response.length)
        if response.status == 206 or response.headers.get("X-SQL-State") == "S1TAT":
            raise UpstreamError(f"{self.name} ran out of time, and gave only a part of the result.")
        return bytes(body), response.headers

    def _refusal(self, error: urllib.error.HTTPError) -> str:
        """Raises, unless another attempt may succeed."""
        if error.code in _WORTH_RETRYING:
            return f"answered {error.code}"
        if error.code in (401, 403):
            hint = "Set QASE_ENDPOINT_USER and QASE_ENDPOINT_PASSWORD, or QASE_ENDPOINT_TOKEN."
            raise UpstreamError(f"{self.name} refused access ({error.code}). {hint}")
        if error.code < 400:
            raise UpstreamError(
                f"{self.name} redirects to {error.headers.get('Location')}. Give that URL, if you trust it."
            )
        said = " ".join(error.read(300).decode(errors="replace").split())
        if error.code == 400:
            raise QueryError(f"{self.name} does not accept the query: {said}")
        raise UpstreamError(f"{self.name} answered {error.code}: {said}")
