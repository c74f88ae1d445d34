# Delivers records to a service. Records that it rejects go to another topic, with the reason.
input:
  kafka:
    addresses: ["${KAFKA:localhost:9092}"]
    topics: ["${TOPIC:orders}"]
    consumer_group: fulfilment

output:
  fallback:
    - http_client:
        url: ${UPSTREAM:http://localhost:8080}/orders/${! meta("kafka_key") }
        verb: PUT
        headers:
          Content-Type: application/json
        retries: 2
        retry_period: 100ms
        drop_on: [400]
    - kafka:
        addresses: ["${KAFKA:localhost:9092}"]
        topic: refused
      processors:
        - mapping: |
            root.order = this
            root.reason = meta("fallback_error")
