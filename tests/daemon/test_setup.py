from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq

from driftmon.config import MonitorConfig
from driftmon.daemon.setup import Setup, reference_stamp
from driftmon.readers import files
from driftmon.store.database import Store


def test_a_reference_is_listed_once_so_its_stamp_is_of_the_files_that_were_read(tmp_path, monkeypatch):
    pq.write_table(pa.table({"n": [1, 2]}), path := tmp_path / "reference.parquet")
    config = MonitorConfig(name="m", reference={"type": "file", "path": str(path)})
    listed, find = [], files._find_local
    monkeypatch.setattr(files, "_find_local", lambda location: listed.append(location) or find(location))
    with closing(Store(tmp_path / "state")) as store:
        setup = Setup.load(config, store.storage("m"))
    assert listed == [str(path)]
    assert (setup.reference.counted.rows, setup.stamp) == (2, reference_stamp(config))
