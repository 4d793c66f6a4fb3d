# promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: drift is one alert at the worst severity, and links to the worst column
    interval: 1m
    input_series:
      - {series: 'up{job="driftmon", instance="host:17438"}', values: 1x9}
      - series: driftmon_alert_firing{job="driftmon", instance="host:17438", monitor="orders", team="payments", column="tip", measure="js", severity="warning"}
        values: 0 1 1 0
      - series: driftmon_alert_firing{job="driftmon", instance="host:17438", monitor="orders", team="payments", column="tip", measure="js", severity="critical"}
        values: 0 0 1 0
      - series: driftmon_alert_firing{job="driftmon", instance="host:17438", monitor="orders", team="payments", column="a&b#1/\"é\"", measure="js", severity="warning"}
        values: 0 1 1 0
      - series: driftmon_js_divergence{job="driftmon", instance="host:17438", monitor="orders", team="payments", column="tip"}
        values: 0 0.02 0.5 0
      - series: driftmon_js_divergence{job="driftmon", instance="host:17438", monitor="orders", team="payments", column="a&b#1/\"é\""}
        values: 0 0.03 0.03 0
      - series: driftmon_js_divergence{job="driftmon", instance="host:17438", monitor="orders", team="payments", column="always_noisy"}
        values: 0.9x3
    alert_rule_test:
      - {eval_time: 0m, alertname: DriftmonDrift}
      - eval_time: 1m
        alertname: DriftmonDrift
        exp_alerts:
          - exp_labels: {job: driftmon, instance: "host:17438", monitor: orders, team: payments, severity: warning}
            exp_annotations:
              summary: The data of orders has drifted.
              description: 'Checks past their warning threshold: 2. Worst: a&b#1/"é", tip'
              link: http://host:17438/monitors/orders?column=a%26b%231%2F%22%C3%A9%22
              runbook: docs/runbook.md#driftmondrift
      - eval_time: 2m
        alertname: DriftmonDrift
        exp_alerts:
          - exp_labels: {job: driftmon, instance: "host:17438", monitor: orders, team: payments, severity: critical}
            exp_annotations:
              summary: The data of orders has drifted.
              description: "Checks past their critical threshold: 1. Worst: tip"
              link: http://host:17438/monitors/orders?column=tip
              runbook: docs/runbook.md#driftmondrift
      - {eval_time: 3m, alertname: DriftmonDrift}

  - name: a rise in loss has no column, and links to the monitor at its public address
    interval: 1m
    input_series:
      - series: driftmon_alert_firing{job="driftmon", instance="host:17438", driftmon_url="https://drift.example.com", monitor="orders", measure="loss", severity="warning"}
        values: 1
    alert_rule_test:
      - eval_time: 0m
        alertname: DriftmonDrift
        exp_alerts:
          - exp_labels: {job: driftmon, instance: "host:17438", driftmon_url: "https://drift.example.com", monitor: orders, severity: warning}
            exp_annotations:
              summary: The data of orders has drifted.
              description: "Checks past their warning threshold: 1. Worst: the model's loss"
              link: https://drift.example.com/monitors/orders
              runbook: docs/runbook.md#driftmondrift

  - name: a restart resolves nothing, and a removed monitor does not linger
    interval: 1m
    input_series:
      - {series: 'up{job="driftmon", instance="host:17438"}', values: 1 0 0 1 1}
      - series: driftmon_alert_firing{job="driftmon", instance="host:17438", monitor="orders", column="tip", measure="js", severity="warning"}
        values: 1 stale _ 1 stale
    alert_rule_test:
      - eval_time: 2m
        alertname: DriftmonDrift
        exp_alerts:
          - exp_labels: {job: driftmon, instance: "host:17438", monitor: orders, severity: warning}
            exp_annotations:
              summary: The data of orders has drifted.
              description: "Checks past their warning threshold: 1."
              link: http://host:17438/monitors/orders
              runbook: docs/runbook.md#driftmondrift
      - {eval_time: 2m, alertname: DriftmonDown}
      - {eval_time: 4m, alertname: DriftmonDrift}

  - name: schema, feed and volume have alerts of their own
    interval: 1m
    input_series:
      - {series: 'up{job="driftmon", instance="host:17438"}', values: 1x9}
      - series: driftmon_alert_firing{job="driftmon", instance="host:17438", monitor="orders", column="zip code", measure="schema", severity="warning"}
        values: 0 1
      - series: driftmon_alert_firing{job="driftmon", instance="host:17438", monitor="orders", measure="stalled", severity="warning"}
        values: 0 1
      - series: driftmon_alert_firing{job="driftmon", instance="host:17438", monitor="orders", measure="volume", severity="warning"}
        values: 0 1
    alert_rule_test:
      - {eval_time: 0m, alertname: DriftmonSchemaChanged}
      - {eval_time: 0m, alertname: DriftmonFeedStalled}
      - {eval_time: 0m, alertname: DriftmonVolumeUnusual}
      - {eval_time: 1m, alertname: DriftmonDrift}
      - eval_time: 1m
        alertname: DriftmonSchemaChanged
        exp_alerts:
          - exp_labels: {job: driftmon, instance: "host:17438", monitor: orders, measure: schema, severity: warning}
            exp_annotations:
              summary: The columns of orders have changed.
              description: "Columns added, removed or of another kind: 1. Among them: zip code"
              link: http://host:17438/monitors/orders?column=zip+code
              runbook: docs/runbook.md#driftmonschemachanged
      - eval_time: 1m
        alertname: DriftmonFeedStalled
        exp_alerts:
          - exp_labels: {job: driftmon, instance: "host:17438", monitor: orders, measure: stalled, severity: critical}
            exp_annotations:
              summary: No rows are reaching orders.
              link: http://host:17438/monitors/orders
              runbook: docs/runbook.md#driftmonfeedstalled
      - eval_time: 1m
        alertname: DriftmonVolumeUnusual
        exp_alerts:
          - exp_labels: {job: driftmon, instance: "host:17438", monitor: orders, measure: volume, severity: warning}
            exp_annotations:
              summary: orders is getting far more or fewer rows than usual.
              link: http://host:17438/monitors/orders
              runbook: docs/runbook.md#driftmonvolumeunusual

  - name: a source must fail for five minutes
    interval: 1m
    input_series:
      - {series: 'driftmon_source_up{instance="host:17438", monitor="orders", source="kafka:orders"}', values: 0x9}
    alert_rule_test:
      - {eval_time: 4m, alertname: DriftmonSourceFailing}
      - eval_time: 5m
        alertname: DriftmonSourceFailing
        exp_alerts:
          - exp_labels: {instance: "host:17438", monitor: orders, source: "kafka:orders", severity: warning}
            exp_annotations:
              summary: orders cannot read kafka:orders.
              link: http://host:17438/monitors/orders
              runbook: docs/runbook.md#driftmonsourcefailing

  - name: one rejection alerts for a quarter of an hour, the first of its reason too
    interval: 1m
    input_series:
      - {series: 'driftmon_rejected_total{instance="host:17438", monitor="orders", reason="no_time"}', values: _ _ 1x27 2x30}
    alert_rule_test:
      - {eval_time: 1m, alertname: DriftmonInputRejected}
      - eval_time: 2m
        alertname: DriftmonInputRejected
        exp_alerts: &rejected
          - exp_labels: {instance: "host:17438", monitor: orders, severity: warning}
            exp_annotations:
              summary: Some input to orders could not be counted.
              link: http://host:17438/monitors/orders
              runbook: docs/runbook.md#driftmoninputrejected
      - {eval_time: 20m, alertname: DriftmonInputRejected}
      - {eval_time: 35m, alertname: DriftmonInputRejected, exp_alerts: *rejected}
      - {eval_time: 50m, alertname: DriftmonInputRejected}

  - name: scoring is stalled when it fails or is overdue, but not during a back-fill
    interval: 1m
    input_series:
      - {series: 'driftmon_evaluation_up{instance="host:17438", monitor="failing"}', values: 0x20}
      - {series: 'driftmon_next_evaluation_timestamp_seconds{instance="host:17438", monitor="overdue"}', values: 0x20}
      - {series: 'driftmon_next_evaluation_timestamp_seconds{instance="host:17438", monitor="back-fill"}', values: 0x20}
      - {series: 'driftmon_last_evaluation_timestamp_seconds{instance="host:17438", monitor="back-fill"}', values: 0+60x20}
      - {series: 'driftmon_next_evaluation_timestamp_seconds{instance="host:17438", monitor="daily"}', values: 86400x20}
      - {series: 'driftmon_last_evaluation_timestamp_seconds{instance="host:17438", monitor="daily"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: DriftmonScoringStalled}
      - eval_time: 20m
        alertname: DriftmonScoringStalled
        exp_alerts:
          - exp_labels: {instance: "host:17438", monitor: failing, severity: critical}
            exp_annotations:
              summary: The windows of failing are not being scored.
              link: http://host:17438/monitors/failing
              runbook: docs/runbook.md#driftmonscoringstalled
          - exp_labels: {instance: "host:17438", monitor: overdue, severity: critical}
            exp_annotations:
              summary: The windows of overdue are not being scored.
              link: http://host:17438/monitors/overdue
              runbook: docs/runbook.md#driftmonscoringstalled

  - name: scoring is stalled when rows arrive but close no window, and not when none arrive
    interval: 1m
    input_series:
      - {series: 'driftmon_evaluation_interval_seconds{instance="host:17438", monitor="stuck-clock"}', values: 300x30}
      - {series: 'driftmon_last_evaluation_timestamp_seconds{instance="host:17438", monitor="stuck-clock"}', values: 0x30}
      - {series: 'driftmon_last_row_timestamp_seconds{instance="host:17438", monitor="stuck-clock"}', values: 0+60x30}
      - {series: 'driftmon_evaluation_interval_seconds{instance="host:17438", monitor="silent"}', values: 300x30}
      - {series: 'driftmon_last_evaluation_timestamp_seconds{instance="host:17438", monitor="silent"}', values: 0x30}
      - {series: 'driftmon_last_row_timestamp_seconds{instance="host:17438", monitor="silent"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: DriftmonScoringStalled}
      - eval_time: 26m
        alertname: DriftmonScoringStalled
        exp_alerts:
          - exp_labels: {instance: "host:17438", monitor: stuck-clock, severity: critical}
            exp_annotations:
              summary: The windows of stuck-clock are not being scored.
              link: http://host:17438/monitors/stuck-clock
              runbook: docs/runbook.md#driftmonscoringstalled

  - name: a monitor that scores nothing alerts, unless it is warming up
    interval: 1m
    input_series:
      - {series: 'driftmon_columns{instance="host:17438", monitor="orders", status="ok"}', values: 0x30}
      - {series: 'driftmon_columns{instance="host:17438", monitor="orders", status="too_few_rows"}', values: 8x30}
      - {series: 'driftmon_window_rows{instance="host:17438", monitor="orders"}', values: 3x30}
      - {series: 'driftmon_columns{instance="host:17438", monitor="new", status="ok"}', values: 0x30}
      - {series: 'driftmon_columns{instance="host:17438", monitor="new", status="warming_up"}', values: 8x30}
      - {series: 'driftmon_window_rows{instance="host:17438", monitor="new"}', values: 500x30}
    alert_rule_test:
      - {eval_time: 29m, alertname: DriftmonNothingScored}
      - eval_time: 30m
        alertname: DriftmonNothingScored
        exp_alerts:
          - exp_labels: {instance: "host:17438", monitor: orders, severity: warning}
            exp_annotations:
              summary: orders gets rows but can score none of its columns.
              link: http://host:17438/monitors/orders
              runbook: docs/runbook.md#driftmonnothingscored

  - name: the daemon is down when scrapes fail, and when its target has gone
    interval: 1m
    input_series:
      - {series: 'up{job="driftmon", instance="host:17438"}', values: 0x4 stale}
    alert_rule_test:
      - {eval_time: 2m, alertname: DriftmonDown}
      - eval_time: 3m
        alertname: DriftmonDown
        exp_alerts:
          - exp_labels: {job: driftmon, instance: "host:17438", severity: critical}
            exp_annotations:
              summary: Prometheus cannot reach driftmon at host:17438.
              link: http://host:17438/
              runbook: docs/runbook.md#driftmondown
      - eval_time: 9m
        alertname: DriftmonDown
        exp_alerts:
          - exp_labels: {job: driftmon, severity: critical}
            exp_annotations:
              summary: Prometheus cannot reach driftmon.
              link: ""
              runbook: docs/runbook.md#driftmondown

  - name: a failing store and a refused reload
    interval: 1m
    input_series:
      - {series: 'driftmon_store_up{instance="host:17438"}', values: 1 0x9}
      - {series: 'driftmon_config_last_reload_successful{instance="host:17438"}', values: 1 0x9}
    alert_rule_test:
      - {eval_time: 1m, alertname: DriftmonStoreFailing}
      - {eval_time: 5m, alertname: DriftmonReloadFailed}
      - eval_time: 2m
        alertname: DriftmonStoreFailing
        exp_alerts:
          - exp_labels: {instance: "host:17438", severity: critical}
            exp_annotations:
              summary: driftmon at host:17438 cannot write its state, and is refusing rows.
              link: http://host:17438/
              runbook: docs/runbook.md#driftmonstorefailing
      - eval_time: 6m
        alertname: DriftmonReloadFailed
        exp_alerts:
          - exp_labels: {instance: "host:17438", severity: warning}
            exp_annotations:
              summary: driftmon at host:17438 refused its new configuration, and runs on the old one.
              link: http://host:17438/
              runbook: docs/runbook.md#driftmonreloadfailed
