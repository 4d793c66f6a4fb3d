# Use block storage: SQLite's write-ahead log does not work on a network file system.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: driftmon
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
