"""The HTTP routes. openapi.yaml describes them."""

import os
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

from driftmon import limits
from driftmon.errors import DriftmonError, InputError
from driftmon.export.metrics import Exporter
from driftmon.settings import Settings
from driftmon.web.pages.routes import routes as page_routes
from driftmon.web.responses import answer_error, classify, json_response
from driftmon.web.service import PROFILE_TYPE, MonitorService, Service
from driftmon.web.uploads import REJECTION_REASONS, HeldBody, describe_upload
from driftmon.web.views import monitor_detail, monitor_summary

_MONITOR = "/api/v1/monitors/{name}"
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
            Route(f"{_MONITOR}/rows", partial(self._upload, profile=False), methods=["POST"]),
            Route(f"{_MONITOR}/profiles", partial(self._upload, profile=True), methods=["POST"]),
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
        name = request.path_params["name"]
        if monitor := self._service.monitor(name):
            return monitor
        known = ", ".join(self._service.status().monitors)
        raise HTTPException(404, f"there is no monitor {name!r}; this daemon has {known}")

    async def _upload(self, request: Request, *, profile: bool) -> Response:
        monitor = self._monitor(request)
        if not monitor.takes_uploads:
            raise HTTPException(403, "this monitor takes no requests; add {type: http} to its `sources`")
        headers = dict(request.scope["headers"])
        try:
            with HeldBody(self._service, limits.BODY_BYTES) as held:
                body = await held.receive(headers, request.receive)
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
                columns = AcceptRequest.model_validate_json(body or b"{}").columns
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


def build_app(service: Service, exporter: Exporter) -> Starlette:
    errors = (HTTPException, DriftmonError, MemoryError, Exception)
    return Starlette(
        routes=[*Api(service, exporter).routes(), *page_routes(service.status)],
        exception_handlers=dict.fromkeys(errors, answer_error),
    )
