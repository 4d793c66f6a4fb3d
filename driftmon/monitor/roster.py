"""Keeps the number of a monitor's columns within the limit, as when keys of JSON records hold ids."""

from collections.abc import Iterable

from driftmon import limits
from driftmon.histograms.counts import EMPTY
from driftmon.histograms.profile import Profile


class Roster:
    def __init__(self) -> None:
        self._names: set[str] = set()

    def reset(self, in_use: Iterable[str]) -> None:
        self._names = set(in_use)

    def admit(self, profile: Profile) -> Profile:
        """The profile itself or, with all its rows, without the new columns for which there is no room."""
        new = sorted(profile.counts.layout.origins.keys() - self._names)
        room = max(limits.COLUMNS - len(self._names), 0)
        self._names.update(new[:room])
        if len(new) <= room:
            return profile
        return profile.with_columns(Profile.of(profile.plan, EMPTY._replace(rows=profile.rows)), new[room:])
