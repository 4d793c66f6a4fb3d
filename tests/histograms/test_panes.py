import numpy as np
import pyarrow as pa
import pytest

from driftmon.errors import InputError, MismatchError
from driftmon.histograms.grid import Grid
from driftmon.histograms.panes import PanedProfile
from driftmon.histograms.profile import Profile
from driftmon.times import DAY, HOUR, MINUTE
from tests.histograms.samples import EVERYTHING, orders, profile_of


def paned(data, times, every=HOUR, counting=None):
    counted = PanedProfile(counting, Grid(every))
    counted.update(data, pa.array(times) if isinstance(times, list | np.ndarray) else times)
    return counted


def test_each_pane_is_the_profile_of_its_rows():
    table, rng = orders(1_500), np.random.default_rng(0)
    times, undated = rng.integers(-HOUR, 2 * HOUR, 1_500), rng.random(1_500) < 0.1
    column = pa.array(times, mask=undated)
    counted, pieces = paned(table, column, counting=EVERYTHING), PanedProfile(EVERYTHING, Grid(HOUR))
    for start in range(0, 1_500, 100):
        pieces.update(table[start : start + 100], column[start : start + 100])
    assert list(counted.panes) == [-HOUR, 0, HOUR]
    for start, pane in counted.panes.items():
        assert pane == profile_of(table.filter(~undated & (times // HOUR * HOUR == start)), EVERYTHING)
    assert counted.undated == profile_of(table.filter(undated), EVERYTHING)
    assert PanedProfile.from_bytes(pieces.to_bytes()) == counted
    assert Profile.from_bytes(counted.to_bytes()) == counted.total() == profile_of(table, EVERYTHING)


def test_thousands_of_unsorted_panes_over_several_batches():
    minutes = np.random.default_rng(0).integers(0, 3_000, 200_000)
    counted = paned(
        pa.Table.from_batches(pa.table({"x": minutes}).to_batches(45_000)), minutes * MINUTE, MINUTE
    )
    found = [
        (pane.columns["x"].minimum, pane.columns["x"].maximum, pane.rows) for pane in counted.panes.values()
    ]
    assert found == [(minute, minute, rows) for minute, rows in enumerate(np.bincount(minutes))]


def test_one_instant_or_none_for_all_rows():
    counted = paned({"x": [1, 2]}, HOUR + 5)
    counted.update({"x": [3]})
    assert (counted.panes, counted.undated) == ({HOUR: profile_of({"x": [1, 2]})}, profile_of({"x": [3]}))
    assert counted.without_times() == PanedProfile.from_bytes(profile_of({"x": [1, 2, 3]}).to_bytes())


@pytest.mark.parametrize("times", [[0], [0, 1], [0, HOUR], [0, 0, 0, 0], [0, HOUR, 0, 0]])
def test_times_that_do_not_match_the_rows_count_nothing(times):
    counted = PanedProfile(grid=Grid(HOUR))
    with pytest.raises(InputError, match="not as many rows"):
        counted.update({"x": [1, 2, 3]}, pa.array(times))
    assert counted.rows == 0


def test_panes_move_only_to_a_grid_that_holds_them_whole():
    data, times = {"x": [1, 2, 3]}, [0, 5 * HOUR, DAY]
    assert paned(data, times).regridded(Grid(DAY)) == paned(data, times, DAY)
    with pytest.raises(MismatchError, match="1h"):
        paned(data, times).regridded(Grid(MINUTE))


def test_merging_needs_one_grid_for_dated_rows():
    undated = PanedProfile()
    undated.update({"x": [3]})
    merged = PanedProfile.merge([undated, paned({"x": [1]}, 0), paned({"x": [2]}, 1)])
    assert merged == paned({"x": [1, 2, 3]}, [0, 1, None])
    with pytest.raises(MismatchError):
        merged + paned({"x": [1]}, 0, DAY)
