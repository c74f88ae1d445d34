http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

pipeline:
  # Bento would otherwise have one call in flight for each core.
  threads: 64
  processors:
    - sql_raw:
        driver: postgres
        dsn: ${POSTGRES}
        query: INSERT INTO orders VALUES ($1, $2) RETURNING octet_length(body) AS bytes
        args_mapping: root = ["${CASE}", content().string()]
        conn_max_open: 8
        conn_max_idle: 8

output:
  sync_response: {}
