http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

pipeline:
  processors:
    - protobuf:
        operator: from_json
        message: shop.Orders
        import_paths: ["${DATA}"]

output:
  sync_response: {}
