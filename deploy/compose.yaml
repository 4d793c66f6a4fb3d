# The demo, with Prometheus, Alertmanager and Grafana:
#   export DRIFTMON_TOKEN=$(openssl rand -hex 16)
#   docker compose -f deploy/compose.yaml up --build
# Every port is published on loopback only.
name: driftmon

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  driftmon:
    <<: *confined
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [demo, --listen, "0.0.0.0:17438"]
    environment:
      DRIFTMON_TOKEN: &token ${DRIFTMON_TOKEN:?set it to a secret of your choice}
    read_only: true
    tmpfs: [/tmp]
    ports: ["127.0.0.1:17438:17438"]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    volumes: ["./prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    <<: *confined
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    volumes: ["./prometheus/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro"]
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.2.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: *token
      GF_AUTH_ANONYMOUS_ENABLED: "true"  # as a viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/overview.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
