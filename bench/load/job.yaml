# eddy and Bento both run this, with the processors of one job in data/jobs.yaml.
http:
  address: 127.0.0.1:${PORT}

logger:
  level: "OFF"

input:
  http_server:
    path: /post
    timeout: 60s

pipeline:
  processors: ${PROCESSORS}

output:
  sync_response: {}

cache_resources:
  - {label: memory, memory: {}}

rate_limit_resources:
  - {label: generous, local: {count: 1000000000}}
