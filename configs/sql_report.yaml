# Turns the rows of a request into a report that the caller downloads.
#   printf 'who,cents\nada,250\nbob,75\nada,100\n' | curl -OJ localhost:4195/report --data-binary @-
name: orders
input:
  http_server:
    path: /report

pipeline:
  processors:
    - label: totals
      sql_transform:
        query: SELECT who, sum(cents) AS total FROM input GROUP BY who
        output_format: csv
    - label: report
      file_put:
        directory: out
        filename: totals.csv
        keep: request

output:
  http_response:
    type: file
    source: upstream_artifact
    producer: report
    attachment_filename: report.csv
