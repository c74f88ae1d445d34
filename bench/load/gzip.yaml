# eddy and Bento both run this.
http:
  address: 127.0.0.1:${PORT}

logger:
  level: "OFF"

input:
  http_server:
    path: /post

pipeline:
  processors:
    - compress: {algorithm: gzip}

output:
  sync_response: {}
