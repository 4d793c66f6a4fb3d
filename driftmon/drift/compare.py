"""Compares two tables or profiles from Python."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from driftmon.drift.report import Report
from driftmon.drift.score import score
from driftmon.drift.settings import ScoringSettings
from driftmon.errors import ConfigError, MismatchError
from driftmon.histograms.profile import Profile


def compare(
    reference: Any, current: Any, settings: ScoringSettings | Mapping[str, Any] | None = None
) -> Report:
    """Score `current` against `reference`. Each is a `Profile`, or anything that `Profile.update` takes.

    `settings` has a monitor's keys `columns`, `segments`, `pairs`, `model` and `alert`. Without it, the
    settings under which a given profile was counted apply.
    """
    if settings is None:
        counted = [side.settings for side in (reference, current) if isinstance(side, Profile)]
        settings = counted[0].counting().model_dump(exclude_unset=True) if counted else {}
    if not isinstance(settings, ScoringSettings):
        settings = _validated(settings)
    return score(_as_profile(reference, settings), _as_profile(current, settings), settings)


def _validated(settings: Mapping[str, Any]) -> ScoringSettings:
    try:
        return ScoringSettings.model_validate(settings)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()]
        raise ConfigError("; ".join(faults)) from None


def _as_profile(side: Any, settings: ScoringSettings) -> Profile:
    if not isinstance(side, Profile):
        profile = Profile(settings)
        profile.update(side)
        return profile
    if reasons := side.mismatches(settings):
        raise MismatchError(f"a profile was counted under other settings: {'; '.join(reasons)}")
    return side
