# Acknowledges readings immediately, and writes each sensor's statistics for every time window.
input:
  http_server:
    path: /readings
  processors:
    - metric:
        type: counter
        name: readings_total
        labels:
          sensor: ${! this.sensor }

buffer:
  memory:
    batch_policy:
      enabled: true
      count: ${WINDOW_SIZE:1000}
      period: ${WINDOW:10s}

pipeline:
  processors:
    - group_by_value:
        value: ${! json("sensor") }
    - mapping: |
        let values = json("value").from_all()
        root = if batch_index() > 0 { deleted() } else {
          {"sensor": this.sensor, "count": batch_size(), "max": $values.max(), "mean": $values.sum() / batch_size()}
        }

output:
  kafka:
    addresses: ["${KAFKA:localhost:9092}"]
    topic: ${TOPIC:statistics}
    key: ${! this.sensor }
