# Adds the customer's tier to each order, and caches lookups for five minutes.
input:
  http_server:
    path: /orders

pipeline:
  processors:
    - branch:
        request_map: |
          root = ""
          meta customer = this.customer_id.string()
        processors:
          - cached:
              cache: customers
              key: ${! @customer }
              processors:
                - label: lookup
                  http:
                    url: ${UPSTREAM:http://localhost:8080}/customers/${! @customer }
                    verb: GET
        result_map: root.tier = this.tier
    - mutation: |
        let discount = match this.tier {
          "gold" => 0.1
          _ => 0
        }
        root.total = (this.items.map_each(item -> item.price * item.count).sum() * (1 - $discount)).round()

output:
  sync_response: {}

cache_resources:
  - label: customers
    memory:
      default_ttl: 5m

tests:
  - name: gold customers pay less
    mocks:
      lookup:
        mapping: root.tier = "gold"
    input_batch:
      - json_content: {customer_id: 7, items: [{price: 500, count: 2}]}
    output_batches:
      - - json_contains: {tier: gold, total: 900}
