# Reads web server logs, and prints the failed requests as JSON.
input:
  file:
    paths: ["${LOGS:./logs}/*.log"]
    scanner:
      lines: {}

pipeline:
  processors:
    - mapping: |
        let line = content().string().re_find_object("""^(?P<ip>\S+) \S+ \S+ \[(?P<time>[^\]]+)\] "(?P<method>\S+) (?P<target>\S+)[^"]*" (?P<status>\d{3})""")
        root.file = @path.filepath_split().index(-1)
        root.at = $line.time.ts_parse("02/Jan/2006:15:04:05 -0700").ts_format("2006-01-02T15:04:05Z07:00", "UTC")
        root.path = $line.target.split("?").index(0)
        root.status = $line.status.number()
    - catch:
        - log:
            level: WARN
            message: skipping a line of ${! @path }
        - mapping: root = deleted()
    - mapping: root = if this.status < 500 { deleted() }

output:
  stdout: {}
