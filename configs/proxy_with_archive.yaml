input:
  http_server:
    path: /post

output:
  broker:
    pattern: fan_out
    outputs:
      - kafka:
          addresses: ["localhost:9092"]
          topic: request_archive

      - http_client:
          url: http://localhost:4196/post
          verb: POST
          propagate_response: true
