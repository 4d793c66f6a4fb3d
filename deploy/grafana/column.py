"""One column: how far it has moved, in what way, and where."""

from deploy.grafana import panels

_MONITOR = panels.chosen("monitor")
_COLUMN = f"{_MONITOR}, {panels.chosen('column')}"
_SEGMENTS = f'{_COLUMN}, segment_by!=""'


def column() -> panels.Dashboard:
    return panels.board(
        "column",
        "One column against its reference.",
        [
            panels.variable("monitor", "driftmon_column_info"),
            panels.variable("column", f'driftmon_column_info{{{_MONITOR}, status!="skipped"}}'),
        ],
        (4, _headlines()),
        (9, _divergences()),
        "What changed",
        (8, _values()),
        (8, _entropies()),
        "Segments",
        (9, _segments()),
        (7, _causes()),
        "Pairs",
        (8, _pairs()),
    )


def _whole(metric: str, matchers: str = "") -> str:
    return f'max(driftmon_{metric}{{{_COLUMN}, segment_by=""{matchers}}})'


def _headlines() -> list[tuple[int, panels.Panel]]:
    severity = f"max(sum without (severity) (driftmon_alert_firing{{{_COLUMN}}}))"
    since = f"1000 * min(driftmon_alert_start_timestamp_seconds{{{_COLUMN}}})"
    return [
        (4, panels.state("Alert", severity, panels.SEVERITY)),
        (4, panels.figure("Firing since", since, "dateTimeFromNow")),
        (4, panels.figure("JS, bits", _whole("js_divergence"), "none").decimals(4)),
        (4, panels.figure("KL, extra bits a row", _whole("kl_divergence"), "none").decimals(3)),
        (4, panels.figure("Missing", _whole("null_ratio"), "percentunit")),
        (4, panels.figure("Rows in the window", f"max(driftmon_window_rows{{{_MONITOR}}})")),
    ]


def _divergences() -> list[tuple[int, panels.Panel]]:
    js = {"JS": _whole("js_divergence")} | {
        f"{severity} threshold": _whole("threshold", f', measure="js", severity="{severity}"')
        for severity in ("warning", "critical")
    }
    kl = {"KL": _whole("kl_divergence")}
    return [
        (
            15,
            panels.chart("JS against its thresholds", "0 bits: the same. 1 bit: nothing shared.", js).min(0),
        ),
        (9, panels.chart("KL", "Extra bits a row, when coded as if it came from the reference.", kl).min(0)),
    ]


def _values() -> list[tuple[int, panels.Panel]]:
    percentiles = {
        "p{{percentile}}": f"max by (percentile) (driftmon_percentile{{{_COLUMN}}})",
        "reference median": _whole("reference_percentile", ', percentile="50"'),
    }
    means = {"window": _whole("mean"), "reference": _whole("reference_mean")}
    ratios = {
        "missing": _whole("null_ratio"),
        "missing in the reference": _whole("reference_null_ratio"),
        "unseen": _whole("unseen_ratio"),
        "out of range": _whole("out_of_range_ratio"),
    }
    odd = panels.chart(
        "Missing and new values", "Unseen: categories. Out of range: numbers.", ratios, "percentunit"
    )
    return [
        (9, panels.chart("Percentiles", "Number columns only.", percentiles, "short")),
        (6, panels.chart("Mean", "Number columns only.", means, "short")),
        (9, odd.min(0)),
    ]


def _entropies() -> list[tuple[int, panels.Panel]]:
    entropy = {
        "window": _whole("entropy"),
        "reference": _whole("reference_entropy"),
        "cross entropy": _whole("cross_entropy"),
    }
    differential = {"window": _whole("differential_entropy")}
    normalised = {"window": _whole("normalised_entropy")}
    return [
        (12, panels.chart("Entropy", "In bits. Cross entropy is the window's entropy plus KL.", entropy)),
        (
            6,
            panels.chart(
                "Differential entropy", "Continuous columns: 1 bit is twice the spread.", differential
            ),
        ),
        (
            6,
            panels.chart("Normalised entropy", "Discrete columns: 1 is an even spread.", normalised)
            .min(0)
            .max(1),
        ),
    ]


def _segments() -> list[tuple[int, panels.Panel]]:
    js = f"driftmon_js_divergence{{{_SEGMENTS}}}"
    by_segment = "max by (segment_by, segment)"
    highest = f"{by_segment} ({js}) and topk(10, {by_segment} (max_over_time({js}[$__range] @ end())))"
    latest = {
        "JS": js,
        "Threshold": f'driftmon_threshold{{{_SEGMENTS}, measure="js", severity="warning"}}',
        "Rows": f"driftmon_segment_rows{{{_MONITOR}}}",
        "KL from the whole": f"driftmon_segment_divergence{{{_SEGMENTS}}}",
    }
    lines = {"{{segment_by}} = {{segment}}": highest}
    return [
        (12, panels.chart("JS by segment", "The ten that rose highest in this range.", lines).min(0)),
        (12, panels.listing("Segments now", "In the latest window.", ["segment_by", "segment"], latest)),
    ]


def _causes() -> list[tuple[int, panels.Panel]]:
    gain = f"sort_desc(max by (segment_by) (driftmon_cause_information_gain{{{_COLUMN}}}))"
    blame = f"sort_desc(topk(6, max by (segment_by, segment) (driftmon_cause_ratio{{{_COLUMN}}})))"
    explains = panels.bars("What explains the drift", "Information gain, in bits.", {"{{segment_by}}": gain})
    responsible = panels.bars(
        "Segments responsible",
        "Each one's share of the drift inside segments.",
        {"{{segment_by}} = {{segment}}": blame},
        "percentunit",
    )
    return [(12, explains.no_value("No drift to explain")), (12, responsible.max(1).no_value("None"))]


def _pairs() -> list[tuple[int, panels.Panel]]:
    def either_side(metric: str, matchers: str = "") -> str:
        sides = [_COLUMN, f"{_MONITOR}, paired_with=~`${{column:regex}}`"]
        series = " or ".join(f"driftmon_{metric}{{{side}{matchers}}}" for side in sides)
        return f"max by (column, paired_with) ({series})"

    pair = "{{column}} ~ {{paired_with}}"
    relation = {
        pair: either_side("relation_divergence"),
        f"{pair}, warning threshold": either_side("threshold", ', measure="relation", severity="warning"'),
    }
    information = {
        f"{pair}, mutual information": either_side("mutual_information"),
        f"{pair}, in the reference": either_side("reference_mutual_information"),
        f"{pair}, conditional entropy": either_side("conditional_entropy"),
        f"{pair}, joint entropy": either_side("joint_entropy"),
    }
    return [
        (
            12,
            panels.chart(
                "Change in the relation", "JS left once each side's own change is out.", relation
            ).min(0),
        ),
        (12, panels.chart("Shared information", "In bits.", information).min(0)),
    ]
