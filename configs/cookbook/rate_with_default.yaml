# Tries an unreliable service three times. If all attempts fail, uses a fixed exchange rate.
input:
  http_server:
    path: /convert

pipeline:
  processors:
    - branch:
        request_map: root.currency = this.currency
        processors:
          - retry:
              max_retries: 3
              backoff:
                initial_interval: 10ms
                max_interval: 100ms
              processors:
                - http:
                    url: ${UPSTREAM:http://localhost:8080}/rate
                    retries: 0
        result_map: root.rate = this.rate
    - catch:
        - mutation: |
            root.rate = 1.25
            root.estimated = true
    - mapping: |
        root.amount = "%.2f".format(this.amount * this.rate)
        root.estimated = this.estimated | false

output:
  sync_response: {}
