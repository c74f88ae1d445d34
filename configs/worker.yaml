# Answers the requests of front.yaml. Workers in one group share the topic's partitions.
http:
  address: 127.0.0.1:${WORKER_PORT:4196}

input:
  kafka:
    addresses: ["${KAFKA:localhost:9092}"]
    topics: [quote_requests]
    consumer_group: quote_workers

pipeline:
  processors:
    - mapping: |
        root.item = this.item
        root.cents = if this.quantity.or(0) > 0 { this.quantity * 250 } else { throw("quantity must be above 0") }

output:
  sync_response: {}
