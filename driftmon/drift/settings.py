"""Settings that decide how profiles are scored and when a score alerts."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from driftmon.histograms.settings import ColumnCounting, CountingSettings
from driftmon.settings import Duration, Settings, Span, rules_for

Effect = Annotated[float, Field(gt=0, le=1)]
Bits = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]

_CRITICAL_PER_WARNING = 4.5
SHARE_ROUNDING = 0.011
"""How far declared shares may be from adding up to 1: three thirds are often written 0.33."""


class ColumnAlertSettings(Settings):
    warning: Effect = 0.01
    critical: Effect = 0.045
    hold: Duration = Field(default=0, alias="for")
    kl: Bits | None = None
    entropy_change: Bits | None = None
    null_ratio: Share | None = None
    unseen_ratio: Share | None = None
    out_of_range_ratio: Share | None = None

    @model_validator(mode="after")
    def _require_order(self) -> Self:
        if {"warning", "critical"} <= self.model_fields_set and self.critical < self.warning:
            raise ValueError(f"critical ({self.critical}) must not be below warning ({self.warning})")
        return self

    @property
    def effects(self) -> tuple[float, float]:
        """The warning and critical effects. Where one was moved past the other, the other makes way."""
        if self.warning <= self.critical:
            return self.warning, self.critical
        if "warning" in self.model_fields_set:
            return self.warning, self.warning * _CRITICAL_PER_WARNING
        return self.critical / _CRITICAL_PER_WARNING, self.critical


class AlertSettings(ColumnAlertSettings):
    false_alarm_rate: Annotated[float, Field(gt=0, lt=1)] = 0.001
    loss: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 0.1
    """The rise in the model's loss that matters, as a share of the reference's loss."""
    relearn_after: Span | Literal["never"] | None = None
    stalled_after: Span | Literal["never"] | None = None
    volume: bool = True
    schema_change: bool = Field(default=True, alias="schema")


class ColumnSettings(ColumnCounting):
    expect: Mapping[str, Share] | None = None
    alert: ColumnAlertSettings | None = None

    @field_validator("expect", mode="before")
    @classmethod
    def _name_booleans(cls, shares: Any) -> Any:
        if not isinstance(shares, Mapping):
            return shares
        return {str(key).lower() if isinstance(key, bool) else key: share for key, share in shares.items()}

    @model_validator(mode="after")
    def _require_shares(self) -> Self:
        if self.expect is None:
            return self
        if not self.expect:
            raise ValueError("expect needs a share for at least one value, such as {control: 0.5}")
        if (total := sum(self.expect.values())) > 1 + SHARE_ROUNDING:
            raise ValueError(f"the shares under expect add up to {total:g}, which is more than 1")
        if self.kind == "text":
            raise ValueError("expect declares the shares of whole values, so it cannot go with kind: text")
        return self


class ScoringSettings(CountingSettings):
    columns: Mapping[str, ColumnSettings] = {}
    alert: AlertSettings = Field(default_factory=AlertSettings)

    @property
    def time_columns(self) -> tuple[str, ...]:
        """Those that give each row its time. The configuration knows them, and overrides this."""
        return ()

    def may_skip(self, column: str) -> bool:
        """Whether its numbers may be taken for timestamps or a row counter."""
        return not (column in self.columns or self.rule_for(column).kind)

    def alert_for(self, column: str) -> ColumnAlertSettings:
        """The monitor's alert settings, overridden by the keys that are set for the column."""
        overrides = {
            key: getattr(rule.alert, key)
            for rule in rules_for(column, self.columns)
            if rule.alert
            for key in rule.alert.model_fields_set
        }
        return self.alert.model_copy(update=overrides) if overrides else self.alert

    def expect_for(self, column: str) -> Mapping[str, float] | None:
        """The shares declared for the column's values."""
        declared = [rule.expect for rule in rules_for(column, self.columns) if rule.expect]
        return declared[-1] if declared else None
