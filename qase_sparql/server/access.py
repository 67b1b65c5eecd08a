"""Who may send an update, or a verdict."""

import base64
import contextlib
import hmac
from collections.abc import Collection

from starlette.exceptions import HTTPException
from starlette.requests import Request

TOKEN_VARIABLE = "QASE_UPDATE_TOKEN"


def check_update(request: Request, token: str, origins: Collection[str]) -> None:
    if _is_from_another_site(request, origins):
        raise HTTPException(403, "Another site's page cannot send an update, unless --cors names its origin.")
    _check_token(request, token, "An update")


def check_verdicts(request: Request, token: str, is_local: bool) -> None:
    """`is_local` is whether only this machine can reach the server."""
    if _is_from_another_site(request, ()):
        raise HTTPException(403, "Another site's page cannot give verdicts.")
    if not token and not is_local:
        raise HTTPException(
            403, f"Other machines can reach this server, so verdicts need a token. Set {TOKEN_VARIABLE}."
        )
    _check_token(request, token, "A verdict")


def _is_from_another_site(request: Request, trusted: Collection[str]) -> bool:
    """A browser lets any page post a form here, but it always says which page that was."""
    if (origin := request.headers.get("origin")) is None:
        return request.headers.get("sec-fetch-site") == "cross-site"
    return origin.partition("://")[2] != request.headers.get("host") and (origin == "*" or origin not in trusted)


def _check_token(request: Request, token: str, what: str) -> None:
    if token and not hmac.compare_digest(_offered_token(request), token.encode()):
        # Offered Basic, a browser would open its own dialog over the page's.
        schemes = ["Bearer"] if "origin" in request.headers else ["Bearer", "Basic"]
        message = f"{what} needs the server's token, as a Bearer token or as the password of Basic authentication."
        raise HTTPException(
            401, message, {"WWW-Authenticate": ", ".join(f'{each} realm="updates"' for each in schemes)}
        )


def _offered_token(request: Request) -> bytes:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
