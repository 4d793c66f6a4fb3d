"""No body can crash the daemon, hang it, exhaust its memory or change a count while being refused.

DRIFTMON_HOSTILE_CASES=10000 runs the long form.
"""

import os
import re
import zlib
from collections import Counter
from pathlib import Path

import pytest

import driftmon
from driftmon.histograms.encoding import MAGIC
from driftmon.web.service import PROFILE_TYPE
from tests.readers.hostile import BOMBS, Body, damaged, sound_bodies
from tests.support.daemon import Daemon
from tests.support.needs import need_program

CASES = int(os.environ.get("DRIFTMON_HOSTILE_CASES", "300"))
MEMORY_CAP = 2 << 30
MONITOR = {"name": "open", "window": "1d"}
ROUTE = "/api/v1/monitors/open"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    launcher = [need_program("prlimit"), f"--data={MEMORY_CAP}"]
    with Daemon(tmp_path_factory.mktemp("hostile"), MONITOR, launcher=launcher) as running:
        yield running
        peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{running.process.pid}/status").read_text())
        print(f"peak resident memory: {int(peak[1]) >> 10} MiB")
        assert int(peak[1]) << 10 < MEMORY_CAP
        assert "Traceback" not in running.log


def send(daemon, body):
    headers = {"Content-Type": body.media_type} | (
        {"Content-Encoding": body.encoding} if body.encoding else {}
    )
    route = "profiles" if body.media_type == PROFILE_TYPE else "rows"
    return daemon.http.post(f"{ROUTE}/{route}", content=body.content, headers=headers)


def counts(daemon):
    return daemon.monitor("open")["rows"], daemon.http.get(f"{ROUTE}/profile").content


def sound_profile():
    profile = driftmon.Profile()
    profile.update({"n": range(3000), "word": [f"w{n % 9}" for n in range(3000)], "tags": [["a"]] * 3000})
    return Body(profile.to_bytes(), PROFILE_TYPE)


def resealed(body):
    """A damaged profile with a right checksum, so that what lies behind it is read too."""
    start = len(MAGIC) + 2
    if body.media_type != PROFILE_TYPE or body.encoding or len(body.content) < start + 4:
        return body
    rest = body.content[start + 4 :]
    return body._replace(content=body.content[:start] + zlib.crc32(rest).to_bytes(4, "little") + rest)


def test_a_bomb_is_refused_for_the_limit_that_it_breaks(daemon):
    before = counts(daemon)
    for name, make in BOMBS.items():
        response = send(daemon, make())
        assert response.status_code == 413, (name, response.text)
        assert "more memory than there is" not in response.text, name
    assert counts(daemon) == before


def test_damaged_bodies_are_counted_or_refused_whole(daemon):
    bodies = [*sound_bodies(), sound_profile(), sound_profile()]
    assert {send(daemon, body).status_code for body in bodies} == {200}
    statuses, before = Counter(), counts(daemon)
    for seed in range(CASES):
        response = send(daemon, resealed(damaged(seed, bodies)))
        statuses[response.status_code] += 1
        assert response.status_code in (200, 400, 409, 413), (seed, response.text)
        after = counts(daemon)
        assert response.status_code == 200 or after == before, seed
        before = after
    print(dict(statuses))
    assert min(statuses[200], statuses[400]) > CASES / 20
    assert {send(daemon, body).status_code for body in bodies} == {200}
