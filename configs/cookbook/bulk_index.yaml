# Batches documents into gzipped bulk requests. Each caller waits until its batch is delivered.
input:
  http_server:
    path: /documents

output:
  http_client:
    url: ${UPSTREAM:http://localhost:9200}/_bulk
    verb: POST
    headers:
      Content-Type: application/x-ndjson
      Content-Encoding: gzip
    batching:
      count: ${BATCH_SIZE:500}
      period: ${BATCH_PERIOD:1s}
      processors:
        - mapping: |
            root = [{"index": {"_id": this.id}}, this].map_each(line -> line.string()).join("\n")
        - archive:
            format: lines
        - mapping: root = content().string() + "\n"
        - compress:
            algorithm: gzip
