input:
  http_server:
    path: /post

pipeline:
  processors:
    - mapping: root = content().uppercase()

output:
  sync_response: {}
