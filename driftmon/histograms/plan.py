"""Counting settings in the form that profiles share, compare and store."""

from functools import lru_cache

from driftmon import limits
from driftmon.histograms.settings import CountingSettings, Rule, resolve_rule

_REMEMBERED_RULES = 4 * limits.COLUMNS
_REMEMBERED_PLANS = 64
_RECENT: dict[int, tuple[CountingSettings, "Plan"]] = {}
_DEFAULTS = CountingSettings.model_construct()


class Plan:
    def __init__(self, text: str) -> None:
        self.text = text
        self.settings = CountingSettings.model_validate_json(text)
        self._globs = {name: entry for name, entry in self.settings.columns.items() if set(name) & set("*?[")}
        self.named = [name for name in self.settings.columns if name not in self._globs]
        self.rule_for = lru_cache(_REMEMBERED_RULES)(self._find_rule)

    def _find_rule(self, column: str, parents: tuple[str, ...]) -> Rule:
        entries = self.settings.columns
        named = {name: entries[name] for name in (*parents, column) if name in entries}
        return resolve_rule(self._globs | named, column, parents)


@lru_cache(_REMEMBERED_PLANS)
def plan_from_text(text: str) -> Plan:
    return Plan(text)


def plan_for(settings: CountingSettings | None) -> Plan:
    """Remembered by identity, as settings are not hashable and the daemon asks at every commit."""
    settings = settings or _DEFAULTS
    if not (known := _RECENT.get(id(settings))):
        if len(_RECENT) >= _REMEMBERED_PLANS:
            _RECENT.clear()
        plan = plan_from_text(settings.counting().model_dump_json(exclude_unset=True))
        known = _RECENT[id(settings)] = (settings, plan)
    return known[1]
