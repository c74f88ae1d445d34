http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

pipeline:
  processors:
    - schema_registry_encode: {url: "${REGISTRY}", subject: orders, avro_raw_json: true}

output:
  sync_response: {}
