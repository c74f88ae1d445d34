# An archiving sidecar. Requests go to the service unchanged. A record of each request and response
# goes to the journal on disk and then to Kafka, so requests still succeed while Kafka is down.
name: sidecar

http:
  address: 127.0.0.1:4195 # /ready and /metrics, on a separate port from proxied requests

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
