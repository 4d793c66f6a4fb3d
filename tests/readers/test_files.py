import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from driftmon.errors import InputError
from driftmon.readers.files import find_files
from tests.readers.reading import instant, read_location, times, values
from tests.support.s3 import store  # noqa: F401

NAMES = ["a.csv", "b.json", "x/c.csv", "x/y/d.csv", "_SUCCESS", ".hidden.csv", "_temporary/e.csv", "x/.f.crc"]
GLOBS = {
    "": NAMES[:4],
    "*.csv": ["a.csv"],
    "**/*.csv": ["a.csv", "x/c.csv", "x/y/d.csv"],
    "?/*.csv": ["x/c.csv"],
    "[x]": ["x/c.csv", "x/y/d.csv"],
    "_temporary": ["_temporary/e.csv"],
    "a.csv": ["a.csv"],
    "missing": [],
    "missing/*.csv": [],
}
PARTITIONED = pa.table(
    {"day": ["2024-03-01", "2024-03-02"], "region": ["a/b", None], "hour": [9, 10], "n": [1, 2]}
)


@pytest.mark.parametrize("pattern", GLOBS)
def test_folders_and_globs(tmp_path, pattern):
    root = tmp_path / "files [copy]"
    for name in NAMES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / "x" / "up").symlink_to(root)
    (root / "loop").symlink_to(root / "loop")
    found = [os.path.relpath(file.path, root) for file in find_files(f"{root}/{pattern}")]
    assert found == GLOBS[pattern]


def test_partition_keys_become_columns(tmp_path):
    pq.write_to_dataset(PARTITIONED, tmp_path, ["day", "region", "hour"])
    found = values(read_location(tmp_path))
    assert (found["region"], found["hour"], found["n"]) == (["a/b", None], [9, 10], [1, 2])
    rows = read_location(tmp_path, time_column=["day", "hour"], where={"region": "a/b"})
    assert times(rows) == [instant("2024-03-01 09:00")]


def test_a_key_in_the_location_itself_is_a_column_only_if_it_is_configured(tmp_path):
    pq.write_to_dataset(PARTITIONED, tmp_path, ["day"])
    assert "day" not in values(read_location(tmp_path / "day=2024-03-01"))
    assert times(read_location(tmp_path / "day=2024-03-01", time_column="day")) == [instant("2024-03-01")]


def test_standard_input_is_searched_for_a_telling_date():
    script = "from tests.readers.reading import *; print(times(read_location('-', time_column='t'))[0])"
    content = b"t,n\n" + b"03/04/2024,1\n" * 400_000 + b"13/04/2024,1\n"
    result = subprocess.run([sys.executable, "-c", script], input=content, capture_output=True, check=True)
    assert int(result.stdout) == instant("2024-04-03")


def test_an_object_store_lists_as_a_folder_does(store):  # noqa: F811
    files, uri = store
    for name in NAMES:
        files.open_output_stream(f"bucket/listed/{name}").close()
    for pattern, expected in GLOBS.items():
        found = [file.name for file in find_files(uri(f"listed/{pattern}"))]
        assert found == [f"s3://bucket/listed/{name}" for name in expected], pattern


def test_an_object_store_is_read(store):  # noqa: F811
    files, uri = store
    pq.write_to_dataset(PARTITIONED, "bucket/table", ["hour"], filesystem=files)
    with files.open_output_stream("bucket/rows.csv.gz") as stream:
        stream.write(b"n;x\n1,5;a\n")
    assert values(read_location(uri("table")))["hour"] == [10, 9]
    assert values(read_location(uri("rows.csv.gz"))) == {"n": [1.5], "x": ["a"]}


def test_errors_hold_no_credentials(store):  # noqa: F811
    files, uri = store
    with files.open_output_stream("bucket/bad.parquet") as stream:
        stream.write(b"PAR1")
    for location in (uri("bad.parquet"), uri("x") + "&nonsense=1", uri("x").replace("s3:", "nonsense:")):
        with pytest.raises(InputError) as raised:
            read_location(location)
        assert "hunter2" not in str(raised.value)
