# Two services behind one port. /api/ needs a key and is rate limited; the rest is public.
# Run it with the key in API_KEY.
http:
  address: 127.0.0.1:4195

listeners:
  - address: 127.0.0.1:8080

routes:
  - name: api
    path: /api/
    auth:
      api_key:
        keys: ["${API_KEY}"]
    rate_limit: {count: 100, interval: 1s, key: client_ip()}
    processors:
      - mapping: |
          meta "X-Api-Key" = deleted()
          meta Authorization = deleted()
    proxy: {url: "http://127.0.0.1:9000", strip_prefix: /api}

  - name: site
    path: /
    methods: [GET, HEAD]
    proxy: http://127.0.0.1:9001
    response: {compress: true}
