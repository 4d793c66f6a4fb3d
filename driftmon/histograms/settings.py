"""Settings that decide how rows are counted."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from pydantic import field_validator

from driftmon.settings import Settings, rules_for

Kind = Literal["number", "category", "text"]


class Rule(NamedTuple):
    """How one column is counted, once every entry that applies to it is taken together."""

    kind: Kind | None = None
    ignore: bool = False


class ColumnCounting(Settings):
    kind: Kind | None = None
    ignore: bool = False


class ModelSettings(Settings):
    prediction: str | dict[str, str]
    """The column with the positive class's probability, or a column for each class."""
    label: str
    positive: str | None = None
    """The label of the positive class, where that is not 1, true or yes."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that the loss is computed from."""
        predictions = [self.prediction] if isinstance(self.prediction, str) else self.prediction.values()
        return (self.label, *predictions)

    @field_validator("prediction")
    @classmethod
    def _require_classes(cls, prediction: str | dict[str, str]) -> str | dict[str, str]:
        if isinstance(prediction, dict) and len(prediction) < 2:
            raise ValueError("name one column, or a column for each of two or more classes")
        return prediction


class CountingSettings(Settings):
    columns: Mapping[str, ColumnCounting] = {}
    segments: tuple[str, ...] = ()
    pairs: tuple[tuple[str, str], ...] = ()
    model: ModelSettings | None = None

    @field_validator("segments")
    @classmethod
    def _drop_repeats(cls, segments: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(segments))

    @field_validator("pairs")
    @classmethod
    def _require_two_columns(cls, pairs: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
        for first, second in pairs:
            if first == second:
                raise ValueError(f"a pair needs two different columns, not {first!r} twice")
        return tuple(dict.fromkeys(pairs))

    def counting(self) -> "CountingSettings":
        """These settings without the keys that subclasses add."""
        keys = set(ColumnCounting.model_fields)
        columns = {
            pattern: ColumnCounting.model_construct(**{key: getattr(entry, key) for key in given})
            for pattern, entry in self.columns.items()
            if (given := keys & entry.model_fields_set)
        }
        return CountingSettings.model_construct(
            columns=columns, segments=self.segments, pairs=self.pairs, model=self.model
        )

    @property
    def related(self) -> tuple[str, ...]:
        """The columns that segments, pairs and the model name."""
        paired = (name for pair in self.pairs for name in pair)
        return (*self.segments, *paired, *(self.model.inputs if self.model else ()))

    def rule_for(self, column: str) -> Rule:
        return resolve_rule(self.columns, column)

    def kind_of(self, column: str) -> Kind | None:
        return self.rule_for(column).kind


def resolve_rule(entries: Mapping[str, ColumnCounting], column: str, parents: tuple[str, ...] = ()) -> Rule:
    """A struct's fields and a list's contents are ignored with it; a list's elements also take its kind."""
    kind, ignore = None, False
    for name in (*parents, column):
        for entry in rules_for(name, entries):
            if "ignore" in entry.model_fields_set:
                ignore = entry.ignore
            if "kind" in entry.model_fields_set and not column[len(name) :].replace("[]", ""):
                kind = entry.kind
    return Rule(None, True) if ignore else Rule(kind, False)
