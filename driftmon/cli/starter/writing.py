"""The configuration as commented YAML. Names from the data are always quoted, and never go in a comment."""

import glob
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import yaml

from driftmon.cli.starter.advice import Advice, advise, find_stand_ins
from driftmon.cli.starter.pairs import dependent_pairs
from driftmon.cli.starter.sample import Column
from driftmon.cli.starter.survey import Survey
from driftmon.cli.starter.timing import choose_window
from driftmon.monitor.windows import WARM_UP_WINDOWS
from driftmon.readers.files import public_name
from driftmon.readers.selection import without_null_values
from driftmon.times import DAY, format_duration

_TREATMENTS = {"ignore": "{ignore: true}", "category": "{kind: category}", "text": "{kind: text}"}
_BARE = re.compile(r"(?!(?i:null|true|false|yes|no|on|off|y|n)\Z)[A-Za-z_][A-Za-z0-9_]{0,99}")


def write_config(survey: Survey, locations: Sequence[str], name: str | None) -> str:
    stand_ins = find_stand_ins(survey.columns)
    columns = [Column(one.name, without_null_values(one.values, tuple(stand_ins))) for one in survey.columns]
    columns = [column for column in columns if len(column.present)]
    # Unlisted, a timestamp is watched for missing values alone, which `ignore` would hide.
    scored = [column for column in columns if not column.is_timestamp]
    advice = {column.name: found for column in scored if (found := advise(column, survey.times))}
    related = [one for one in scored if one.name not in advice or advice[one.name].treatment == "category"]
    body = [
        "# Rows arrive by HTTP unless `sources` lists files or Kafka too.",
        *_reading(survey, stand_ins),
        *_time(survey, locations),
        *_columns(advice, [column.name for column in columns]),
        *_pairs(related),
    ]
    head = [
        f"# A starting point, drawn from {survey.rows:,} rows. Columns that are not listed are watched too.",
        "monitors:",
        f"  - name: {_text(name or _monitor_name(locations[0]))}",
    ]
    return "\n".join([*head, *(f"    {line}" for line in body), ""])


def _reading(survey: Survey, stand_ins: dict[str, str]) -> Iterator[str]:
    given = survey.settings.read.model_dump(exclude_defaults=True)
    null_values = dict.fromkeys(given.pop("null_values", ()), "as given") | stand_ins
    if given or null_values:
        yield "read:"
    for key, value in given.items():
        if key == "names" and survey.has_made_up_names:
            yield "  # The data has no header. For real names, run init again with --names."
        yield f"  {key}: {_value(value)}"
    if null_values:
        yield "  null_values:"
    for value, why in null_values.items():
        yield f"    - {_text(value)}  # {why}"
    if survey.settings.where:
        yield f"where: {_value(survey.settings.where)}"


def _time(survey: Survey, locations: Sequence[str]) -> Iterator[str]:
    time_column = survey.settings.time_column
    if time_column is None or survey.times is None:
        yield "# No column tells the time, so rows are placed by their arrival."
        yield "window: 1h  # make it long enough to hold a few hundred rows"
        path = locations[0]
        if len(locations) == 1 and path == public_name(path) and ("://" in path or _is_stored(path)):
            path = path if "://" in path else str(Path(path).absolute())
            yield f"reference: {{type: file, path: {_text(path)}}}  # windows are compared with this data"
        return
    keys = time_column.model_dump(exclude_defaults=True)
    is_short = keys.keys() == {"columns"} and len(time_column.columns) == 1
    yield "# When each row happened. Times with no zone are in UTC unless the long form sets `timezone`."
    yield f"time_column: {_value(time_column.columns[0] if is_short else keys)}"
    window = choose_window(survey.times, survey.rows)
    yield f"window: {format_duration(window.length)}  # holds about {window.rows:,} rows"
    if window.length > DAY:
        yield "every: 1d  # the window slides, so a change shows within a day"
    warm_up = format_duration(WARM_UP_WINDOWS * window.length)
    yield f"# Drift alerts need {WARM_UP_WINDOWS} windows of data ({warm_up}), so send the history first."
    if window.spanned < WARM_UP_WINDOWS:
        yield f"# This data spans only {window.spanned} of them: send more, shorten `window`, or wait."


def _is_stored(path: str) -> bool:
    return Path(path).is_file() or Path(path).is_dir() or glob.escape(path) != path


def _columns(advice: dict[str, Advice], names: list[str]) -> Iterator[str]:
    if advice:
        yield "columns:"
    for name, (treatment, why) in advice.items():
        catches_others = glob.escape(name) != name and any(
            other != name and fnmatchcase(other, name) for other in names
        )
        key = _text(glob.escape(name) if catches_others else name, is_key=True)
        yield f"  {key}: {_TREATMENTS[treatment]}  # {why}"


def _pairs(columns: list[Column]) -> Iterator[str]:
    pairs = dependent_pairs(columns)
    if pairs:
        yield "pairs:  # the most dependent columns: a broken relation shows in neither one alone"
    for pair in pairs:
        yield f"  - {_value(pair.columns)}  # they share {pair.bits:.1f} bits"


def _monitor_name(location: str) -> str:
    parts = reversed(public_name(location).split("/"))
    stems = (re.sub(r"[^A-Za-z0-9]+", "_", part.partition(".")[0]).strip("_").lower() for part in parts)
    return next(filter(None, stems), "data")[:50]


def _value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{_joined(f'{_text(key, is_key=True)}: {_value(inner)}' for key, inner in value.items())}}}"
    if isinstance(value, tuple | list):
        return f"[{_joined(map(_value, value))}]"
    if isinstance(value, bool) or value is None:
        return "null" if value is None else str(value).lower()
    return _text(str(value))


def _joined(items: Iterable[str]) -> str:
    return ", ".join(items)


def _text(text: str, is_key: bool = False) -> str:
    if _BARE.fullmatch(text):
        return text
    # In values, `${NAME}` would read the environment.
    escaped = text if is_key else re.sub(r"\$(?=\{[A-Za-z_]\w*\})", "$$", text)
    return yaml.safe_dump(escaped, default_style='"', allow_unicode=text.isprintable(), width=1 << 30).strip()
