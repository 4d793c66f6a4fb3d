# An example route. A monitor's `labels` reach its alerts, so `labels: {team: payments}` picks the receiver.
route:
  receiver: platform
  # One fault upstream can change values, columns and volume at once: send them as one notification.
  group_by: [instance, monitor]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers: [team="payments"]
      receiver: payments

inhibit_rules:
  # A stalled feed explains its own low volume.
  - source_matchers: [alertname="DriftmonFeedStalled"]
    target_matchers: [alertname=~"DriftmonVolumeUnusual|DriftmonNothingScored"]
    equal: [instance, monitor]

# These notify nobody until you add an integration, such as:
#   webhook_configs: [{url: "https://hooks.example.com/drift", send_resolved: true}]
receivers:
  - name: platform
  - name: payments
