# Routes records to one topic for each type. Records that cannot be read go to a separate topic.
input:
  kafka:
    addresses: ["${KAFKA:localhost:9092}"]
    topics: ["${TOPIC:events}"]
    consumer_group: router

pipeline:
  processors:
    - bloblang: |
        root = this
        root.source = meta("kafka_topic")
        meta type = this.type.not_empty().lowercase()

output:
  switch:
    cases:
      - check: errored()
        output:
          kafka: &kafka
            addresses: ["${KAFKA:localhost:9092}"]
            topic: unreadable
      - check: '["click", "view"].contains(@type)'
        output:
          kafka:
            <<: *kafka
            topic: ${! @type }s
      - output:
          drop: {}
