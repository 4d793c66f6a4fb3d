# A model's predictions on a Kafka topic, reachable from other machines.
listen: 0.0.0.0:17438
token: ${DRIFTMON_TOKEN}
monitors:
  - name: fraud
    labels: {team: payments}
    sources:
      - type: kafka
        brokers: localhost:9092
        topic: predictions
        format: json
        options:
          security.protocol: SASL_SSL
          sasl.mechanism: PLAIN
          sasl.username: driftmon
          sasl.password: ${KAFKA_PASSWORD}
    where: {model_version: v42}
    time_column: created_at
    window: 1h
    every: 5m
    columns:
      zip: {kind: category}
      note: {kind: text}
      variant: {expect: {control: 0.5}}
      amount: {alert: {warning: 0.02, null_ratio: 0.01}}
    segments: [country]
    pairs: [[country, currency]]
    model: {prediction: p_fraud, label: is_fraud}
    alert: {for: 10m}
