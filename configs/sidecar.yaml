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
      # It covers JSON requests only: a password in a form or a response is archived as it is.
      processors:
        - mutation: |
            root.request.body = this.request.body.re_replace_all(
              """["]password"\s*:\s*"(\\.|[^"\\])*"?""", "\"password\":\"***\"")
      spool:
        output:
          kafka:
            addresses: ["${KAFKA:127.0.0.1:9092}"]
            topic: ${TOPIC:exchanges}
            key: ${! this.id }

shutdown_timeout: 35s # above the timeout of a request
