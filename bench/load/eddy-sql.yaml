http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

pipeline:
  processors:
    - sql_transform:
        query: SELECT active, count(*) AS count FROM input GROUP BY active ORDER BY active

output:
  sync_response: {}
