http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post
    rate_limit: shared

output:
  drop: {}

rate_limit_resources:
  - label: shared
    redis: {url: "${REDIS}", key: "${CASE}", count: 1000000000, interval: 24h}
