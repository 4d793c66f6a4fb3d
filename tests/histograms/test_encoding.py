import struct
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pytest

from driftmon.errors import InputError, LimitError
from driftmon.histograms.align import align_categories, align_joints, align_numbers
from driftmon.histograms.encoding import MAGIC, VERSION
from driftmon.histograms.grid import Grid
from driftmon.histograms.histogram import CategoryHistogram, NumberHistogram
from driftmon.histograms.panes import PanedProfile
from driftmon.histograms.profile import Profile
from driftmon.histograms.settings import CountingSettings
from driftmon.times import HOUR
from tests.histograms.samples import named_counts, profile_of

STORED = Path(__file__).with_name(f"version_{VERSION}.dmp")


def stored_rows(version):
    """What a fixture was saved from. No random numbers, as NumPy may change those between versions."""
    row = np.arange(5_000)
    counting = CountingSettings(
        columns={"note": {"kind": "text"}},
        segments=["late"],
        pairs=[["size", "colour"]],
        model={"prediction": "score", "label": "late"},
    )
    data = {
        "number": row,
        "size": (row - 2_000) / 7,
        "score": row % 9 / 8,
        "late": row >= 4_990,
        "colour": [("red", "a green with a rather long name", None)[each % 3] for each in row],
        "id": [f"id{each}" if each % 10 else "guest" for each in row],
        "note": [f"Row {each % 4} 東京" for each in row],
        "tags": [[1, 2][: each % 3] for each in row],
    }
    if version >= 2:
        data["shipped"] = pa.array(row, pa.timestamp("s"), mask=row % 4 == 0)
    counted = PanedProfile(counting, Grid(HOUR, "Europe/Rome"))
    counted.update(data, pa.array(row // 4_995 * HOUR, mask=row == 0))
    return counted


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_stored_file_still_opens_and_equals_a_new_count_of_its_rows(version):
    stored = PanedProfile.from_bytes(STORED.with_name(f"version_{version}.dmp").read_bytes())
    assert stored == stored_rows(version)
    assert named_counts(stored.total().columns["colour"]) == {
        "red": 1_667,
        "a green with a rather long name": 1_667,
    }


def test_a_full_column_takes_a_few_kilobytes():
    profile = profile_of({"x": np.random.default_rng(0).normal(size=1_000_000)})
    assert len(profile.to_bytes()) < 6_000
    assert profile.nbytes < 10_000


def opened(data):
    index_size, body_size = struct.unpack_from("<QQ", data, 12)
    body = pa.decompress(data[28:], body_size, "zstd", asbytes=True)
    return body[:index_size], body[index_size:]


def sealed(index, buffers, body_size=None, version=VERSION):
    """A file with a sound header and checksum, as docs/profiles.md lays it out."""
    body = index + bytes(buffers)
    rest = struct.pack("<QQ", len(index), body_size or len(body)) + pa.compress(body, "zstd", asbytes=True)
    return MAGIC + struct.pack("<HI", version, zlib.crc32(rest)) + rest


def test_a_file_cut_short_or_with_a_changed_byte_is_refused():
    data = profile_of({"x": [1.5, 2], "y": ["a", "b"]}).to_bytes()
    assert sealed(*opened(data)) == data
    for at in range(len(data)):
        for damaged in data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]:
            with pytest.raises(InputError):
                Profile.from_bytes(damaged)


def test_other_versions_and_false_sizes_are_refused():
    parts = opened(STORED.read_bytes())
    with pytest.raises(InputError, match=f"has format version {VERSION + 1}"):
        Profile.from_bytes(sealed(*parts, version=VERSION + 1))
    with pytest.raises(LimitError):
        Profile.from_bytes(sealed(*parts, body_size=1 << 40))
    for size in 10, 1 << 20:
        with pytest.raises(InputError, match="damaged"):
            Profile.from_bytes(sealed(*parts, body_size=size))


def use_fully(data, sound):
    """Whatever is accepted must merge, save again, and be read and aligned without fault."""
    profile = Profile.from_bytes(data)
    for each in profile, profile + profile, profile + sound:
        assert Profile.from_bytes(each.to_bytes()).rows == each.rows
        for column in each.columns.values():
            if isinstance(column, NumberHistogram):
                assert align_numbers(column, column).reference.sum() == column.total - column.missing
            elif isinstance(column, CategoryHistogram):
                align_categories(column, column).name(0)
        for joint in [*each.pairs.values(), *each.label_joints.values()]:
            assert align_joints(joint, joint)[0].sum() == joint.table.sum() > 0


def test_damaged_records_under_a_sound_checksum_are_refused_or_harmless():
    rng, sound = np.random.default_rng(0), Profile.from_bytes(STORED.read_bytes())
    index, buffers = opened(STORED.read_bytes())
    records = sum(len(orjson.loads(orjson.loads(index)[2][part[3]])[1]) for part in orjson.loads(index)[3])
    starts = np.frombuffer(buffers, "<i8", records + 1) + 8 * (records + 1)
    refused = 0
    for _ in range(300):
        damaged = bytearray(buffers)
        at = rng.choice([rng.integers(len(buffers)), rng.choice(starts) + rng.integers(-20, 20)])
        damaged[at % len(buffers)] = rng.choice([0, 1, 9, 64, 255, rng.integers(256)])
        try:
            use_fully(sealed(index, damaged), sound)
        except InputError:
            refused += 1
    assert refused > 150


def places(value):
    for key, child in enumerate(value) if isinstance(value, list) else value.items():
        yield value, key
        if isinstance(child, list | dict):
            yield from places(child)


def test_a_damaged_index_under_a_sound_checksum_is_refused_or_harmless():
    rng, sound = np.random.default_rng(0), Profile.from_bytes(STORED.read_bytes())
    index, buffers = opened(STORED.read_bytes())
    strange = [None, -1, 0, 1, 2, 5, 2**63, 1.5, "", "0", "-5", "9" * 30, "size", "../x", [], {}, True]
    for _ in range(300):
        parsed = orjson.loads(index)
        parsed[2] = [orjson.loads(layout) for layout in parsed[2]]
        options = list(places(parsed))
        container, key = options[rng.integers(len(options))]
        container[key] = strange[rng.integers(len(strange))]
        if isinstance(parsed[2], list):
            parsed[2] = [orjson.dumps(layout).decode() for layout in parsed[2]]
        with suppress(InputError):
            use_fully(sealed(orjson.dumps(parsed), buffers), sound)


def test_more_values_than_rows_are_refused():
    index, buffers = opened(profile_of({"x": [1, 2, 3]}).to_bytes())
    parsed = orjson.loads(index)
    parsed[3][0][2] = 2
    with pytest.raises(InputError, match="more values than rows"):
        Profile.from_bytes(sealed(orjson.dumps(parsed), buffers))
