"""Requests to a running daemon, for the commands, the client and the Spark sink."""

import json
import os
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from urllib.parse import quote, urlsplit

from driftmon.errors import DriftmonError

DEFAULT_URL = "http://127.0.0.1:17438"


class RemoteError(DriftmonError):
    """`status` is None when no answer came, so that the request may or may not have taken effect."""

    def __init__(self, status: int | None, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


def monitor_path(monitor: str, route: str = "") -> str:
    return f"/api/v1/monitors/{quote(monitor, safe='')}/{route}".rstrip("/")


@contextmanager
def respond(
    url: str,
    method: str,
    path: str,
    body: bytes | None = None,
    headers: Mapping[str, str] | None = None,
    token: str | None = None,
    timeout: float = 60,
) -> Iterator[HTTPResponse]:
    """The open response. Uses no proxy and follows no redirect, so the token reaches `url` alone."""
    token = (token or os.environ.get("DRIFTMON_TOKEN", "")).strip()
    sent = {**(headers or {}), **({"Authorization": f"Bearer {token}"} if token else {})}
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        connection = connect(parts.hostname or "", parts.port, timeout=timeout)
    except (ValueError, HTTPException):
        raise RemoteError(None, f"{url} is not a URL; write it like {DEFAULT_URL}") from None
    try:
        connection.request(method, parts.path.rstrip("/") + path, body, sent)
        response = connection.getresponse()
        if response.status != 200:
            raise _refusal(url, response)
        yield response
    except (OSError, HTTPException) as error:
        raise RemoteError(
            None, f"no answer from a daemon at {url}: {error}{_advice(error, parts.scheme)}"
        ) from None
    finally:
        connection.close()


def call(
    url: str,
    method: str,
    path: str,
    body: bytes | None = None,
    headers: Mapping[str, str] | None = None,
    token: str | None = None,
    timeout: float = 60,
) -> bytes:
    with respond(url, method, path, body, headers, token, timeout) as response:
        return response.read()


def _advice(error: Exception, scheme: str) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return "; if its certificate is self-signed or from a private authority, name that in SSL_CERT_FILE"
    if isinstance(error, ssl.SSLError):
        return "; if it has no `tls`, use http://"
    if isinstance(error, ConnectionResetError) and scheme == "http":
        return "; if it has `tls`, use https://"
    return ""


def _refusal(url: str, response: HTTPResponse) -> RemoteError:
    try:
        message = str(json.loads(response.read(1 << 16))["error"])
    except (ValueError, KeyError, TypeError):
        message = f"{url} answered {response.status} {response.reason}"
    wait = response.headers.get("Retry-After", "")
    return RemoteError(response.status, message, float(wait) if wait.isdecimal() else None)
