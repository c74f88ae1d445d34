# Splits an upload of JSON lines by tenant, and appends each tenant's events to a file for the day.
input:
  http_server:
    path: /events

pipeline:
  processors:
    - unarchive:
        format: lines
    - mapping: |
        root = if content().length() == 0 { deleted() } else { this.without("tenant") }
        meta file = "%s/%s".format(this.tenant, this.at.ts_format("2006-01-02", "UTC")).catch(deleted())
    - group_by_value:
        value: ${! @file }
    - archive:
        format: lines

output:
  file:
    path: events/${! @file }.jsonl
    codec: lines
