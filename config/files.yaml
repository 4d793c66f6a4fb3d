# Daily exports that land in a folder, as a spreadsheet in Italy saves them.
monitors:
  - name: sensors
    sources:
      - {type: files, path: "incoming/**/*.csv"}
    read: {null_values: ["-200"]}
    time_column: {columns: [Date, Time], format: "%d/%m/%Y %H.%M.%S", timezone: Europe/Rome}
    window: 1d
    reference: {type: sliding, span: 28d}
    columns:
      "debug_*": {ignore: true}
      CO: {alert: {null_ratio: 0.2}}
