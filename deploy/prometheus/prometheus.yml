# For the demo in compose.yaml. Its windows last seconds; for real ones, intervals of 30s to 1m will do.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: driftmon
    static_configs:
      - targets: [driftmon:17438]
        labels:
          driftmon_url: http://localhost:17438
