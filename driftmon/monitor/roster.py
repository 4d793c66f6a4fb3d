"""Keeps the number of a monitor's columns within the limit, as when keys of JSON records hold ids."""

from collections import Counter
from collections.abc import Collection, Iterable, Set

from driftmon import limits
from driftmon.histograms.counts import EMPTY
from driftmon.histograms.histogram import Histogram
from driftmon.histograms.panes import PanedProfile
from driftmon.histograms.profile import Profile


class Roster:
    def __init__(self) -> None:
        self._names: set[str] = set()

    def reset(self, in_use: Iterable[str]) -> None:
        self._names = set(in_use)

    def admit(self, profile: Profile) -> Profile:
        """The profile itself or, with all its rows, without the new columns for which there is no room."""
        new = sorted(_names(profile) - self._names)
        room = max(limits.COLUMNS - len(self._names), 0)
        self._names.update(new[:room])
        return _without(profile, new[room:])


def column_names(counted: PanedProfile) -> set[str]:
    return {name for profile in (counted.undated, *counted.panes.values()) for name in _names(profile)}


def narrowed(counted: PanedProfile) -> PanedProfile:
    """All the rows, with no more columns than a request may have: those that hold the most values."""
    if len(names := column_names(counted)) <= limits.COLUMNS:
        return counted
    columns = counted.total().columns.items()
    values = Counter(
        {name: column.total - column.missing for name, column in columns if isinstance(column, Histogram)}
    )
    surplus = set(sorted(sorted(names), key=values.__getitem__, reverse=True)[limits.COLUMNS :])
    panes = {start: _without(pane, _names(pane) & surplus) for start, pane in counted.panes.items()}
    undated = _without(counted.undated, _names(counted.undated) & surplus)
    return PanedProfile.of(counted.settings, counted.grid, panes, undated)


def _names(profile: Profile) -> Set[str]:
    return profile.counts.layout.origins.keys()


def _without(profile: Profile, columns: Collection[str]) -> Profile:
    if not columns:
        return profile
    return profile.with_columns(Profile.of(profile.plan, EMPTY._replace(rows=profile.rows)), columns)
