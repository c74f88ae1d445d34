# Receives GitHub's signed events, responds immediately, and forwards pushes to a build service.
name: github
realtime: true

input:
  webhook:
    auth:
      hmac:
        header: X-Hub-Signature-256
        prefix: sha256=
        secret: ${API_KEY}

pipeline:
  processors:
    - mapping: |
        root = if header("X-GitHub-Event") == "push" {
          {"repository": this.repository.full_name, "commit": this.after}
        } else {
          deleted()
        }
    - respond_to_webhook: {status: 202, type: json, source: upstream_stream}

output:
  http_client:
    url: ${BUILDS_URL:http://127.0.0.1:9000/builds}
