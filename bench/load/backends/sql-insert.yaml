http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

output:
  sql_insert:
    driver: postgres
    dsn: ${POSTGRES}
    table: orders
    columns: [writer, body]
    args_mapping: root = ["${CASE}", content().string()]
    batching: {count: 32, period: 2ms}
