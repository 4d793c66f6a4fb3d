# Post rows to http://127.0.0.1:17438/api/v1/monitors/orders/rows.
# Every column is scored each hour, against a reference that the monitor learns by itself.
monitors:
  - name: orders
