input:
  broker:
    inputs:
      - http_server: {path: "/to/{route}", allowed_verbs: [GET, POST], timeout: 2s}
      - http_server:
          address: ${TLS_ADDRESS}
          path: /to/{route}
          timeout: 2s
          cert_file: ${CERT}
          key_file: ${KEY}

limits: {header_timeout: 3s, idle_timeout: 3s}

cache_resources:
  - {label: brief, memory: {default_ttl: 2s}}
  - {label: recent, lru: {cap: 100}}
  - {label: stored, sqlite: {default_ttl: 2s}}

output:
  switch:
    cases:
      - check: '@route == "mapping"'
        output:
          processors: [{mapping: 'root = this.without("card")'}]
          http_client: &upstream
            url: ${UPSTREAM}
            forward_request: true
            propagate_response: true

      - check: '@route == "multipart"'
        output:
          processors: [{mapping: root = content().uppercase()}]
          http_client: *upstream

      - check: '@route == "tls"'
        output:
          http_client:
            <<: *upstream
            url: ${TLS_UPSTREAM}
            tls: {enabled: true, root_cas_file: "${AUTHORITY}"}

      - check: '@route == "h2c"'
        output:
          http_client:
            <<: *upstream
            url: ${H2C_UPSTREAM}

      - check: '@route == "copy"'
        output:
          broker:
            pattern: fan_out
            outputs:
              - kafka: {addresses: ["${KAFKA}"], topic: copies}
              - http_client: *upstream

      - check: '@route == "spool"'
        output:
          label: spooled
          spool:
            output:
              http_client: {url: "${UPSTREAM}"}

      - check: '@route == "tap"'
        output:
          tap:
            output:
              http_client: *upstream
            archive:
              label: archive
              spool:
                output:
                  kafka: {addresses: ["${KAFKA}"], topic: exchanges}

      - check: '@route == "workers"'
        output:
          kafka:
            addresses: ["${KAFKA}"]
            topic: requests
            partitioner: round_robin
            propagate_response: true
            reply_topic: replies

      # Every key is new, so that only expiry and eviction keep the caches small.
      - check: '@route == "caches"'
        output:
          processors:
            - cache: {resource: brief, operator: set, key: '${! this.n }', value: '${! content() }'}
            - cache: {resource: recent, operator: set, key: '${! this.n }', value: '${! content() }'}
            - cache: {resource: stored, operator: set, key: '${! this.n }', value: '${! content() }'}
            - cache: {resource: recent, operator: get, key: '${! this.n }'}
          sync_response: {}

      - check: '@route == "sql"'
        output:
          processors:
            - sql_transform: {query: SELECT sum(n) AS total FROM input}
          sync_response: {}

      - output:
          http_client: *upstream
