# The service behind gateway.yaml.
http: {enabled: false}
listeners: [{address: "127.0.0.1:${SERVICE_PORT}"}]

routes:
  - path: /
    output: {sync_response: {}}
  - path: /pages/
    processors:
      - mapping: |
          root = range(0, 40).map_each(n -> "<li>Item %d of %s</li>".format(n, @http_server_request_path)).join()
    output: {sync_response: {}}
    response_headers: {Cache-Control: "max-age=60", ETag: '"7f3a"', Vary: Accept-Encoding}
  - path: /inventory.Stock/
    output: {sync_response: {}}
    response_headers: {Content-Type: application/grpc, grpc-status: "0"}
