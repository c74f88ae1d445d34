# eddy and Bento both run this. It gives what eddy-sql.yaml does, without SQL.
http:
  address: 127.0.0.1:${PORT}

logger:
  level: "OFF"

input:
  http_server:
    path: /post

pipeline:
  processors:
    - mapping: |
        let rows = this
        root = $rows.map_each(row -> if row.active { 1 } else { 0 }).unique().sort().map_each(n -> {
          "active": n, "count": $rows.filter(row -> row.active == (n == 1)).length()
        })

output:
  sync_response: {}
