http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

pipeline:
  # Bento would otherwise have one call in flight for each core.
  threads: 64
  processors:
    # Callers repeat one request, so the key makes each of them new.
    - dedupe: {cache: seen, key: '${! json("id") }-${! uuid_v4() }'}

output:
  drop: {}

cache_resources:
  - label: seen
    redis: {url: "${REDIS}", prefix: "${CASE}:", default_ttl: 1h}
