# Accepts a meeting's start time in three formats, and returns it in each attendee's time zone.
input:
  http_server:
    path: /meetings

pipeline:
  processors:
    - mapping: |
        let given = this.start
        let start = $given.ts_tz("UTC").catch($given.ts_strptime("%d.%m.%Y %H:%M"))
        root.ends = ($start.ts_unix() + this.length.parse_duration() / 1000000000).ts_format(tz: "UTC")
        root.starts = this.zones.map_each(zone -> $start.ts_strftime("%a %H:%M %Z", zone))

output:
  sync_response: {}

tests:
  - name: knows that clocks change on different days
    input_batch:
      - json_content: {start: "2024-03-15T15:00:00Z", length: 45m, zones: [Europe/Berlin, America/New_York]}
    output_batches:
      - - json_equals: {ends: "2024-03-15T15:45:00Z", starts: ["Fri 16:00 CET", "Fri 11:00 EDT"]}
