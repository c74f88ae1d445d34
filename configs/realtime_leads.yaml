# Receives leads from API users and responds immediately. Then enriches them and writes to Kafka.
name: leads
realtime: true

input:
  webhook:
    instance_id: acme
    schema:
      type: object
      required: [email]
      properties:
        email: {type: string}

pipeline:
  processors:
    - label: clean
      mapping: root = this.without("password")
    # From here on the lead is in the journal, and the caller has its response.
    # With a label, a new version of this pipeline takes over the leads that still wait.
    - label: answer
      respond_to_webhook: {status: 202, type: json, source: upstream_stream}
    - label: enrich
      http:
        url: ${ENRICH_URL:http://127.0.0.1:9000/enrich}

output:
  kafka:
    addresses: ["${KAFKA:127.0.0.1:9092}"]
    topic: leads
