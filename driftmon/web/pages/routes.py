"""The daemon's pages. Every address in them is relative, so they work behind a path prefix."""

from collections.abc import Callable
from urllib.parse import quote

from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import BaseRoute, Route

from driftmon import times
from driftmon.drift.report import ReportDict
from driftmon.export.status import DaemonStatus, MonitorStatus
from driftmon.web.pages.views import View, policy, render

_WORST_FIRST = ("critical", "error", "warning", "pending")


class _Findings:
    """The bulk of a monitor's page, which every open tab keeps asking for but changes once a window."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[ReportDict | None, set[str], str]] = {}

    def of(self, view: View, draw: Callable[[View], str]) -> str:
        snapshot = view.snapshot
        kept = self._kept.get(snapshot.name)
        if kept is None or kept[0] is not snapshot.report or kept[1] != view.alerting:
            kept = self._kept[snapshot.name] = snapshot.report, view.alerting, draw(view)
        return kept[2]


def routes(status: Callable[[], DaemonStatus]) -> list[BaseRoute]:
    findings = _Findings()

    # Starlette runs plain functions in a thread, which keeps a large page from holding up ingest.
    def front(request: Request) -> HTMLResponse:
        daemon = status()
        views = [_view(monitor, "") for monitor in daemon.monitors.values()]
        return _page("front.html", daemon, root="./", views=sorted(views, key=_urgency))

    def monitor(request: Request) -> HTMLResponse:
        daemon, name = status(), request.path_params["name"]
        if name not in daemon.monitors:
            return _page("unknown.html", daemon, 404, root="../", name=name)
        view = _view(daemon.monitors[name], "../")
        column = request.query_params.get("column")
        return _page("live.html", daemon, root="../", view=view, column=column, findings=findings)

    compressed = [Middleware(GZipMiddleware, compresslevel=1)]
    return [Route("/", front), Route("/monitors/{name}", monitor, middleware=compressed)]


def _view(monitor: MonitorStatus, root: str) -> View:
    address = f"{root}monitors/{quote(monitor.snapshot.name)}"
    columns = monitor.snapshot.report["columns"] if monitor.snapshot.report else {}

    def link(column: str) -> str | None:
        return f"{address}?column={quote(column, safe='')}" if column in columns else None

    return View(monitor.snapshot, address, link, monitor)


def _urgency(view: View) -> int:
    return _WORST_FIRST.index(view.standing) if view.standing in _WORST_FIRST else len(_WORST_FIRST)


def _page(template: str, daemon: DaemonStatus, code: int = 200, **context: object) -> HTMLResponse:
    headers = {
        "Content-Security-Policy": f"{policy()}; frame-ancestors 'none'",
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
    }
    # An error may quote a file name that is not valid text.
    page = render(template, daemon=daemon, now=times.now(), **context).encode(errors="replace")
    return HTMLResponse(page, code, headers)
