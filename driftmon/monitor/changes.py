"""What differs between the settings that a monitor's state was made under and the ones that it has now."""

from typing import Any

from driftmon.drift.check import Subject
from driftmon.histograms.settings import CountingSettings
from driftmon.monitor.references import FixedReference
from driftmon.monitor.settings import FirstReference, MonitorSettings
from driftmon.monitor.storage import Record, Storage


def describe_reference(settings: MonitorSettings, file: FixedReference | None) -> dict[str, str]:
    kind: dict[str, str] = {"type": settings.reference.type}
    return {**kind, "path": file.path, "digest": file.digest} if file else kind


class Changes:
    def __init__(self, settings: MonitorSettings, storage: Storage, file: FixedReference | None) -> None:
        record = Record(storage, "settings")
        counting = settings.counting().model_dump(mode="json", exclude_unset=True)
        span = settings.reference.span if isinstance(settings.reference, FirstReference) else None
        new: dict[str, Any] = {
            "grid": [settings.pane, settings.zone],
            "window": [settings.window, settings.zone, settings.on_event_time],
            "reference": [settings.reference.type, span, file and file.digest],
            "columns": counting.pop("columns"),
            "groups": counting,
            "watches_skipped": True,
        }
        old = new | (record.value or {})
        self.is_new = record.value is None
        self.skipped_were_unwatched = "watches_skipped" not in (record.value or new)
        self.grid, self.window, self.reference, self.groups = (
            old[key] != new[key] for key in ("grid", "window", "reference", "groups")
        )
        self.old_columns: dict[str, Any] | None = old["columns"] if old["columns"] != new["columns"] else None
        record.save(new)


class Recount:
    """Finds the columns that are now counted otherwise. A glob names them only once their rows are seen."""

    def __init__(self, settings: MonitorSettings, storage: Storage) -> None:
        self._settings = settings
        self._record = Record(storage, "recount")

    def begin(self, old_columns: dict[str, Any], since: int) -> None:
        self._record.save({"columns": old_columns, "since": since, "found": []})

    @property
    def since(self) -> int | None:
        """From when on all rows are counted the new way, until a whole window of them has been judged."""
        return self._record.value["since"] if self._record.value else None

    def find(self, columns: set[str], window_start: int) -> list[str]:
        stored = self._record.value
        old = CountingSettings(columns=stored["columns"])
        fresh = columns.difference(stored["found"])
        found = sorted(column for column in fresh if old.rule_for(column) != self._settings.rule_for(column))
        done = window_start >= stored["since"]
        self._record.save(None if done else {**stored, "found": stored["found"] + found})
        return found


def is_checked(subject: Subject, settings: MonitorSettings) -> bool:
    """Whether the settings still ask for a check on this subject."""
    if any(settings.rule_for(column).ignore for column in (subject.column, subject.paired_with) if column):
        return False
    if subject.segment_by and subject.segment_by not in settings.segments:
        return False
    match subject.measure:
        case "js":
            return True
        case "relation":
            return (subject.column, subject.paired_with) in settings.pairs
        case "loss":
            return settings.model is not None
        case "schema":
            return settings.alert.schema_change
    return getattr(settings.alert_for(subject.column), subject.measure) is not None
