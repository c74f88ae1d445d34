# Each alert fires for its fault, and stays quiet before then and for the healthy series beside it.
rule_files: [alerts.yaml]
tests:
  - name: EddyDown
    interval: 1m
    input_series:
      - series: up{job="j", instance="a"}
        values: 1 1 0x10
      - series: eddy_config_generation{job="j", instance="a"}
        values: 1 1 stale
      - series: up{job="other", instance="b"}
        values: 0x12
    alert_rule_test:
      - {alertname: EddyDown, eval_time: 3m}
      - alertname: EddyDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, instance: a}
            exp_annotations: {summary: "a does not answer scrapes"}

  - name: EddyHighErrorRate
    interval: 1m
    input_series:
      - series: eddy_http_requests_total{path="a", status="200"}
        values: 0+75x20
      - series: eddy_http_requests_total{path="a", status="502"}
        values: 0+25x20
      - series: eddy_http_requests_total{path="fine", status="404"}
        values: 0+990x20
      - series: eddy_http_requests_total{path="fine", status="500"}
        values: 0+10x20
      - series: eddy_http_requests_total{path="quiet", status="500"}
        values: 0+0.5x20
    alert_rule_test:
      - {alertname: EddyHighErrorRate, eval_time: 4m}
      - alertname: EddyHighErrorRate
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, path: a}
            exp_annotations: {summary: "a answers 25% of requests with 5xx"}

  - name: EddyHighLatency
    interval: 1m
    input_series:
      - series: eddy_http_request_duration_seconds_bucket{path="a", le="2.5"}
        values: 0+90x20
      - series: eddy_http_request_duration_seconds_bucket{path="a", le="5"}
        values: 0+100x20
      - series: eddy_http_request_duration_seconds_bucket{path="a", le="+Inf"}
        values: 0+100x20
      - series: eddy_http_request_duration_seconds_bucket{path="fine", le="2.5"}
        values: 0+999x20
      - series: eddy_http_request_duration_seconds_bucket{path="fine", le="+Inf"}
        values: 0+1000x20
    alert_rule_test:
      - {alertname: EddyHighLatency, eval_time: 9m}
      - alertname: EddyHighLatency
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, path: a}
            exp_annotations: {summary: "Over 1% of the requests to a take more than 2.5 s"}

  - name: EddyOutputFailing
    interval: 1m
    input_series:
      - series: output_error{path="a"}
        values: 0+5x20
      - series: output_sent{path="a"}
        values: 7x20
      - series: output_error{path="flaky"}
        values: 0+5x20
      - series: output_sent{path="flaky"}
        values: 0+50x20
    alert_rule_test:
      - {alertname: EddyOutputFailing, eval_time: 9m}
      - alertname: EddyOutputFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, path: a}
            exp_annotations: {summary: "a fails every delivery"}

  - name: EddyUpstreamDown
    interval: 1m
    input_series:
      - series: eddy_upstream_up{instance="a", upstream="s1", path="x"}
        values: 1 0x10
      - series: eddy_upstream_up{instance="a", upstream="s1", path="y"}
        values: 1 0x10
      - series: eddy_upstream_up{instance="a", upstream="s2"}
        values: 1x10
    alert_rule_test:
      - {alertname: EddyUpstreamDown, eval_time: 2m}
      - alertname: EddyUpstreamDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, upstream: s1}
            exp_annotations: {summary: "a avoids the server s1"}

  - name: EddyServiceDown
    interval: 1m
    input_series:
      - series: eddy_service_down{path="a", service="redis"}
        values: 0 1x10
      - series: eddy_service_down{path="fine", service="s3"}
        values: 1 0x10
    alert_rule_test:
      - {alertname: EddyServiceDown, eval_time: 2m}
      - alertname: EddyServiceDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, path: a, service: redis}
            exp_annotations: {summary: "a cannot reach its redis"}

  - name: EddyInputDown
    interval: 1m
    input_series:
      - series: eddy_input_up{path="a"}
        values: 1 0x10
      - series: eddy_input_up{path="fine"}
        values: 1x10
    alert_rule_test:
      - {alertname: EddyInputDown, eval_time: 4m}
      - alertname: EddyInputDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, path: a}
            exp_annotations: {summary: "a cannot read"}

  - name: EddyPipelineDown
    interval: 1m
    input_series:
      - series: eddy_pipeline_up{pipeline="a"}
        values: 1 0x10
      - series: eddy_pipeline_up{pipeline="fine"}
        values: 1x10
    alert_rule_test:
      - {alertname: EddyPipelineDown, eval_time: 2m}
      - alertname: EddyPipelineDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: a}
            exp_annotations: {summary: "The pipeline a has failed"}

  - name: EddyKafkaDisconnected
    interval: 1m
    input_series:
      - series: eddy_kafka_connected{path="a"}
        values: 1 0x10
      - series: eddy_kafka_connected{path="fine"}
        values: 0 1x10
    alert_rule_test:
      - {alertname: EddyKafkaDisconnected, eval_time: 2m}
      - alertname: EddyKafkaDisconnected
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, path: a}
            exp_annotations: {summary: "a is connected to no Kafka broker"}

  - name: EddyKafkaPartitionsUnavailable
    interval: 1m
    input_series:
      - series: eddy_kafka_unavailable_partitions{path="a"}
        values: 0 3x10
      - series: eddy_kafka_unavailable_partitions{path="election"}
        values: 0 3 0x10
    alert_rule_test:
      - {alertname: EddyKafkaPartitionsUnavailable, eval_time: 4m}
      - alertname: EddyKafkaPartitionsUnavailable
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, path: a}
            exp_annotations: {summary: "3 partitions of a have no working leader"}

  - name: EddyJournalBehind
    interval: 1m
    input_series:
      - series: eddy_journal_oldest_age_seconds{path="a"}
        values: 0+60x30
      - series: eddy_journal_oldest_age_seconds{path="fine"}
        values: 5x30
    alert_rule_test:
      - {alertname: EddyJournalBehind, eval_time: 18m}
      - alertname: EddyJournalBehind
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, path: a}
            exp_annotations: {summary: "The next entry of a has waited 25m 0s"}

  - name: EddyJournalEntriesSetAside
    interval: 1m
    input_series:
      - series: eddy_journal_set_aside_entries{path="a"}
        values: 0 0 2 2 0
    alert_rule_test:
      - {alertname: EddyJournalEntriesSetAside, eval_time: 1m}
      - {alertname: EddyJournalEntriesSetAside, eval_time: 4m}
      - alertname: EddyJournalEntriesSetAside
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, path: a}
            exp_annotations: {summary: "2 entries of a have failed for good"}

  - name: EddyJournalEntriesUnclaimed
    interval: 1m
    input_series:
      - series: eddy_journal_unclaimed_entries{instance="a"}
        values: 4x20
      - series: eddy_journal_unclaimed_entries{instance="starting"}
        values: 4 0x20
    alert_rule_test:
      - {alertname: EddyJournalEntriesUnclaimed, eval_time: 10m}
      - alertname: EddyJournalEntriesUnclaimed
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "No component delivers 4 entries on a"}

  - name: EddyJournalEntriesLost
    interval: 1m
    input_series:
      - series: eddy_journal_lost_entries_total{instance="a"}
        values: _ _ 2 2
      - series: eddy_journal_lost_entries_total{instance="fine"}
        values: 0x4
    alert_rule_test:
      - {alertname: EddyJournalEntriesLost, eval_time: 1m}
      - alertname: EddyJournalEntriesLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "a has lost 2 entries to a damaged journal"}

  - name: EddyReloadFailed
    interval: 1m
    input_series:
      - series: eddy_config_reload_failures_total{instance="a"}
        values: 0 0 1x30
    alert_rule_test:
      - {alertname: EddyReloadFailed, eval_time: 1m}
      - {alertname: EddyReloadFailed, eval_time: 25m}
      - alertname: EddyReloadFailed
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "A reload failed on a"}

  - name: EddyAccessLogDropping
    interval: 1m
    input_series:
      - series: eddy_access_log_dropped_total{instance="a"}
        values: 0+9x20
      - series: eddy_access_log_dropped_total{instance="once"}
        values: 0 9x20
    alert_rule_test:
      - {alertname: EddyAccessLogDropping, eval_time: 8m}
      - alertname: EddyAccessLogDropping
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a drops lines of its access log"}
