http:
  address: 127.0.0.1:${PORT}

input:
  http_server:
    path: /post

pipeline:
  processors:
    - workflow:
        branches:
          total:
            request_map: root = this.orders.map_each(order -> order.items).flatten()
            processors:
              - mapping: root = this.map_each(item -> item.qty * item.cents).sum()
            result_map: root.total = this
          cities:
            request_map: root = this.orders.map_each(order -> order.customer.address.city)
            processors:
              - mapping: root = this.map_each(city -> city.uppercase())
            result_map: root.cities = this
          shipping:
            request_map: root.total = this.total
            processors:
              - mapping: root.free = this.total >= 5000
            result_map: root.free_shipping = this.free

output:
  sync_response: {}
