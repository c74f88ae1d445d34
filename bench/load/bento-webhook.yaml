http:
  address: 127.0.0.1:${PORT}

logger:
  level: "OFF"

input:
  http_server:
    path: /post
    timeout: 60s

buffer:
  sqlite:
    path: buffer.db

output:
  drop: {}
