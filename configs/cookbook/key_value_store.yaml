# A key-value store in memory.
input:
  http_server:
    path: /keys/{key}
    allowed_verbs: [GET, PUT, DELETE]
    sync_response:
      status: ${! @status | 200 }

pipeline:
  processors:
    - switch:
        - check: '@http_server_verb == "PUT"'
          processors:
            - cache:
                resource: store
                operator: set
                key: ${! @key }
                value: ${! content() }
                ttl: 1h
        - check: '@http_server_verb == "DELETE"'
          processors:
            - cache:
                resource: store
                operator: delete
                key: ${! @key }
        - processors:
            - cache:
                resource: store
                operator: get
                key: ${! @key }
            - catch:
                - mapping: |
                    meta status = 404
                    root = "no such key"

output:
  sync_response: {}

cache_resources:
  - label: store
    memory:
      init_values:
        greeting: hello
