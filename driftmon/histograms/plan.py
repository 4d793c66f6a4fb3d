"""Counting settings in the form that profiles share, compare and store."""

from functools import lru_cache

from driftmon import limits
from driftmon.histograms.settings import CountingSettings, Rule, resolve_rule

_REMEMBERED_RULES = 4 * limits.COLUMNS
_DEFAULTS = CountingSettings.model_construct()


class Plan:
    def __init__(self, text: str) -> None:
        self.text = text
        self.settings = CountingSettings.model_validate_json(text)
        self._globs = {name: entry for name, entry in self.settings.columns.items() if set(name) & set("*?[")}
        self.rule_for = lru_cache(_REMEMBERED_RULES)(self._find_rule)

    def _find_rule(self, column: str, parents: tuple[str, ...]) -> Rule:
        entries = self.settings.columns
        named = {name: entries[name] for name in (*parents, column) if name in entries}
        return resolve_rule(self._globs | named, column, parents)


@lru_cache(64)
def plan_from_text(text: str) -> Plan:
    return Plan(text)


def plan_for(settings: CountingSettings | None) -> Plan:
    return plan_from_text((settings or _DEFAULTS).counting().model_dump_json(exclude_unset=True))
