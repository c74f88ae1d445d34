http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

pipeline:
  processors:
    - protobuf:
        operator: to_json
        message: shop.Orders
        import_paths: ["${DATA}"]
        use_proto_names: true
        emit_unpopulated: true

output:
  sync_response: {}
