"""Usual ranges for state from before the missing values of times and counters were watched.

A moving reference warms such a column up. So would a fixed one, but mostly it can tell at once.
"""

from driftmon.drift.check import Subject
from driftmon.monitor.judge import Judge
from driftmon.monitor.settings import FileReference, FirstReference, MonitorSettings


def learn_missing_shares(judge: Judge, settings: MonitorSettings) -> None:
    ranges = judge.ranges
    columns = {column for column in judge.known_columns() if Subject("js", column) not in ranges.usual}
    if isinstance(settings.reference, FileReference):
        judge.reset_ranges(columns)
    elif isinstance(settings.reference, FirstReference):
        # Its windows may be gone, but their signs of missing values are the JS of the same two bins.
        signs = ranges.select(lambda subject: subject.measure == "missing" and subject.column in columns)
        ranges.replace(lambda _: False, {Subject("js", sign.column): found for sign, found in signs.items()})
