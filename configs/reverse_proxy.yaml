# A reverse proxy for two copies of a service. Bodies stream, and WebSockets pass through.
http:
  address: 127.0.0.1:4195 # /ready and /metrics, on a separate port from proxied requests

listeners:
  - address: 127.0.0.1:8080

upstreams:
  service:
    servers: [http://127.0.0.1:9000, http://127.0.0.1:9001]

routes:
  - proxy: service
