"""The few kinds of panel and variable that the dashboards are made of."""

import warnings
from collections.abc import Mapping, Sequence
from itertools import count
from string import ascii_uppercase

# The SDK prefers a newer format, but the classic one is what every supported Grafana provisions from files.
with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    from grafana_foundation_sdk.builders import (
        bargauge,
        common,
        dashboard,
        prometheus,
        stat,
        statetimeline,
        table,
        timeseries,
    )
    from grafana_foundation_sdk.models import common as styles
    from grafana_foundation_sdk.models import dashboard as model
    from grafana_foundation_sdk.models.prometheus import PromQueryFormat

Dashboard = model.Dashboard
Panel = bargauge.Panel | stat.Panel | statetimeline.Panel | table.Panel | timeseries.Panel
Queries = Mapping[str, str]
"""PromQL by legend or heading."""

_SOURCE = styles.DataSourceRef(type_val="prometheus", uid="${datasource}")
_SEVERITIES = [("OK", "green"), ("Warning", "orange"), ("Critical", "red")]
_HEALTH = [("Failing", "red"), ("OK", "green")]


def _states(states: Sequence[tuple[str, str]]) -> list[model.ValueMapping]:
    results = {
        str(value): model.ValueMappingResult(text=text, color=colour, index=value)
        for value, (text, colour) in enumerate(states)
    }
    return [model.ValueMap(options=results)]


SEVERITY = _states(_SEVERITIES)
HEALTH = _states(_HEALTH)


def _property(name: str, value: object) -> model.DynamicConfigValue:
    return model.DynamicConfigValue(id_val=name, value=value)


def _steps(colour: str, *later: tuple[float, str]) -> dashboard.ThresholdsConfig:
    steps = [model.Threshold(value, colour) for value, colour in [(None, colour), *later]]
    return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)


def _targets(queries: Queries) -> list[prometheus.Dataquery]:
    return [
        prometheus.Dataquery().ref_id(letter).datasource(_SOURCE).expr(query).legend_format(legend)
        for letter, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False)
    ]


def _latest() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def column_link(fields: str) -> dashboard.DashboardLink:
    """A link to the column's dashboard. `fields` is the Grafana variable that holds a point's labels."""
    names = "&".join(f"var-{name}=${{{fields}.{name}:percentencode}}" for name in ("monitor", "column"))
    url = f"/d/driftmon-column?${{__url_time_range}}&${{datasource:queryparam}}&{names}"
    return dashboard.DashboardLink("Open this column").url(url)


def figure(title: str, query: str, unit: str = "short", *, bad_from: float | None = None) -> stat.Panel:
    steps = _steps("text") if bad_from is None else _steps("green", (bad_from, "red"))
    return (
        stat.Panel()
        .title(title)
        .targets([target.instant() for target in _targets({title: query})])
        .unit(unit)
        .no_value("-")
        .thresholds(steps)
        .reduce_options(_latest())
        .graph_mode(styles.BigValueGraphMode.NONE)
        .color_mode(styles.BigValueColorMode.VALUE)
    )


def state(title: str, query: str, states: list[model.ValueMapping]) -> stat.Panel:
    return figure(title, query).mappings(states).color_mode(styles.BigValueColorMode.BACKGROUND)


def chart(title: str, description: str, queries: Queries, unit: str = "none") -> timeseries.Panel:
    """Lines over time. Thresholds are dashed in their severity's colour, and references are dashed."""
    dashed = _property("custom.lineStyle", {"fill": "dash", "dash": [8, 6]})
    panel = (
        timeseries.Panel()
        .title(title)
        .description(description)
        .targets([target.range() for target in _targets(queries)])
        .unit(unit)
        .line_width(2)
        .line_interpolation(styles.LineInterpolation.STEP_AFTER)  # a figure holds until the next window
        .show_points(styles.VisibilityMode.NEVER)
        .legend(common.VizLegendOptions().show_legend(True).placement(styles.LegendPlacement.BOTTOM))
        .tooltip(
            common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI).sort(styles.SortOrder.DESCENDING)
        )
    )
    for letter, legend in zip(ascii_uppercase, queries, strict=False):
        if "reference" in legend or "threshold" in legend:
            colour = next((colour for name, colour in _SEVERITIES if name.lower() in legend), None)
            fixed = [_property("color", {"mode": "fixed", "fixedColor": colour})] if colour else []
            panel.override_by_query(letter, [dashed, _property("custom.lineWidth", 1), *fixed])
    return panel


