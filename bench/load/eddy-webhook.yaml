http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

pipeline:
  processors:
    - respond_to_webhook: {type: none}

output:
  drop: {}
