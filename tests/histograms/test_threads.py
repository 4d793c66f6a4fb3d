from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from driftmon import Profile
from driftmon.histograms import threads


def counted_and_merged():
    rng = np.random.default_rng(0)
    table = pa.table({f"c{number}": rng.normal(size=3_000) for number in range(300)})
    parts = [Profile() for _ in range(8)]
    for part in parts:
        part.update(table)
    return Profile.merge(parts)


def test_a_spared_core_is_used_neither_to_count_nor_to_merge(monkeypatch):
    pool, calls = threads._pool, []
    monkeypatch.setattr(threads, "_all_cores", lambda: 2)
    monkeypatch.setattr(threads, "_pool", lambda: calls.append(1) or pool())
    with threads.sparing(1), ThreadPoolExecutor(1) as other:
        sparingly = counted_and_merged()
        assert other.submit(threads.cores).result() == 2
    assert not calls
    assert counted_and_merged() == sparingly
    assert calls