def timeline(
    title: str, description: str, queries: Queries, states: list[model.ValueMapping]
) -> statetimeline.Panel:
    return (
        statetimeline.Panel()
        .title(title)
        .description(description)
        .targets([target.range() for target in _targets(queries)])
        .mappings(states)
        # Under the default colour mode, thresholds, the panel would ignore the mappings.
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color("text"))
        .show_value(styles.VisibilityMode.NEVER)
        .merge_values(True)
        .row_height(0.8)
        .fill_opacity(80)
        .legend(common.VizLegendOptions().show_legend(False))
    )


def bars(
    title: str, description: str, queries: Queries, unit: str = "none", *, bad_from: float | None = None
) -> bargauge.Panel:
    return (
        bargauge.Panel()
        .title(title)
        .description(description)
        .targets([target.instant() for target in _targets(queries)])
        .unit(unit)
        .min(0)
        .thresholds(_steps("blue") if bad_from is None else _steps("green", (bad_from, "red")))
        .reduce_options(_latest())
        .display_name("${__series.name}")  # a lone bar would have no name
        .orientation(styles.VizOrientation.HORIZONTAL)
        .display_mode(styles.BarGaugeDisplayMode.BASIC)
    )


def listing(
    title: str, description: str, labels: Sequence[str], queries: Queries, *, empty: str = "-"
) -> table.Panel:
    """A table with a row for each set of `labels` and a column for each query, sorted by the first query."""
    grouped = {heading: f"max by ({', '.join(labels)}) ({query})" for heading, query in queries.items()}
    values = (
        [f"Value #{letter}" for letter in ascii_uppercase[: len(queries)]] if len(queries) > 1 else ["Value"]
    )
    layout = {
        "excludeByName": {"Time": True},
        "indexByName": {name: place for place, name in enumerate([*labels, *values])},
        "renameByName": dict(zip(values, queries, strict=True)),
    }
    panel = (
        table.Panel()
        .title(title)
        .description(description)
        .targets([target.instant().format(PromQueryFormat.TABLE) for target in _targets(grouped)])
        .with_transformation(model.DataTransformerConfig(id_val="merge", options={}))
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=layout))
        .sort_by([common.TableSortByFieldState().display_name(next(iter(queries))).desc(True)])
        .no_value(empty)
    )
    if "monitor" in labels and "column" in labels:
        panel.override_by_name("column", [_property("links", [column_link("__data.fields").build()])])
    return panel


def in_unit(unit: str) -> list[model.DynamicConfigValue]:
    return [_property("unit", unit)]


def as_state(states: list[model.ValueMapping]) -> list[model.DynamicConfigValue]:
    return [_property("mappings", states), _property("custom.cellOptions", {"type": "color-text"})]


def variable(label: str, selector: str, *, many: bool = False) -> dashboard.QueryVariable:
    chooser = (
        dashboard.QueryVariable(label)
        .label(label.capitalize())
        .datasource(_SOURCE)
        .query(f"label_values({selector}, {label})")
        .regex("/^[^`]*$/")  # a backtick would end the raw string in `chosen`
        .allow_custom_value(False)
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_CASE_INSENSITIVE_ASC)
    )
    if many:
        chooser.multi(True).include_all(True).all_value(".+")
        chooser.current(model.VariableOption(text="All", value="$__all"))
    return chooser


def chosen(label: str) -> str:
    """A matcher for a variable's value. In a raw string, quotes, backslashes and newlines stay text."""
    return f"{label}=~`${{{label}:regex}}`"


Line = tuple[int, Sequence[tuple[int, Panel]]]
"""A height, and panels side by side, each with its width out of 24."""


def board(
    name: str, description: str, variables: Sequence[dashboard.QueryVariable], *parts: str | Line
) -> Dashboard:
    """A dashboard of lines of panels. Text among them is a heading."""
    others = dashboard.DashboardLink("driftmon").type(model.DashboardLinkType.DASHBOARDS).tags(["driftmon"])
    builder = (
        dashboard.Dashboard(f"driftmon / {name.capitalize()}")
        .uid(f"driftmon-{name}")
        .description(description)
        .tags(["driftmon"])
        .time("now-6h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others.keep_time(True).placement(None))  # the default hides links in a menu
        .variables(
            [dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"), *variables]
        )
    )
    ids = count(1)
    for part in parts:
        if isinstance(part, str):
            builder.with_row(dashboard.Row(part).id(next(ids)))
            continue
        height, panels = part
        for width, panel in panels:
            builder.with_panel(panel.id(next(ids)).datasource(_SOURCE).span(width).height(height))
    return builder.build()
