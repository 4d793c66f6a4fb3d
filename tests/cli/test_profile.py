import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from driftmon import DriftmonError, Profile
from driftmon.cli.profile import profile
from driftmon.histograms.panes import PanedProfile
from tests.support.daemon import run_cli

START = datetime(2024, 3, 1, tzinfo=UTC)
TABLE = pa.table(
    {
        "amount": np.random.default_rng(0).lognormal(size=4_320),
        "at": [START + timedelta(minutes=minute) for minute in range(4_320)],
    }
)
CONFIG, OUTPUT = Path("config.yaml"), Path("out.dmp")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(TABLE[:2_000], "a.parquet")
    pq.write_table(TABLE[2_000:], "b.parquet")
    CONFIG.write_text("monitors: [{name: orders, time_column: at, window: 1d}]")


def test_a_saved_profile_serves_as_a_reference():
    saved = run_cli("profile", "a.parquet", "b.parquet", "-o", OUTPUT)
    assert "4,320 rows" in saved.stdout
    expected = Profile()
    expected.update(TABLE)
    assert Profile.from_bytes(OUTPUT.read_bytes()) == expected
    assert run_cli("compare", OUTPUT, "a.parquet").returncode == 0


@pytest.mark.parametrize("config", [CONFIG, None])
def test_merged_profiles_keep_their_panes(config):
    profile(["a.parquet"], OUTPUT, CONFIG)
    profile(["b.parquet"], Path("b.dmp"), CONFIG)
    profile(["a.parquet", "b.parquet"], Path("whole.dmp"), CONFIG)
    profile([str(OUTPUT), "b.dmp"], OUTPUT, config)
    merged = PanedProfile.from_bytes(OUTPUT.read_bytes())
    assert [pane.rows for pane in merged.panes.values()] == [1_440] * 3
    assert merged == PanedProfile.from_bytes(Path("whole.dmp").read_bytes())


@pytest.mark.parametrize(
    ("output", "message"), [("b.parquet", "not a profile"), ("no/out.dmp", "no folder"), (".", "not a file")]
)
def test_an_output_that_would_lose_data_or_cannot_be_written_is_refused(output, message):
    with pytest.raises(DriftmonError, match=message):
        profile(["a.parquet"], Path(output))
    assert pq.read_table("b.parquet") == TABLE[2_000:]


def test_a_full_disk_leaves_the_earlier_profile(monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    profile(["a.parquet"], OUTPUT)
    before = sorted(Path().iterdir()), OUTPUT.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(DriftmonError, match="No space left"):
        profile(["b.parquet"], OUTPUT)
    assert (sorted(Path().iterdir()), OUTPUT.read_bytes()) == before


def test_data_without_rows_saves_nothing():
    pq.write_table(TABLE[:0], "empty.parquet")
    with pytest.raises(DriftmonError, match="no rows"):
        profile(["empty.parquet"], OUTPUT)
    assert not OUTPUT.exists()


def test_data_is_read_as_a_saved_reference_has_it(tmp_path):
    pq.write_table(pa.table({"zip": ["10115", "90210"] * 50}), tmp_path / "a.parquet")
    (tmp_path / "b.csv").write_text("zip\n" + "10115\n90210\n" * 50)
    assert run_cli("profile", "a.parquet", "-o", "a.dmp", cwd=tmp_path).returncode == 0
    assert run_cli("compare", "a.dmp", "b.csv", cwd=tmp_path).returncode == 0
