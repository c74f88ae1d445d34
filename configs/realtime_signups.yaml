# The walk-through in docs/realtime.md. It needs nothing but eddy.
name: signups
realtime: true

input:
  webhook:
    instance_id: acme

pipeline:
  processors:
    - label: clean
      mapping: root = this.without("password")
    - label: answer
      respond_to_webhook: {status: 202, type: json, source: upstream_stream}
    - label: classify
      mapping: |
        root = this
        root.domain = this.email.split("@").index(-1)

output:
  file:
    path: signups.jsonl
