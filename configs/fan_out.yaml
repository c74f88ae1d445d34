input:
  http_server:
    path: /post

output:
  broker:
    pattern: fan_out
    outputs:
      - kafka:
          addresses: ["localhost:9092"]
          topic: foo_topic

      - sync_response: {}
        processors:
          - mapping: root = content().uppercase()
