"""Who is let in: the token, and the checks that keep other sites' pages out of a user's browser."""

import base64
import hmac

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from driftmon.web.responses import refusal
from driftmon.web.settings import ServerSettings, is_loopback

_PROBES = {"/healthz", "/readyz"}
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="driftmon: any user name, and the token as the password"'}


class Guard:
    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app = app
        self._local = is_loopback(str(settings.listen))
        self.admit(settings)

    def admit(self, settings: ServerSettings) -> None:
        """Take the token of these settings from now on."""
        self._token = settings.token.get_secret_value().encode() if settings.token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refuse(scope) or self._app)(scope, receive, send)

    def _refuse(self, scope: Scope) -> Response | None:
        if scope["path"] in _PROBES:
            return None
        headers: dict[bytes, bytes] = dict(scope["headers"])
        if _is_cross_site(scope["method"], headers):
            return refusal(403, "requests from other sites' pages are refused")
        # A site can point its own name at 127.0.0.1; the browser then takes the daemon for that site.
        foreign_name = self._local and not is_loopback(headers.get(b"host", b"localhost").decode("latin-1"))
        if self._token is None:
            message = "use localhost or 127.0.0.1; to answer under another host name, set a `token`"
            return refusal(403, message) if foreign_name else None
        if scope["path"] == "/metrics" and not foreign_name:
            return None
        if hmac.compare_digest(_presented_token(headers), self._token):
            return None
        message = "needs the daemon's token: send `Authorization: Bearer TOKEN`, or set DRIFTMON_TOKEN"
        return refusal(401, message, _CHALLENGE)


def _is_cross_site(method: str, headers: dict[bytes, bytes]) -> bool:
    if site := headers.get(b"sec-fetch-site"):
        followed_link = method == "GET" and headers.get(b"sec-fetch-dest") == b"document"
        return site not in (b"same-origin", b"none") and not followed_link
    # Over plain HTTP to another machine, browsers send only an Origin.
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2] != headers.get(b"host")


def _presented_token(headers: dict[bytes, bytes]) -> bytes:
    scheme, _, credentials = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() != b"basic":
        return credentials.strip()
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""
