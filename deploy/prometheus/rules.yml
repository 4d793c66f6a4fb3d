# driftmon decides what has drifted; these rules turn that into one alert a monitor, however many columns
# are hit. They need Prometheus to scrape driftmon in a job named `driftmon`.
#
# Links use the address that Prometheus scrapes. If browsers reach the daemon elsewhere, give the target a
# `driftmon_url` label, such as https://drift.example.com.
groups:
  - name: driftmon-data
    rules:
      - record: monitor:driftmon_alert_firing:sum
        expr: sum without (column, paired_with, segment_by, segment) (driftmon_alert_firing)

      # A failed scrape ends every series. Hold the last state, so that a restart resolves nothing.
      - record: monitor:driftmon_alert_firing:held
        expr: |
          monitor:driftmon_alert_firing:sum
          or (last_over_time(monitor:driftmon_alert_firing:sum[15m]) unless on (job, instance) up == 1)

      # `or ignoring (severity)` leaves one alert, at the worst severity.
      - alert: DriftmonDrift
        expr: |
          sum without (measure) (
            monitor:driftmon_alert_firing:held{measure!~"schema|stalled|volume", severity="critical"}
          ) > 0
          or ignoring (severity)
          sum without (measure) (
            monitor:driftmon_alert_firing:held{measure!~"schema|stalled|volume", severity="warning"}
          ) > 0
        annotations:
          summary: The data of {{ $labels.monitor }} has drifted.
          # Columns are ranked by JS; one that fires while it cannot be scored comes last.
          description: >-
            {{- $here := printf "instance=%q, monitor=%q" $labels.instance $labels.monitor -}}
            {{- $firing := printf `max by (column) (driftmon_alert_firing{%s, severity=%q, measure!~"schema|stalled|volume"} == 1)` $here $labels.severity -}}
            {{- $scores := printf `max by (column) (driftmon_js_divergence{%s})` $here -}}
            Checks past their {{ $labels.severity }} threshold: {{ $value }}.
            {{- range $rank, $each := printf "sort_desc(topk(5, %s and %s or 0 * %s))" $scores $firing $firing | query }}
            {{- if $rank }},{{ else }} Worst:{{ end }} {{ or $each.Labels.column "the model's loss" }}
            {{- end }}
          link: >-
            {{- $here := printf "instance=%q, monitor=%q" $labels.instance $labels.monitor -}}
            {{- $firing := printf `max by (column) (driftmon_alert_firing{%s, severity=%q, measure!~"schema|stalled|volume", column!=""} == 1)` $here $labels.severity -}}
            {{- $scores := printf `max by (column) (driftmon_js_divergence{%s})` $here -}}
            {{ or $labels.driftmon_url (print "http://" $labels.instance) }}/monitors/{{ $labels.monitor }}
            {{- range printf "topk(1, %s and %s or 0 * %s)" $scores $firing $firing | query -}}
            ?column={{ urlquery .Labels.column }}
            {{- end }}
          runbook: docs/runbook.md#driftmondrift

      - alert: DriftmonSchemaChanged
        expr: monitor:driftmon_alert_firing:held{measure="schema", severity="warning"} > 0
        annotations:
          summary: The columns of {{ $labels.monitor }} have changed.
          description: >-
            {{- $firing := printf `driftmon_alert_firing{instance=%q, monitor=%q, measure="schema", severity="warning"} == 1` $labels.instance $labels.monitor -}}
            Columns added, removed or of another kind: {{ $value }}.
            {{- range $rank, $each := printf "topk(5, %s)" $firing | query | sortByLabel "column" }}
            {{- if $rank }},{{ else }} Among them:{{ end }} {{ $each.Labels.column }}
            {{- end }}
          link: >-
            {{- $firing := printf `driftmon_alert_firing{instance=%q, monitor=%q, measure="schema", severity="warning"} == 1` $labels.instance $labels.monitor -}}
            {{ or $labels.driftmon_url (print "http://" $labels.instance) }}/monitors/{{ $labels.monitor }}
            {{- range printf "topk(1, %s)" $firing | query -}}
            ?column={{ urlquery .Labels.column }}
            {{- end }}
          runbook: docs/runbook.md#driftmonschemachanged

      - alert: DriftmonFeedStalled
        expr: monitor:driftmon_alert_firing:held{measure="stalled", severity="warning"} > 0
        labels:
          severity: critical
        annotations:
          summary: No rows are reaching {{ $labels.monitor }}.
          link: &monitor-page >-
            {{ or $labels.driftmon_url (print "http://" $labels.instance) }}/monitors/{{ $labels.monitor }}
          runbook: docs/runbook.md#driftmonfeedstalled

      - alert: DriftmonVolumeUnusual
        expr: |
          monitor:driftmon_alert_firing:held{measure="volume", severity="critical"} > 0
          or ignoring (severity)
          monitor:driftmon_alert_firing:held{measure="volume", severity="warning"} > 0
        annotations:
          summary: "{{ $labels.monitor }} is getting far more or fewer rows than usual."
          link: *monitor-page
          runbook: docs/runbook.md#driftmonvolumeunusual

  - name: driftmon-health
    rules:
      - alert: DriftmonSourceFailing
        expr: driftmon_source_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.monitor }} cannot read {{ $labels.source }}."
          link: *monitor-page
          runbook: docs/runbook.md#driftmonsourcefailing

      # A counter that first appears above zero shows no increase, hence the second half.
      - alert: DriftmonInputRejected
        expr: |
          sum without (reason) (
            increase(driftmon_rejected_total[15m]) > 0
            or (driftmon_rejected_total > 0 unless last_over_time(driftmon_rejected_total[1h] offset 15m))
          )
        labels:
          severity: warning
        annotations:
          summary: Some input to {{ $labels.monitor }} could not be counted.
          link: *monitor-page
          runbook: docs/runbook.md#driftmoninputrejected

      # Scoring fails, or hangs, or rows keep arriving while their times close no window.
      - alert: DriftmonScoringStalled
        expr: |
          driftmon_evaluation_up == 0
          or (
            time() - driftmon_next_evaluation_timestamp_seconds > 10 * 60
            unless time() - driftmon_last_evaluation_timestamp_seconds < 10 * 60
          )
          or (
            time() - driftmon_last_evaluation_timestamp_seconds
              > 2 * driftmon_evaluation_interval_seconds + 10 * 60
            and time() - driftmon_last_row_timestamp_seconds < 10 * 60
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The windows of {{ $labels.monitor }} are not being scored.
          link: *monitor-page
          runbook: docs/runbook.md#driftmonscoringstalled

      - alert: DriftmonNothingScored
        expr: |
          sum without (status) (driftmon_columns{status=~"ok|drift|warming_up"}) == 0
          and driftmon_window_rows > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.monitor }} gets rows but can score none of its columns."
          link: *monitor-page
          runbook: docs/runbook.md#driftmonnothingscored

      - alert: DriftmonDown
        expr: up{job="driftmon"} == 0 or absent(up{job="driftmon"})
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: Prometheus cannot reach driftmon{{ with $labels.instance }} at {{ . }}{{ end }}.
          link: &front-page >-
            {{ with $labels.instance }}{{ or $labels.driftmon_url (print "http://" .) }}/{{ end }}
          runbook: docs/runbook.md#driftmondown

      - alert: DriftmonStoreFailing
        expr: driftmon_store_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: driftmon at {{ $labels.instance }} cannot write its state, and is refusing rows.
          link: *front-page
          runbook: docs/runbook.md#driftmonstorefailing

      - alert: DriftmonReloadFailed
        expr: driftmon_config_last_reload_successful == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: driftmon at {{ $labels.instance }} refused its new configuration, and runs on the old one.
          link: *front-page
          runbook: docs/runbook.md#driftmonreloadfailed
