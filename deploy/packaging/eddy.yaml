# The pipeline of eddy.service: a reverse proxy that only this machine can reach.
# After a change, run `systemctl reload eddy`. There are more in /usr/share/doc/eddy/examples.
name: eddy

http:
  address: 127.0.0.1:4195 # /ready and /metrics, without authentication

input:
  http_server:
    address: 127.0.0.1:8080
    path: /
    allowed_verbs: ["*"]
    timeout: 30s

output:
  http_client:
    url: http://127.0.0.1:9000
    forward_request: true
    propagate_response: true
