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
    archive:
      label: archive
      # This runs before anything reaches the disk. It also works on a body that was cut.
      # It masks `password` in JSON and in URL-encoded forms, both ways.
      processors:
        - mutation: |
            map masked {
              root = this.
                re_replace_all("""["]password"\s*:\s*"(\\.|[^"\\])*"?""", "\"password\":\"***\"").
                re_replace_all("""\bpassword=[^&\s"]*""", "password=***")
            }
            root.request.body = if this.request.body != null { this.request.body.apply("masked") }
            root.response.body = if this.response.body != null { this.response.body.apply("masked") }
      spool:
        output:
          kafka:
            addresses: ["${KAFKA:127.0.0.1:9092}"]
            topic: ${TOPIC:exchanges}
            key: ${! this.id }

shutdown_timeout: 35s # above the timeout of a request
