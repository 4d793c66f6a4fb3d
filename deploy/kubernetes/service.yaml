apiVersion: v1
kind: Service
metadata:
  name: driftmon
spec:
  ports:
    - {name: http, port: 17438, targetPort: http}
