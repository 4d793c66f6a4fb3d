apiVersion: apps/v1
kind: Deployment
metadata:
  name: driftmon
spec:
  # One daemon locks the state, so the old pod must end before the new one starts.
  replicas: 1
  strategy:
    type: Recreate
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch  # else each start opens the state's files to the group
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: driftmon
          image: driftmon
          env:
            - name: DRIFTMON_TOKEN
              valueFrom:
                secretKeyRef: {name: driftmon, key: token}
          ports:
            - {name: http, containerPort: 17438}
          # Counting a large reference file can take minutes.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 450
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/driftmon, readOnly: true}
            - {name: state, mountPath: /var/lib/driftmon}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: driftmon}
        - name: state
          persistentVolumeClaim: {claimName: driftmon}
        - name: scratch
          emptyDir: {}
