"""Requests to another SPARQL endpoint: authentication, time limits, retries, and answers that are no results."""

import contextlib
import json
import os
import re
import ssl
import time
import weakref
from collections.abc import Generator
from typing import NamedTuple
from urllib.parse import unquote_plus, urlsplit

import httpx
from SPARQLWrapper import POST, SPARQLWrapper

from qase_sparql.errors import OptionError, QueryError, UpstreamError
from qase_sparql.store.base import LARGEST_HELD_RESULT, Call, Dataset

_ATTEMPTS = 5
_LONGEST_SILENCE = 300
_LONGEST_PAUSE = 60
_LONGEST_QUOTE = 300
_WORTH_RETRYING = (429, 502, 503, 504)
_DATASET_PARAMETERS = ("default-graph-uri", "named-graph-uri")
_OUT_OF_TIME = re.compile(r"(?i)timed out|time-?out|time limit")
_OWN_DATASET = re.compile(r'"(?:[^"\\]|\\.)*"|(?i:(?<!\S)(FROM) (?:NAMED )?<)')


class Reply(NamedTuple):
    """A successful answer."""

    body: bytes
    media_type: str
    says_cut: bool  # that it may have reached the server's cap on results


class _Credentials(httpx.Auth):
    """Basic at first, which saves a request, and Digest from the time that the server asks for it."""

    def __init__(self, user: str, password: str) -> None:
        self._account, self._wants_digest = (user, password), False

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response]:
        if not self._wants_digest:
            response = yield next(httpx.BasicAuth(*self._account).auth_flow(request))
            if response.status_code != 401 or "digest" not in response.headers.get("WWW-Authenticate", "").lower():
                return
            self._wants_digest = True
            del request.headers["Authorization"]
        yield from httpx.DigestAuth(*self._account).auth_flow(request)


class Upstream:
    """One endpoint. Redirects are not followed: that would drop the query, and hand the credentials to another host."""

    def __init__(self, url: str) -> None:
        try:
            parts, _ = urlsplit(url), httpx.URL(url)
        except ValueError, httpx.InvalidURL:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise OptionError("--endpoint must be an http or https URL.")
        if "@" in parts.netloc:
            raise OptionError(
                "Give the endpoint's credentials in QASE_ENDPOINT_USER and QASE_ENDPOINT_PASSWORD, not in its URL."
            )
        self.name = url.partition("?")[0]  # a key may stand in the query string
        # The protocol puts a posted form's dataset in its body, and some servers look nowhere else.
        fields = [field.partition("=") for field in parts.query.split("&") if field]
        graphs = (tuple(unquote_plus(value) for name, _, value in fields if name == own) for own in _DATASET_PARAMETERS)
        self._dataset = Dataset(*graphs)
        others = "&".join("".join(field) for field in fields if field[0] not in _DATASET_PARAMETERS)
        self._url = parts._replace(query=others).geturl()
        token, user = os.environ.get("QASE_ENDPOINT_TOKEN", "").strip(), os.environ.get("QASE_ENDPOINT_USER")
        self._client = httpx.Client(
            auth=_Credentials(user, os.environ.get("QASE_ENDPOINT_PASSWORD", "")) if user and not token else None,
            headers={b"Authorization": f"Bearer {token}".encode()} if token else None,
            verify=ssl.create_default_context(),  # the system's certificates, as other programs here trust them
        )
        weakref.finalize(self, self._client.close)

    def send(self, text: str, result_format: str, call: Call) -> Reply:
        """`result_format` is one of SPARQLWrapper's."""
        for attempt in range(_ATTEMPTS):
            pause = 0.2 * 2**attempt
            try:
                response, body = self._exchange(text, result_format, call)
                if response.is_success:
                    return self._reply(response, body)
                cause = self._refusal(response, body)
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    pause = min(int(asked), _LONGEST_PAUSE)
            except httpx.HTTPError as error:
                cause = f"cannot be reached, after {_ATTEMPTS} attempts: {error}"
            call.deadline.check()
            if attempt + 1 < _ATTEMPTS:
                time.sleep(min(pause, call.deadline.remaining))
        raise UpstreamError(f"{self.name} {cause.rstrip('.')}.")

    def _exchange(self, text: str, result_format: str, call: Call) -> tuple[httpx.Response, bytes]:
        call.deadline.check()
        client = SPARQLWrapper(self._url, returnFormat=result_format, agent="qase-sparql")
        client.setMethod(POST)
        client.setOnlyConneg(True)
        client.setQuery(text)
        # By the protocol, a dataset in the request would overrule the query's own.
        dataset = call.dataset or (Dataset() if any(_OWN_DATASET.findall(text)) else self._dataset)
        for name, graphs in zip(_DATASET_PARAMETERS, (dataset.default_graphs, dataset.named_graphs), strict=True):
            for iri in graphs:
                client.addParameter(name, iri)
        # Its own `query` follows redirects and rounds timeouts down to none, so only its request is used.
        request, body = client._createRequest(), bytearray()
        timeout = min(call.deadline.remaining + 0.01, _LONGEST_SILENCE)
        assert isinstance(request.data, bytes)
        with self._client.stream(
            "POST", self._url, content=request.data, headers=request.headers, timeout=timeout
        ) as response:
            for chunk in response.iter_bytes():
                call.deadline.check()
                body += chunk
                if len(body) > 2 * LARGEST_HELD_RESULT:
                    raise UpstreamError(f"{self.name} sent more than {LARGEST_HELD_RESULT >> 19} MB. Add a LIMIT.")
        return response, bytes(body)

    def _reply(self, response: httpx.Response, body: bytes) -> Reply:
        if response.status_code == 206 or response.headers.get("X-SQL-State") == "S1TAT":
            raise UpstreamError(f"{self.name} ran out of time, and gave only a part of the result.")
        media_type = response.headers.get("Content-Type", "text/plain").partition(";")[0].strip().lower()
        return Reply(body, media_type, "X-SPARQL-MaxRows" in response.headers)

    def _refusal(self, response: httpx.Response, body: bytes) -> str:
        """Raises, unless another attempt may succeed."""
        status, said = response.status_code, _own_words(body)
        # QLever answers 429 to a query that ran out of time, and would only do so again.
        if status in _WORTH_RETRYING and not (status == 429 and _OUT_OF_TIME.search(said)):
            return f"answered {status}, after {_ATTEMPTS} attempts" + f": {said}" * bool(said)
        if status in (401, 403):
            hint = "Set QASE_ENDPOINT_USER and QASE_ENDPOINT_PASSWORD, or QASE_ENDPOINT_TOKEN."
            hint = "Check the user and the password." if self._client.auth else hint
            raise UpstreamError(f"{self.name} refused access ({status}). {hint}")
        if status < 400:
            location = response.headers.get("Location")
            raise UpstreamError(f"{self.name} redirects to {location}. Give that URL, if you trust it.")
        if status == 400:
            raise QueryError(f"{self.name} does not accept the query: {said}")
        raise UpstreamError(f"{self.name} answered {status}: {said}")


def _own_words(body: bytes) -> str:
    """The message in an error's body."""
    text = body.decode(errors="replace")
    with contextlib.suppress(ValueError, AttributeError):
        fields = json.loads(text)
        text = str(next(filter(None, map(fields.get, ("exception", "message", "detailedMessage", "error"))), text))
    return " ".join(text[:_LONGEST_QUOTE].split())
