"""Headless Chromium that keeps to itself, and remembers what went wrong."""

from contextlib import contextmanager

from tests.support.needs import need_module, need_program


@contextmanager
def chromium():
    need_module("playwright")
    from playwright.sync_api import sync_playwright

    program = need_program("chromium", "chromium-browser", "google-chrome")
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=flags) as browser,
    ):
        yield browser


class Visit:
    """A tab, with its console errors and the addresses that it asked for."""

    def __init__(self, browser, **options):
        self.page = browser.new_page(**options)
        self.page.set_default_timeout(45_000)
        self.errors = []
        self.requests = []
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda request: self.requests.append(request.url))

    def requests_outside(self, address):
        return [url for url in self.requests if not url.startswith((address, "data:"))]

    def overflows(self):
        return self.page.evaluate(
            "document.documentElement.scrollWidth > document.documentElement.clientWidth"
        )
