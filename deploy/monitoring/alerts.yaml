# Prometheus alert rules for eddy. `scripts/promtool test rules deploy/monitoring/alerts_test.yaml`
# tests them.
groups:
  - name: eddy
    rules:
      # This knows eddy's targets by their series, so it needs no job name.
      - alert: EddyDown
        expr: up == 0 and on (job, instance) max_over_time(eddy_config_generation[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes"

      # The second condition keeps a single error on a quiet route from firing.
      - alert: EddyHighErrorRate
        expr: |
          sum by (job, pipeline, path, label) (rate(eddy_http_requests_total{status=~"5.."}[5m]))
            / sum by (job, pipeline, path, label) (rate(eddy_http_requests_total[5m])) > 0.05
          and
          sum by (job, pipeline, path, label) (increase(eddy_http_requests_total{status=~"5.."}[5m])) >= 5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.path }} answers {{ $value | humanizePercentage }} of requests with 5xx"

      # A request lasts until its last byte, so leave out the routes that stream.
      - alert: EddyHighLatency
        expr: |
          histogram_quantile(0.99, sum by (job, pipeline, path, label, le) (
            rate(eddy_http_request_duration_seconds_bucket[5m]))) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the requests to {{ $labels.path }} take more than 2.5 s"

      - alert: EddyOutputFailing
        expr: |
          rate(output_error[5m]) > 0 unless rate(output_sent[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.path }} fails every delivery"

      - alert: EddyUpstreamDown
        expr: min by (job, instance, pipeline, upstream) (eddy_upstream_up) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} avoids the server {{ $labels.upstream }}"

      - alert: EddyServiceDown
        expr: eddy_service_down == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.path }} cannot reach its {{ $labels.service }}"

      - alert: EddyInputDown
        expr: eddy_input_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.path }} cannot read"

      - alert: EddyPipelineDown
        expr: eddy_pipeline_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The pipeline {{ $labels.pipeline }} has failed"

      - alert: EddyKafkaDisconnected
        expr: eddy_kafka_connected == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.path }} is connected to no Kafka broker"

      - alert: EddyKafkaPartitionsUnavailable
        expr: eddy_kafka_unavailable_partitions > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} partitions of {{ $labels.path }} have no working leader"

      - alert: EddyJournalBehind
        expr: eddy_journal_oldest_age_seconds > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The next entry of {{ $labels.path }} has waited {{ $value | humanizeDuration }}"

      - alert: EddyJournalEntriesSetAside
        expr: eddy_journal_set_aside_entries > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} entries of {{ $labels.path }} have failed for good"

      - alert: EddyJournalEntriesUnclaimed
        expr: eddy_journal_unclaimed_entries > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No component delivers {{ $value }} entries on {{ $labels.instance }}"

      # Damage is often found at the start, before a scrape could see the counter at zero.
      - alert: EddyJournalEntriesLost
        expr: eddy_journal_lost_entries_total > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost {{ $value }} entries to a damaged journal"

      - alert: EddyReloadFailed
        expr: increase(eddy_config_reload_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A reload failed on {{ $labels.instance }}"

      - alert: EddyAccessLogDropping
        expr: rate(eddy_access_log_dropped_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} drops lines of its access log"
