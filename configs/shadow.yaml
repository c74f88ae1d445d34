# Serves callers from one service and copies their requests to its next version.
# Callers are not affected if the next version is slow or broken.
http:
  address: 127.0.0.1:4195

input:
  http_server:
    address: 127.0.0.1:8080
    path: /
    allowed_verbs: ["*"]
    timeout: 30s

output:
  broker:
    pattern: fan_out
    outputs:
      - http_client:
          url: http://127.0.0.1:9000
          forward_request: true
          propagate_response: true

      - mirror:
          percent: 100
          max_in_flight: 64 # copies beyond this limit are dropped and counted
          timeout: 5s
          output:
            http_client:
              url: http://127.0.0.1:9001
              forward_request: true
