# Looks up a list of IDs, four at a time. A failed lookup gives an error entry in the result.
input:
  http_server:
    path: /lookup

pipeline:
  processors:
    - bounds_check:
        max_part_size: 65536
    - mapping: 'root = this.ids.unique().map_each(id -> {"id": id})'
    - unarchive:
        format: json_array
    - parallel:
        cap: 4
        processors:
          - http:
              url: ${UPSTREAM:http://localhost:8080}/products/${! this.id }
              verb: GET
              retries: 0
              rate_limit: products
          - catch:
              - mutation: root.status = @http_status_code
    - archive:
        format: json_array

output:
  sync_response: {}

rate_limit_resources:
  - label: products
    local:
      count: 500
      interval: 1s
