"""The HTTP routes. openapi.yaml describes them."""

import os
import re
from collections.abc import Iterator
from functools import partial
from importlib.resources import files

import yaml
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from driftmon import limits
from driftmon.errors import DriftmonError, InputError
from driftmon.export.metrics import Exporter
from driftmon.settings import Settings
from driftmon.web.pages.routes import routes as page_routes
from driftmon.web.responses import answer_error, classify, error_response, json_response
from driftmon.web.service import PROFILE_TYPE, MonitorService, Service
from driftmon.web.uploads import REJECTION_REASONS, HeldBody, describe_upload
from driftmon.web.views import monitor_detail, monitor_summary

_MONITOR = "/api/v1/monitors/{name}"
_ROWS = re.compile(_MONITOR.format(name="([^/]+)") + "/rows")
_REFUSALS = (HTTPException, DriftmonError, MemoryError)
_COUNTED = json_response({"status": "counted"})
_DUPLICATE = json_response({"status": "duplicate"})


class AcceptRequest(Settings):
    columns: tuple[str, ...] = ()


class Api:
    """Handlers that are not `async` run on a thread, since they wait for a lock or take a while."""

    def __init__(self, service: Service, exporter: Exporter) -> None:
        self._service = service
        self._exporter = exporter

    def routes(self) -> list[Route]:
        return [
            Route(f"{_MONITOR}/rows", partial(self._routed_upload, profile=False), methods=["POST"]),
            Route(f"{_MONITOR}/profiles", partial(self._routed_upload, profile=True), methods=["POST"]),
            Route(f"{_MONITOR}/accept", self._accept, methods=["POST", "DELETE"]),
            Route(f"{_MONITOR}/settings", self._settings),
            Route(f"{_MONITOR}/profile", self._profile),
            Route(_MONITOR, self._detail),
            Route("/api/v1/monitors", self._list),
            Route("/api/v1/backup", self._backup),
            Route("/api/v1/openapi.json", self._openapi),
            Route("/metrics", self._metrics),
            Route("/healthz", self._probe),
            Route("/readyz", self._probe),
        ]

    def _monitor(self, request: Request) -> MonitorService:
        return self._named(request.path_params["name"])

    def _named(self, name: str) -> MonitorService:
        if monitor := self._service.monitor(name):
            return monitor
        known = ", ".join(self._service.status().monitors)
        raise HTTPException(404, f"there is no monitor {name!r}; this daemon has {known}")

    async def _routed_upload(self, request: Request, *, profile: bool) -> Response:
        return await self.upload(request.path_params["name"], request.scope, request.receive, profile)

    async def upload(self, name: str, scope: Scope, receive: Receive, profile: bool) -> Response:
        monitor = self._named(name)
        if not monitor.takes_uploads:
            raise HTTPException(403, "this monitor takes no requests; add {type: http} to its `sources`")
        headers = dict(scope["headers"])
        try:
            with HeldBody(self._service, limits.BODY_BYTES) as held:
                body = await held.receive(headers, receive)
                counted = await monitor.upload(describe_upload(headers, body, profile=profile))
        except Exception as error:
            monitor.reject(REJECTION_REASONS[classify(error).status_code], "a request was refused")
            raise
        return _COUNTED if counted else _DUPLICATE

    async def _accept(self, request: Request) -> Response:
        monitor = self._monitor(request)
        with HeldBody(self._service, limits.COLUMNS * limits.NAME_BYTES) as held:
            body = await held.receive(dict(request.scope["headers"]), request.receive)
            try:
                columns = AcceptRequest.model_validate_json(bytes(body) or b"{}").columns
            except ValidationError:
                raise InputError(
                    'the body should be empty, or JSON such as {"columns": ["amount"]}'
                ) from None
        changed = await run_in_threadpool(monitor.accept, columns, request.method == "DELETE")
        return json_response({"columns": changed})

    async def _settings(self, request: Request) -> Response:
        return json_response(self._monitor(request).counting_settings())

    def _profile(self, request: Request) -> Response:
        return Response(self._monitor(request).retained(), media_type=PROFILE_TYPE)

    def _detail(self, request: Request) -> Response:
        return json_response(monitor_detail(self._monitor(request).status()))

    def _list(self, _: Request) -> Response:
        monitors = self._service.status().monitors.values()
        return json_response({"monitors": [monitor_summary(monitor) for monitor in monitors]})

    def _backup(self, _: Request) -> Response:
        copy = self._service.backup()

        def chunks() -> Iterator[bytes]:
            with copy:
                yield from iter(partial(copy.read, 1 << 20), b"")

        length = {"Content-Length": str(os.fstat(copy.fileno()).st_size)}
        return StreamingResponse(chunks(), headers=length, media_type="application/vnd.sqlite3")

    def _openapi(self, _: Request) -> Response:
        return json_response(yaml.safe_load(files("driftmon.web").joinpath("openapi.yaml").read_bytes()))

    async def _metrics(self, request: Request) -> Response:
        body, headers = self._exporter.render(request.headers.get("accept-encoding"))
        return Response(body, headers=headers)

    async def _probe(self, _: Request) -> Response:
        # The port opens only once state and references are loaded, so whatever answers is ready.
        return PlainTextResponse("ok\n")


def build_app(service: Service, exporter: Exporter) -> ASGIApp:
    api = Api(service, exporter)
    routed = Starlette(
        routes=[*api.routes(), *page_routes(service.status)],
        exception_handlers=dict.fromkeys((*_REFUSALS, Exception), answer_error),
    )

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        # Rows take a short cut: Starlette's layers cost more than counting a few of them.
        if scope["method"] != "POST" or not (found := _ROWS.fullmatch(scope["path"])):
            return await routed(scope, receive, send)
        try:
            response = await api.upload(found[1], scope, receive, profile=False)
        except Exception as error:
            await error_response(error)(scope, receive, send)
            if not isinstance(error, _REFUSALS):
                raise  # for the server to log
        else:
            await response(scope, receive, send)

    return app
