# An archiving sidecar. Requests go to the service as they are, and a record of each exchange goes
# to Kafka by way of the journal, so the service stays up while Kafka is away.
name: sidecar

http:
  address: 127.0.0.1:4195 # /ready and /metrics, apart from the service's own paths

input:
  http_server:
    address: ${ADDRESS:127.0.0.1:8080}
    path: /
    allowed_verbs: ["*"]
    timeout: 30s

output:
  tap:
    output:
      http_client:
        url: ${UPSTREAM:http://127.0.0.1:9000}
        forward_request: true
        propagate_response: true
    # Credentials are masked in every record, before it reaches the disk. To hide more:
    # redact: {fields: [ssn, card.number], patterns: ['\b\d{16}\b']}
    archive:
      label: archive
      spool:
        output:
          kafka:
            addresses: ["${KAFKA:127.0.0.1:9092}"]
            topic: ${TOPIC:exchanges}
            key: ${! request_id() }
