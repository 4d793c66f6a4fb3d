openapi: 3.1.0
info:
  title: driftmon
  version: "1"
  description: >-
    A token is needed only where the daemon has one, which it must on any address but loopback.
    Requests from other sites' pages are refused with 403.
security: [{}, {bearer: []}, {basic: []}]
paths:
  /api/v1/monitors:
    get:
      operationId: listMonitors
      summary: Every monitor at a glance
      responses:
        "200":
          description: The monitors, in the configuration's order
          content:
            application/json:
              schema:
                type: object
                required: [monitors]
                properties:
                  monitors: {type: array, items: {$ref: "#/components/schemas/Monitor"}}
        default: &refused {$ref: "#/components/responses/Refused"}
  /api/v1/monitors/{name}:
    parameters: &monitor [{$ref: "#/components/parameters/Name"}]
    get:
      operationId: getMonitor
      summary: A monitor with its latest report and events
      responses:
        "200":
          description: The monitor
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Monitor"
                  - type: object
                    required: [report, events]
                    properties:
                      report: {oneOf: [{type: "null"}, {$ref: "#/components/schemas/Report"}]}
                      events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        default: *refused
  /api/v1/monitors/{name}/rows:
    parameters: *monitor
    post:
      operationId: postRows
      summary: Count rows, all of them or none
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
        - {name: Content-Encoding, in: header, schema: {enum: [identity, gzip, zstd]}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {oneOf: [{type: object}, {type: array, items: {type: object}}]}
          application/x-ndjson: {}
          application/jsonl: {}
          text/csv: {}
          text/tab-separated-values: {}
          application/vnd.apache.arrow.stream: {}
          application/vnd.apache.arrow.file: {}
          application/vnd.apache.parquet: {}
      responses: &counted
        "200":
          description: The counts are on disk, from this request or from an earlier one with its key
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status: {enum: [counted, duplicate]}
        "429": {$ref: "#/components/responses/TryAgain"}
        "503": {$ref: "#/components/responses/TryAgain"}
        default: *refused
  /api/v1/monitors/{name}/profiles:
    parameters: *monitor
    post:
      operationId: postProfile
      summary: Add a profile that was counted elsewhere
      parameters: [{$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody:
        required: true
        content: &profile
          application/vnd.driftmon.profile: {}
      responses: *counted
  /api/v1/monitors/{name}/accept:
    parameters: *monitor
    post:
      operationId: accept
      summary: Make the present data the new normal
      requestBody: &columns
        description: The columns; all that alert if there is no body
        content:
          application/json: {schema: {$ref: "#/components/schemas/Columns"}}
      responses: &changed
        "200":
          description: The columns that this changed
          content:
            application/json: {schema: {$ref: "#/components/schemas/Columns"}}
        default: *refused
    delete:
      operationId: undoAccept
      summary: Undo an acceptance
      requestBody: *columns
      responses: *changed
  /api/v1/monitors/{name}/settings:
    parameters: *monitor
    get:
      operationId: getSettings
      summary: The settings under which a sender must count its profiles
      responses:
        "200":
          description: The settings, spelled as in the configuration
          content:
            application/json:
              schema:
                type: object
                required: [counting, input, every, timezone, profile_version]
                properties:
                  counting: {type: object, description: "columns, segments, pairs and model"}
                  profile_version: {type: integer, description: The newest profile format that the daemon reads}
                  input: {type: object, description: "read, where and time_column"}
                  every: {type: string, examples: [5m]}
                  timezone: {type: string}
        default: *refused
  /api/v1/monitors/{name}/profile:
    parameters: *monitor
    get:
      operationId: getProfile
      summary: One profile of all the rows that the monitor retains
      responses:
        "200": {description: A .dmp file, content: *profile}
        default: *refused
  /api/v1/backup:
    get:
      operationId: backup
      summary: A consistent copy of the state
      responses:
        "200": {description: The database, content: {application/vnd.sqlite3: {}}}
        default: *refused
  /api/v1/openapi.json:
    get:
      operationId: getOpenApi
      summary: This description
      responses:
        "200": {description: OpenAPI 3.1, content: {application/json: {}}}
        default: *refused
  /metrics:
    get:
      operationId: getMetrics
      summary: Prometheus metrics
      security: []
      responses:
        "200": {description: Prometheus text format, content: {text/plain: {}}}
  /healthz:
    get:
      operationId: getHealth
      summary: Liveness probe
      security: []
      responses:
        "200": {description: The daemon answers}
  /readyz:
    get:
      operationId: getReadiness
      summary: Readiness probe
      security: []
      responses:
        "200": {description: State and references are loaded}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic, description: "Any user name, and the token as the password"}
  parameters:
    Name: {name: name, in: path, required: true, schema: {type: string}}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: A request whose key was counted before is answered with 200 and not counted
      schema: {type: string, maxLength: 256}
  responses:
    Refused:
      description: >-
        Nothing changed. 400 bad input, 401 no token, 403 not allowed, 404 no such monitor, 408 a stalled body,
        409 a profile counted under other settings, 413 past a limit, 415 an unknown media type
      content: &error
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}}}
    TryAgain:
      description: Nothing was counted. 429 overload, 503 the state cannot be written
      headers:
        Retry-After: {schema: {type: integer}}
      content: *error
  schemas:
    Columns:
      type: object
      additionalProperties: false
      properties:
        columns: {type: array, items: {type: string}}
    Subject:
      type: object
      description: What an alert or event is about. Parts that do not apply are empty
      properties:
        measure: {type: string}
        column: {type: string}
        paired_with: {type: string}
        segment_by: {type: string}
        segment: {type: string}
    Alert:
      $ref: "#/components/schemas/Subject"
      required: [measure, state, severity, since, summary]
      properties:
        state: {enum: [pending, firing]}
        severity: {enum: [warning, critical]}
        since: {type: string, format: date-time}
        summary: {type: string}
    Event:
      $ref: "#/components/schemas/Subject"
      required: [time, kind, summary]
      properties:
        time: {type: string, format: date-time}
        kind: {enum: [firing, resolved, accepted, undone, relearned, reference, restarted]}
        severity: &severity {enum: [warning, critical, null]}
        summary: {type: string}
    Monitor:
      type: object
      required: [name, rows, late_rows, rejected, window_end, columns, alerts, reference, sources, error]
      properties:
        name: {type: string}
        rows: {type: integer, description: Rows counted over the monitor's lifetime}
        late_rows: {type: integer}
        rejected: {type: object, description: Refusals by reason, additionalProperties: {type: integer}}
        window_end: &time {type: [string, "null"], format: date-time}
        columns: {type: object, description: Columns by status, additionalProperties: {type: integer}}
        alerts: {type: array, items: {$ref: "#/components/schemas/Alert"}}
        reference: {type: object, additionalProperties: {type: string}}
        sources:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              error: {type: [string, "null"]}
              failures: {type: integer}
              lag: {type: integer}
        error: {type: [string, "null"], description: Why the latest evaluation failed}
    Report:
      type: object
      description: The manual's page on measures explains every key. An unknown figure is null
      required: [window_start, window_end, rows, reference_rows, schema, columns, pairs, segments]
      properties:
        window_start: *time
        window_end: *time
        rows: {type: integer}
        reference_rows: {type: integer}
        schema: {type: object, required: [added, removed, retyped]}
        columns: {type: object, additionalProperties: {$ref: "#/components/schemas/Column"}}
        pairs: {type: array, items: {type: object, required: [columns, status, mutual_information]}}
        segments: {type: array, items: {type: object, required: [by, value, columns]}}
    Column:
      type: object
      required: [kind, status, severity, js, threshold, bins]
      properties:
        kind: {enum: [number, category, text, null]}
        status: {enum: [ok, drift, warming_up, too_few_rows, coarse, skipped]}
        severity: *severity
        js: &figure {type: [number, "null"]}
        threshold: *figure
        kl: *figure
        entropy: *figure
        reference_entropy: *figure
        cross_entropy: *figure
        null_ratio: *figure
        bins:
          type: array
          items:
            type: object
            properties:
              label: {type: string}
              reference: {type: number}
              current: {type: number}
