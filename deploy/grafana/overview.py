"""What is drifting, since when, and why."""

from deploy.grafana import panels

_MONITOR = panels.chosen("monitor")
_WHOLE = f'{_MONITOR}, segment_by=""'
_JS = f"driftmon_js_divergence{{{_WHOLE}}}"
_COLUMN_ALERTS = f'driftmon_alert_firing{{{_MONITOR}, column!=""}}'
_NAME = "{{monitor}} / {{column}}"


def overview() -> panels.Dashboard:
    return panels.board(
        "overview",
        "What is drifting, and since when.",
        [panels.variable("monitor", "driftmon_rows_total", many=True)],
        (4, _headlines()),
        (9, [(16, _firing()), (8, _nearest())]),
        (11, [(24, _columns_by_time())]),
        (7, _windows()),
        "Causes and relations",
        (8, [(12, _causes()), (12, _pairs())]),
        "Model",
        (8, _model()),
    )


def _headlines() -> list[tuple[int, panels.Panel]]:
    firing = f'sum(driftmon_alert_firing{{{_MONITOR}, severity="warning"}})'
    drifted = f'sum(driftmon_columns{{{_MONITOR}, status="drift"}})'
    scored = f'sum(driftmon_columns{{{_MONITOR}, status=~"ok|drift"}})'
    warming = f'sum(driftmon_columns{{{_MONITOR}, status="warming_up"}})'
    rate = f"sum(rate(driftmon_rows_total{{{_MONITOR}}}[$__rate_interval]))"
    age = f"time() - min(driftmon_last_evaluation_timestamp_seconds{{{_MONITOR}}})"
    return [
        (4, panels.figure("Alerts firing", firing, bad_from=1)),
        (4, panels.figure("Columns drifted", drifted, bad_from=1)),
        (4, panels.figure("Columns scored", scored)),
        (4, panels.figure("Columns warming up", warming)),
        (4, panels.figure("Rows a second", rate)),
        (4, panels.figure("Oldest score", age, "s")),
    ]


def _firing() -> panels.Panel:
    queries = {
        "Severity": f"sum without (severity) (driftmon_alert_firing{{{_MONITOR}}}) > 0",
        "Since": f"1000 * driftmon_alert_start_timestamp_seconds{{{_MONITOR}}}",
    }
    labels = ["monitor", "column", "measure", "paired_with", "segment_by", "segment"]
    return (
        panels.listing("Firing now", "Click a column to open it.", labels, queries)
        .override_by_name("Severity", panels.as_state(panels.SEVERITY))
        .override_by_name("Since", panels.in_unit("dateTimeFromNow"))
    )


def _nearest() -> panels.Panel:
    threshold = f'driftmon_threshold{{{_WHOLE}, measure="js", severity="warning"}}'
    ratio = f"max by (monitor, column) ({_JS} / ignoring (measure, severity) {threshold})"
    return panels.bars(
        "JS as a share of its threshold",
        "The ten highest. A column has drifted above 100%.",
        {_NAME: f"sort_desc(topk(10, {ratio}))"},
        "percentunit",
        bad_from=1,
    ).data_links([panels.column_link("__field.labels")])


def _columns_by_time() -> panels.Panel:
    def peak(series: str) -> str:
        return f"max by (monitor, column) (max_over_time({series}[$__range] @ end()))"

    # Chosen once for the whole range, or rows would come and go. Halved, JS ranks below any alert.
    shown = f"topk(20, {peak(_COLUMN_ALERTS)} > 0 or {peak(_JS)} / 2)"
    severity = f"max by (monitor, column) (sum without (severity) ({_COLUMN_ALERTS}))"
    return panels.timeline(
        "Columns by time",
        "Twenty columns: those that alerted in this range, then those with the highest JS.",
        {_NAME: f"{severity} and {shown}"},
        panels.SEVERITY,
    ).data_links([panels.column_link("__field.labels")])


def _windows() -> list[tuple[int, panels.Panel]]:
    rows = {"{{monitor}}": f"max by (monitor) (driftmon_window_rows{{{_MONITOR}}})"}
    statuses = {"{{status}}": f"sum by (status) (driftmon_columns{{{_MONITOR}}}) > 0"}
    return [
        (
            12,
            panels.chart("Rows in each window", "The volume that each score rests on.", rows, "short").min(0),
        ),
        (
            12,
            panels.chart("Columns by status", "Only ok and drift are verdicts.", statuses).min(0).decimals(0),
        ),
    ]


def _causes() -> panels.Panel:
    return panels.listing(
        "Which segmenting column explains the drift",
        "In bits. Within: the column changed inside segments. Mix: only the segments' sizes changed.",
        ["monitor", "column", "segment_by"],
        {
            "Information gain": f"driftmon_cause_information_gain{{{_MONITOR}}}",
            "Within": f"driftmon_cause_within_divergence{{{_MONITOR}}}",
            "Mix": f"driftmon_cause_mix_divergence{{{_MONITOR}}}",
        },
    )


def _pairs() -> panels.Panel:
    pair = "{{monitor}} / {{column}} ~ {{paired_with}}"
    by_pair = "max by (monitor, column, paired_with)"
    return panels.chart(
        "Mutual information of pairs",
        "Bits that one column tells about the other. It falls when their relation breaks.",
        {
            pair: f"{by_pair} (driftmon_mutual_information{{{_MONITOR}}})",
            f"{pair}, reference": f"{by_pair} (driftmon_reference_mutual_information{{{_MONITOR}}})",
        },
    ).min(0)


def _model() -> list[tuple[int, panels.Panel]]:
    def each(metric: str, matchers: str = "") -> str:
        return f"max by (monitor) (driftmon_{metric}{{{_MONITOR}{matchers}}})"

    loss = {
        "{{monitor}}": each("model_loss"),
        "{{monitor}}, reference": each("model_reference_loss"),
        "{{monitor}}, warning threshold": each("threshold", ', measure="loss", severity="warning"'),
        "{{monitor}}, no model": each("model_label_entropy"),
    }
    labelled = {"{{monitor}}": each("model_labelled_ratio")}
    information = f"max by (monitor, column) (driftmon_label_information{{{_MONITOR}}})"
    ranking = panels.bars(
        "Columns that matter to the label",
        "Mutual information with the label, in bits.",
        {_NAME: f"sort_desc(topk(8, {information}))"},
    )
    return [
        (
            11,
            panels.chart("Loss", "Cross entropy in bits a row. 'No model' is the labels' own entropy.", loss),
        ),
        (
            6,
            panels.chart("Labelled rows", "The share that loss is measured on.", labelled, "percentunit").min(
                0
            ),
        ),
        (7, ranking.data_links([panels.column_link("__field.labels")])),
    ]
