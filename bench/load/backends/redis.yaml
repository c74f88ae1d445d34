http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

pipeline:
  # Bento would otherwise have one call in flight for each core.
  threads: 64
  processors:
    - redis:
        url: ${REDIS}
        command: set
        args_mapping: root = ["${CASE}", content()]

output:
  sync_response: {}
