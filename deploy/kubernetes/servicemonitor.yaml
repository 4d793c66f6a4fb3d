apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: driftmon
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: driftmon
  endpoints:
    - port: http
      interval: 30s
      relabelings:
        - {targetLabel: job, replacement: driftmon}
        # Name the service, not the pod, so that a new pod continues the same series and alerts.
        - sourceLabels: [__meta_kubernetes_service_name, __meta_kubernetes_namespace]
          separator: .
          regex: (.+)
          targetLabel: instance
          replacement: $1.svc:17438
        - {action: labeldrop, regex: pod}
