# The paths that the package's compiler profile is trained on.
http: {enabled: false}
listeners:
  - address: 127.0.0.1:${PLAIN_PORT}
  - {address: "127.0.0.1:${TLS_PORT}", cert_file: cert.pem, key_file: key.pem}
upstreams:
  service:
    servers: ["http://127.0.0.1:${SERVICE_PORT}"]

routes:
  - {path: /, proxy: "http://127.0.0.1:${SERVICE_PORT}"}
  - {path: /inventory.Stock/, proxy: "h2c://127.0.0.1:${SERVICE_PORT}"}
  - path: /accounts/{id}
    auth: {api_key: {keys: [training-key-0123456789]}}
    rate_limit: {count: 1000000, interval: 1s}
    proxy: {upstream: service, path: '/users/${! path_param("id") }'}
  - path: /mapped
    processors:
      - mapping: |
          root = this.without("owner")
          root.count = this.readings.length()
          root.site = this.site.uppercase()
    proxy: service
  - path: /summed
    processors:
      - mapping: |
          root.id = uuid_v4()
          root.warm = this.readings.filter(one -> one.celsius > 20).map_each(one -> one.sensor)
          root.total = this.readings.map_each(one -> one.celsius).sum()
    output: {sync_response: {}}
  - path: /redacted
    proxy: service
    response:
      processors: [{redact: {fields: [owner.phone]}}]
      compress: true
  - path: /archived
    proxy: service
    archive: {spool: {output: {file_archive: {directory: archive}}}}
