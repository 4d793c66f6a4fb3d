"""The columns whose reference is still a window or two, from the monitor's start or from their own."""

from collections.abc import Collection

from driftmon.histograms.profile import Profile
from driftmon.monitor.ranges import FEWEST_WINDOWS
from driftmon.monitor.storage import Record, Storage


class Newcomers:
    def __init__(self, storage: Storage) -> None:
        self._record = Record(storage, "newcomers")

    @property
    def _windows_left(self) -> dict[str, int]:
        return self._record.value or {}

    def __contains__(self, column: str) -> bool:
        return column in self._windows_left

    def notice(self, reference: Profile, current: Profile) -> None:
        """Take in the columns that hold numbers for the first time, and forget those that are gone."""
        before, now = reference.kinds(), current.kinds()
        staying = {name: left for name, left in self._windows_left.items() if name in before or name in now}
        new = (name for name, kind in now.items() if kind == "number" and before.get(name) != kind)
        self._record.save(staying | dict.fromkeys(new, FEWEST_WINDOWS) or None)

    def age(self, present: Collection[str]) -> None:
        """Count one more window for the columns that had values in it."""
        aged = {name: left - (name in present) for name, left in self._windows_left.items()}
        self._record.save({name: left for name, left in aged.items() if left} or None)
