# Puts a JSON API in front of a service that only supports XML.
input:
  http_server:
    path: /stock/{sku}
    allowed_verbs: [GET]

pipeline:
  processors:
    - mapping: root = {"query":{"sku":@sku}}.format_xml(no_indent:true)
    - http:
        url: ${UPSTREAM:http://localhost:8080}/stock
        headers:
          Content-Type: application/xml
    - xml:
        operator: to_json
        cast: true
    - mapping: |
        root.sku = @sku
        root.depots = this.stock.depot.map_each(depot -> {"name": depot."-name", "count": depot.count})
        root.total = root.depots.map_each(depot -> depot.count).sum()

output:
  sync_response: {}
