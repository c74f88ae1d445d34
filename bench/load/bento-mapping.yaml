http:
  address: 127.0.0.1:${PORT}

logger:
  level: "OFF"

input:
  http_server:
    path: /post

pipeline:
  processors:
    - mapping: ${MAPPING}

output:
  sync_response: {}
