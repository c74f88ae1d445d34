realtime: true

input:
  webhook: {instance_id: soak}

pipeline:
  processors:
    - mapping: root = this.without("card")
    - label: answer
      respond_to_webhook: {type: json, source: upstream_stream}

output:
  http_client: {url: "${UPSTREAM}"}
