"""The configuration file: every package's settings, and every error in them with its key and line."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from driftmon.document import Document, KeyPath, Problem
from driftmon.errors import ConfigError
from driftmon.export.labels import MonitorLabels
from driftmon.monitor.settings import FileReference, MonitorSettings, ReferenceSettings
from driftmon.readers.settings import InputSettings
from driftmon.settings import Location
from driftmon.sources.settings import HttpSettings, SourceSettings
from driftmon.web.settings import ServerSettings

_PLAIN_MESSAGES = {
    "missing": "is required",
    "union_tag_not_found": "needs a `type`",
    "tuple_type": "should be a list, such as [a, b]",
    "string_type": "should be a single value",
    **dict.fromkeys(
        ("dict_type", "mapping_type", "model_type", "model_attributes_type"),
        "should be keys with values, such as {key: value}",
    ),
}


class MonitorConfig(MonitorSettings, InputSettings):
    labels: MonitorLabels = Field(default_factory=dict)
    sources: tuple[SourceSettings, ...] = Field(default_factory=lambda: (HttpSettings(),))

    @property
    def zone(self) -> str:
        return self.timezone or (self.time_column and self.time_column.timezone) or "UTC"

    @property
    def on_event_time(self) -> bool:
        return self.time_column is not None

    @property
    def time_columns(self) -> tuple[str, ...]:
        return self.time_column.columns if self.time_column else ()

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w.-]{0,199}", name):
            raise ValueError("is part of a URL, so it may hold only letters, digits, `_`, `.` and `-`")
        return name

    @field_validator("sources")
    @classmethod
    def _check_sources(
        cls, sources: tuple[SourceSettings, ...], info: ValidationInfo
    ) -> tuple[SourceSettings, ...]:
        _require_distinct("source", [source.name for source in sources])
        if (
            info.context
            and info.context["to_run"]
            and (kafka := [each for each in sources if each.type == "kafka"])
        ):
            from driftmon.sources.opening import check_source

            for source in kafka:
                check_source(source)
        return sources

    @field_validator("reference")
    @classmethod
    def _find_reference(cls, reference: ReferenceSettings, info: ValidationInfo) -> ReferenceSettings:
        if isinstance(reference, FileReference) and info.context and info.context["to_run"]:
            from driftmon.readers.files import find_files, public_name  # Loads Arrow, so only here.

            if not find_files(reference.path):
                raise ValueError(f"its `path` matches no file: {public_name(reference.path)}")
        return reference


class Config(ServerSettings):
    state_dir: Location = Field(default="state", validate_default=True)
    monitors: tuple[MonitorConfig, ...]

    @field_validator("monitors")
    @classmethod
    def _check_monitors(cls, monitors: tuple[MonitorConfig, ...]) -> tuple[MonitorConfig, ...]:
        _require_distinct("monitor", [monitor.name for monitor in monitors])
        return monitors


def load_config(file: Path, *, to_run: bool = True) -> Config:
    """With `to_run`, also check what only the daemon needs: reference files and Kafka options."""
    document = Document(file)
    problems = document.problems
    context = {"folder": file.absolute().parent, "to_run": to_run}
    try:
        config = Config.model_validate(document.data, context=context)
    except ValidationError as error:
        # One problem a key: a value that fits no form of a setting fails once for each form.
        by_key = {problem.path: problem for problem in _explain(reversed(error.errors()), document)}
        by_key |= {problem.path: problem for problem in problems}
        problems = list(by_key.values())
    if problems:
        problems.sort(key=lambda problem: problem.line)
        raise ConfigError("\n".join(f"{file}:{line}: {_spell(path)}: {why}" for line, path, why in problems))
    return config


def choose_monitor(file: Path | None, name: str | None) -> MonitorConfig:
    """The monitor whose settings a one-off command uses."""
    if file is None:
        if name is not None:
            raise ConfigError("--monitor needs --config")
        return MonitorConfig(name="default")
    monitors = {monitor.name: monitor for monitor in load_config(file, to_run=False).monitors}
    if name is None and len(monitors) == 1:
        (name,) = monitors
    if name not in monitors:
        raise ConfigError(f"{file}: choose a monitor with --monitor: {', '.join(monitors)}")
    return monitors[name]


def _require_distinct(what: str, names: list[str]) -> None:
    if not names:
        raise ValueError(f"needs at least one {what}")
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise ValueError(f"the {what} {name!r} is listed twice")


def _explain(errors: Iterable[ErrorDetails], document: Document) -> Iterator[Problem]:
    for error in errors:
        path: KeyPath = ()
        for part in error["loc"]:
            # Pydantic's locations also name the form that it tried, which is no key of the file.
            if (*path, part) in document.lines:
                path = (*path, part)
        line = document.lines[path]
        last = error["loc"][-1:]
        if path[-1:] != last and (error["type"] == "missing" or error["loc"] == last):
            path += last
        yield Problem(line, path, _message(error))


def _message(error: ErrorDetails) -> str:
    if error["type"] == "extra_forbidden":
        known = _keys_under(Config, error["loc"][:-1])
        near = get_close_matches(str(error["loc"][-1]).lower(), known, n=1)
        return f"unknown key; did you mean `{near[0]}`?" if near else f"unknown key; use {', '.join(known)}"
    if error["type"] == "union_tag_invalid":
        return f"`type` is {error['ctx']['tag']!r}; it should be one of {error['ctx']['expected_tags']}"
    return _PLAIN_MESSAGES.get(
        error["type"], error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    )


def _keys_under(annotation: Any, location: KeyPath) -> list[str]:
    """The keys that are allowed at one of pydantic's error locations."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return list(
            dict.fromkeys(key for inner in get_args(annotation) for key in _keys_under(inner, location))
        )
    fields = {field.alias or name: field.annotation for name, field in annotation.model_fields.items()}
    for index, part in enumerate(location):
        if part in fields and (keys := _keys_under(fields[str(part)], location[index + 1 :])):
            return keys
    other_type = "type" in fields and location[-1:] != get_args(fields["type"])
    return [] if other_type else list(fields)


def _spell(path: KeyPath) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)[1:] or "the file"
