import sqlite3
from contextlib import closing

import numpy as np
import pytest

from driftmon import Profile
from driftmon.errors import StoreError
from driftmon.store import storage as storage_module
from driftmon.store.database import Store
from driftmon.times import DAY


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "state")) as store:
        yield store


def filled(folder):
    with closing(Store(folder)) as store:
        storage = store.storage("m")
        for number in range(50):
            storage.save_record(f"record/{number}", "needle" * 200)
        storage.commit()
    return store.file


def test_writes_are_seen_by_their_writer_and_by_others_only_once_committed(store):
    writer, other = store.storage("m"), store.storage("m")
    profile = Profile()
    profile.update({"x": np.arange(5.0)})
    writer.save_profile("pane/1", profile)
    writer.save_record("pane/2", {"a": float("inf")})
    writer.save_positions("files:x", {"caf\udce9.csv": "12"})
    writer.save_keys(["k"], 1)
    assert writer.names("pane/") == ["pane/1", "pane/2"]
    assert (other.names(""), other.load_positions("files:x"), other.find_keys(["k"])) == ([], {}, set())
    writer.commit()
    assert (other.load_profile("pane/1"), other.load_record("pane/2")) == (profile, {"a": float("inf")})
    assert other.load_positions("files:x") == {"caf\udce9.csv": "12"}
    assert other.find_keys(["k", "j"]) == {"k"}
    writer.delete("pane/1")
    assert (writer.names("pane/"), writer.load_profile("pane/1")) == (["pane/2"], None)
    assert store.storage("another").names("") == []


def test_a_failed_commit_writes_nothing(store):
    storage = store.storage("m")
    store.read("PRAGMA max_page_count = 20")
    storage.save_keys(["k"], 1)
    storage.save_record("large", "x" * 1_000_000)
    with pytest.raises(StoreError, match="full"):
        storage.commit()
    assert (storage.names(""), storage.find_keys(["k"]), store.healthy) == ([], set(), False)
    storage.save_record("small", 1)
    storage.commit()
    assert store.healthy


def test_keys_are_forgotten_by_age_and_by_number(store, monkeypatch):
    monkeypatch.setattr(storage_module, "MOST_KEYS", 3)
    storage = store.storage("m")
    for day, key in enumerate("abcde"):
        storage.save_keys([key], day * DAY)
    storage.forget_keys(5 * DAY)
    storage.commit()
    assert storage.find_keys("abcde") == set("cde")
    storage.forget_keys(34 * DAY)
    storage.commit()
    assert storage.find_keys("abcde") == {"e"}


def test_positions_pass_from_a_former_source_to_the_present_ones(store):
    storage = store.storage("m")
    storage.save_positions("files:old", {"a": "1"})
    storage.save_positions("kafka:topic", {"0": "7"})
    storage.pass_on_positions("files", ["files:left", "files:right"])
    storage.commit()
    found = [
        storage.load_positions(name) for name in ("files:old", "files:left", "files:right", "kafka:topic")
    ]
    assert found == [{}, {"a": "1"}, {"a": "1"}, {"0": "7"}]


def test_a_second_daemon_is_refused(store):
    with pytest.raises(StoreError, match="in use by another driftmon"):
        Store(store.file.parent)


def test_files_are_private(store):
    folder = store.file.parent
    storage = store.storage("m")
    storage.save_record("a", 1)
    storage.commit()
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"not a database" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + bytes(8192) + data[12288:],
        lambda data: data.replace(b"needle", b"noodle", 1),
    ],
    ids=["empty", "foreign", "cut short", "zeroed pages", "changed value"],
)
def test_a_damaged_database_is_refused_and_left_untouched(tmp_path, damage):
    file = filled(tmp_path)
    damaged = damage(file.read_bytes())
    file.write_bytes(damaged)
    with pytest.raises(StoreError, match="damaged"):
        Store(tmp_path)
    assert file.read_bytes() == damaged


def test_a_newer_database_is_refused_and_left_untouched(tmp_path):
    file = filled(tmp_path)
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = file.read_bytes()
    with pytest.raises(StoreError, match="version 99, from a newer driftmon"):
        Store(tmp_path)
    assert file.read_bytes() == before
