http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

pipeline:
  processors:
    - schema_registry_decode: {url: "${REGISTRY}", avro_raw_json: true}

output:
  sync_response: {}
