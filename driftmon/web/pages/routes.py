"""The daemon's pages. Every address in them is relative, so they work behind a path prefix."""

from collections.abc import Callable
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import BaseRoute, Route

from driftmon import times
from driftmon.export.status import DaemonStatus, MonitorStatus
from driftmon.web.pages.views import View, policy, render

_WORST_FIRST = ("critical", "error", "warning", "pending")


def routes(status: Callable[[], DaemonStatus]) -> list[BaseRoute]:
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
        return _page("live.html", daemon, root="../", view=view, column=request.query_params.get("column"))

    return [Route("/", front), Route("/monitors/{name}", monitor)]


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
