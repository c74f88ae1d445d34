http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

pipeline:
  # Bento would otherwise have one call in flight for each core.
  threads: 64
  processors:
    - sql_select:
        driver: postgres
        dsn: ${POSTGRES}
        table: customers
        columns: [id, name, country]
        where: id <= ?
        suffix: ORDER BY id
        args_mapping: root = [this.orders.length()]
        conn_max_open: 8
        conn_max_idle: 8

output:
  sync_response: {}
