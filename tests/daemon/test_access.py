import ssl
import subprocess

import httpx
import pytest

from driftmon import remote
from tests.support.daemon import Daemon
from tests.support.needs import need_program

ROWS = "/api/v1/monitors/orders/rows"
GUARDED = ["/", "/monitors/orders", "/api/v1/monitors", "/api/v1/monitors/orders/profile", "/api/v1/backup"]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("local"), {"name": "orders"}) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", folder / "key.pem", "-out", folder / "cert.pem"]
    request = [need_program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files]
    subprocess.run(request, check=True, capture_output=True)
    tls = {"certificate": "cert.pem", "key": "key.pem"}
    daemon = Daemon(folder, {"name": "orders"}, token="test-token\n", tls=tls)
    trust = ssl.create_default_context(cafile=folder / "cert.pem")
    daemon.http = httpx.Client(base_url=daemon.url.replace("http", "https"), verify=trust, trust_env=False)
    with daemon:
        yield daemon
        assert "test-token" not in daemon.log


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.rebound.example"},
    ],
)
def test_another_sites_page_can_neither_read_nor_post(local, headers):
    before = local.monitor("orders")["rows"]
    assert local.http.post(ROWS, json={"x": 1}, headers=headers).status_code == 403
    assert {local.http.get(path, headers=headers).status_code for path in [*GUARDED, "/metrics"]} == {403}
    assert local.monitor("orders")["rows"] == before


def test_its_own_pages_and_links_to_them_work(local):
    assert local.http.post(ROWS, json={"x": 1}, headers={"Origin": local.url}).is_success
    assert local.http.get(
        "/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    ).is_success
    assert local.http.get("/", headers={"Host": f"[::1]:{local.port}"}).is_success


def test_a_token_guards_all_but_probes_and_metrics(guarded):
    assert {guarded.http.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")} == {200}
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic ?"}):
        assert {guarded.http.get(path, headers=headers).status_code for path in GUARDED} == {401}
        assert guarded.http.post(ROWS, json={"x": 1}, headers=headers).status_code == 401
    bearer = {"Authorization": "Bearer test-token", "Host": "driftmon.example"}
    assert {guarded.http.get(path, headers=bearer).status_code for path in GUARDED} == {200}


def test_a_browser_is_asked_for_the_token_which_other_sites_cannot_ride_on(guarded):
    assert guarded.http.get("/").headers["WWW-Authenticate"].startswith("Basic")
    login = ("anyone", "test-token")
    assert guarded.http.get("/", auth=login).is_success
    foreign = {"Origin": "https://other.example"}
    assert guarded.http.post(ROWS, json={"x": 1}, auth=login, headers=foreign).status_code == 403


def test_a_mistake_about_tls_names_its_remedy(local, guarded):
    remedies = {
        guarded.url: "use https://",
        guarded.url.replace("http", "https"): "SSL_CERT_FILE",
        local.url.replace("http", "https"): "use http://",
    }
    for url, remedy in remedies.items():
        with pytest.raises(remote.RemoteError, match=remedy):
            remote.call(url, "GET", "/healthz")
