# Sums up the rows of a request: CSV, JSON or JSON Lines.
#   printf 'who,cents\nada,250\nbob,75\nada,100\n' | curl localhost:4195/totals --data-binary @-
name: totals
input:
  http_server:
    path: /totals

pipeline:
  processors:
    - sql_transform:
        query: SELECT who, sum(cents) AS total FROM input GROUP BY who ORDER BY total DESC

output:
  http_response:
    type: json
    source: upstream_stream
