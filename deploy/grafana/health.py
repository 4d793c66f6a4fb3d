"""The daemon itself: is it reading, scoring and storing?"""

from deploy.grafana import panels

_HERE = panels.chosen("instance")


def health() -> panels.Dashboard:
    return panels.board(
        "health",
        "Whether the daemon is reading, scoring and storing.",
        [panels.variable("instance", "driftmon_build_info")],
        (4, _headlines()),
        (6, [(24, _monitors())]),
        "Input",
        (8, _rows()),
        (7, _sources()),
        "Scoring",
        (7, _scoring()),
        "Process",
        (7, _process()),
    )


def _rate(metric: str, labels: str) -> str:
    return f"sum by ({labels}) (rate({metric}{{{_HERE}}}[$__rate_interval]))"


def _level(metric: str, labels: str = "instance") -> str:
    return f"max by ({labels}) ({metric}{{{_HERE}}})"


def _headlines() -> list[tuple[int, panels.Panel]]:
    states = {
        "Scrape": "up",
        "Sources": "driftmon_source_up",
        "Scoring": "driftmon_evaluation_up",
        "Store": "driftmon_store_up",
        "Configuration": "driftmon_config_last_reload_successful",
    }
    return [
        *(
            (4, panels.state(title, f"min({metric}{{{_HERE}}})", panels.HEALTH))
            for title, metric in states.items()
        ),
        (4, panels.figure("Running for", f"time() - {_level('process_start_time_seconds')}", "s")),
    ]


def _monitors() -> panels.Panel:
    times = {
        heading: f"1000 * driftmon_{metric}_timestamp_seconds{{{_HERE}}}"
        for heading, metric in [
            ("Last row", "last_row"),
            ("Last scored", "last_evaluation"),
            ("Next window", "next_evaluation"),
        ]
    }
    sizes = {
        "Rows counted": f"driftmon_rows_total{{{_HERE}}}",
        "Reference rows": f"driftmon_reference_rows{{{_HERE}}}",
        "Series dropped": f"driftmon_dropped_series{{{_HERE}}}",
    }
    reference = f"* on (instance, monitor) group_left (reference, path) driftmon_reference_info{{{_HERE}}}"
    queries = {heading: f"{query} {reference}" for heading, query in (sizes | times).items()}
    panel = panels.listing(
        "Monitors", "With the reference in use.", ["monitor", "reference", "path"], queries
    )
    for heading in times:
        panel.override_by_name(heading, panels.in_unit("dateTimeFromNow"))
    return panel.unit("short")


def _rows() -> list[tuple[int, panels.Panel]]:
    counted = {"{{monitor}}": _rate("driftmon_rows_total", "monitor")}
    late = {"{{monitor}}": _rate("driftmon_late_rows_total", "monitor")}
    rejected = {"{{monitor}}: {{reason}}": _rate("driftmon_rejected_total", "monitor, reason")}
    return [
        (10, panels.chart("Rows counted", "A second.", counted, "rowsps").min(0)),
        (7, panels.chart("Late rows", "Their window had closed; they still count.", late, "rowsps").min(0)),
        (7, panels.chart("Rejected", "Requests, files, messages or rows a second.", rejected).min(0)),
    ]


def _sources() -> list[tuple[int, panels.Panel]]:
    source = "{{monitor}}: {{source}}"
    up = {source: _level("driftmon_source_up", "monitor, source")}
    lag = {source: _level("driftmon_source_lag", "monitor, source")}
    none = "No file or Kafka source"
    queued = {"queued": _level("driftmon_queued_bytes")}
    return [
        (10, panels.timeline("Sources", "The log says why one fails.", up, panels.HEALTH).no_value(none)),
        (7, panels.chart("Lag", "Files or messages not yet read.", lag, "short").min(0).no_value(none)),
        (
            7,
            panels.chart("Requests waiting", "When this is full, senders must retry.", queued, "bytes").min(
                0
            ),
        ),
    ]


def _scoring() -> list[tuple[int, panels.Panel]]:
    duration = {"{{monitor}}": _level("driftmon_evaluation_duration_seconds", "monitor")}
    problems = {
        "{{monitor}}: failed": _rate("driftmon_evaluation_failures_total", "monitor"),
        "scheduler: {{reason}}": _rate("driftmon_scheduler_problems_total", "reason"),
    }
    return [
        (
            12,
            panels.chart("Time to score a window", "It must stay well under `every`.", duration, "s").min(0),
        ),
        (12, panels.chart("Failures", "A second. A missed run is made up by the next.", problems).min(0)),
    ]


def _process() -> list[tuple[int, panels.Panel]]:
    cpu = {"CPU": _rate("process_cpu_seconds_total", "instance")}
    memory = {"resident": _level("process_resident_memory_bytes")}
    disk = {"state": _level("driftmon_store_size_bytes")}
    series = {"series": _level("scrape_samples_scraped")}
    return [
        (6, panels.chart("CPU", "100% is one core.", cpu, "percentunit").min(0)),
        (6, panels.chart("Memory", "Levels off once retention is reached.", memory, "bytes").min(0)),
        (6, panels.chart("Disk", "Levels off once retention is reached.", disk, "bytes").min(0)),
        (6, panels.chart("Series", "In each scrape.", series, "short").min(0)),
    ]
