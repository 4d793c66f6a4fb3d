listen: 0.0.0.0:17438
token: ${DRIFTMON_TOKEN}
# Below the mount point, which belongs to root, so that the daemon can keep it private.
state_dir: /var/lib/driftmon/state
monitors:
  - name: orders
    labels: {team: payments}
