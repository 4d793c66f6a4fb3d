"""Reading bytes as a file, and getting plain lists back."""

from datetime import UTC, datetime

from driftmon.histograms.settings import CountingSettings
from driftmon.readers.files import find_files
from driftmon.readers.reader import Reader
from driftmon.readers.settings import InputSettings
from driftmon.times import from_datetime


def reader(memory=None, **settings):
    counting = {key: settings.pop(key) for key in CountingSettings.model_fields if key in settings}
    return Reader(InputSettings(**settings), CountingSettings(**counting), memory)


def values(rows):
    """By column; None where a batch lacks the column."""
    rows = list(rows)
    names = dict.fromkeys(name for batch, _ in rows for name in batch.schema.names)
    return {
        name: [
            value
            for batch, _ in rows
            for value in (batch[name].to_pylist() if name in batch.schema.names else [None] * len(batch))
        ]
        for name in names
    }


def times(rows):
    return [instant for _, instants in rows for instant in instants.to_pylist()]


def read_location(location, using=None, **settings):
    using, files = using or reader(**settings), find_files(str(location))
    return [rows for _, rows in using.read_files(files)]


def instant(text):
    moment = datetime.fromisoformat(text)
    return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
