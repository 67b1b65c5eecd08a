"""Who may send an update."""

import base64
import contextlib
import hmac
from collections.abc import Collection

from starlette.exceptions import HTTPException
from starlette.requests import Request

TOKEN_VARIABLE = "QASE_UPDATE_TOKEN"


def check_update(request: Request, token: str, origins: Collection[str]) -> None:
    """A browser lets any page post a form here, but it always says which page that was."""
    origin = request.headers.get("origin")
    is_own = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not (is_own or (origin != "*" and origin in origins)) or (
        origin is None and request.headers.get("sec-fetch-site") == "cross-site"
    ):
        raise HTTPException(403, "Another site's page cannot send an update, unless --cors names its origin.")
    if token and not hmac.compare_digest(_offered_token(request), token.encode()):
        message = "An update needs the server's token, as a Bearer token or as the password of Basic authentication."
        raise HTTPException(401, message, {"WWW-Authenticate": 'Bearer realm="updates", Basic realm="updates"'})


def _offered_token(request: Request) -> bytes:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
