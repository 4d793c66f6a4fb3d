"""A source with the real reader, and a sink that keeps the `id` of each row."""

import json

from driftmon.errors import InputError, StoreError
from driftmon.histograms.settings import CountingSettings
from driftmon.readers.reader import Reader
from driftmon.readers.settings import InputSettings
from driftmon.sources.opening import open_source


class Recorder:
    def __init__(self):
        self.rows, self.stored, self.rejected = [], {}, []
        self.backlog, self.lag, self.backlogs = [], 0, []
        self.commits = 0
        self.is_full = False
        self.uncountable = set()
        self.after_batch = lambda: None

    @property
    def ids(self):
        return sorted(row["id"] for row in self.rows)

    def positions(self):
        return dict(self.stored)

    def deliver(self, rows, positions):
        taken = []
        for _, (batch, _) in rows:
            taken += batch.to_pylist()
            self.after_batch()
        if any(row.get("id") in self.uncountable for row in taken):
            raise InputError("these rows cannot be counted")
        if self.is_full:
            raise StoreError("the disk is full")
        self.rows += taken
        self.stored = {
            key: value for key, value in (self.stored | dict(positions)).items() if value is not None
        }
        self.commits += 1

    def reject(self, reason, message):
        self.rejected.append((reason, message))

    def report(self, backlog, lag):
        self.backlog, self.lag = list(backlog), lag
        self.backlogs.append(self.backlog)


def open_with(settings, sink, **reading):
    return open_source(settings, Reader(InputSettings(**reading), CountingSettings()), sink, "orders")


def json_line(number):
    return json.dumps({"id": number, "note": f"row {number}"}).encode() + b"\n"
