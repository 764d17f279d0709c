# Clusters named `ok…` come close to each alert, and must not raise it.
rule_files:
  - ../../../monitoring/rules/slurm-recording.yml
  - ../../../monitoring/rules/slurm-alerts.yml
tests:
  - name: the controller is down only if no exporter reaches it
    interval: 1m
    input_series:
      - { series: 'slurm_up{cluster="bad", instance="a"}', values: 1x4 0x10 1x5 }
      - { series: 'slurm_up{cluster="bad", instance="b"}', values: 1x4 0x10 1x5 }
      - { series: 'slurm_up{cluster="ok", instance="a"}', values: 0x20 }
      - { series: 'slurm_up{cluster="ok", instance="b"}', values: 1x20 }
    alert_rule_test:
      - { alertname: SlurmControllerDown, eval_time: 7m, exp_alerts: [] }
      - alertname: SlurmControllerDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: { cluster: bad, severity: critical }
            exp_annotations:
              summary: No exporter gets an answer from slurmctld.
              runbook: runbook.md#slurmcontrollerdown
      - { alertname: SlurmControllerDown, eval_time: 17m, exp_alerts: [] }

  - name: a backup that is down is reported while the primary works
    interval: 1m
    input_series:
      - { series: 'slurm_up{cluster="bad", instance="a"}', values: 1x20 }
      - { series: 'slurm_controller_up{cluster="bad", instance="a", host="ctl1", role="primary"}', values: 1x20 }
      - { series: 'slurm_controller_up{cluster="bad", instance="a", host="ctl2", role="backup"}', values: 0x20 }
      # SlurmControllerDown covers this one.
      - { series: 'slurm_up{cluster="ok", instance="a"}', values: 0x20 }
      - { series: 'slurm_controller_up{cluster="ok", instance="a", host="ctl1", role="primary"}', values: 0x20 }
    alert_rule_test:
      - { alertname: SlurmControllerHostDown, eval_time: 9m, exp_alerts: [] }
      - alertname: SlurmControllerHostDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: { cluster: bad, host: ctl2, role: backup, severity: warning }
            exp_annotations:
              summary: The backup controller on ctl2 does not answer.
              runbook: runbook.md#slurmcontrollerhostdown

  - name: an exporter that cannot be scraped, under any job name
    interval: 1m
    input_series:
      - { series: 'up{cluster="bad", instance="a", job="slurm"}', values: 0x20 }
      - { series: 'up{cluster="bad", instance="b", job="hpc"}', values: 1x2 0x17 }
      - { series: 'slurm_up{cluster="bad", instance="b", job="hpc"}', values: 1x2 stale }
      - { series: 'up{cluster="ok", instance="a", job="node"}', values: 0x20 }
      - { series: 'up{cluster="ok", instance="a", job="slurm"}', values: 1x20 }
      - { series: 'slurm_up{cluster="ok", instance="a", job="slurm"}', values: 1x20 }
    alert_rule_test:
      - { alertname: SlurmExporterDown, eval_time: 4m, exp_alerts: [] }
      - alertname: SlurmExporterDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { cluster: bad, instance: a, job: slurm, severity: warning }
            exp_annotations:
              summary: Prometheus cannot scrape a.
              runbook: runbook.md#slurmexporterdown
          - exp_labels: { cluster: bad, instance: b, job: hpc, severity: warning }
            exp_annotations:
              summary: Prometheus cannot scrape b.
              runbook: runbook.md#slurmexporterdown

  - name: no leader, two leaders, and a takeover that is neither
    interval: 1m
    input_series:
      - { series: 'slurm_up{cluster="none", instance="a"}', values: 1x20 }
      - { series: 'slurm_exporter_leader{cluster="none", instance="a"}', values: 0x20 }
      - { series: 'slurm_up{cluster="two", instance="a"}', values: 1x20 }
      - { series: 'slurm_exporter_leader{cluster="two", instance="a"}', values: 1x20 }
      - { series: 'slurm_exporter_leader{cluster="two", instance="b"}', values: 1x20 }
      # The second runs with --no-leader-only.
      - { series: 'slurm_exporter_leader{cluster="forced", instance="a"}', values: 1x20 }
      - { series: 'slurm_exporter_leader{cluster="forced", instance="b"}', values: 0x20 }
      - { series: 'slurm_exporter_collector_success{cluster="forced", instance="b", collector="node"}', values: 1x20 }
      - { series: 'slurm_up{cluster="ok", instance="a"}', values: 1x20 }
      - { series: 'slurm_exporter_leader{cluster="ok", instance="a"}', values: 1x5 0x14 }
      - { series: 'slurm_exporter_collector_success{cluster="ok", instance="a", collector="node"}', values: 1x5 stale }
      - { series: 'slurm_exporter_leader{cluster="ok", instance="b"}', values: 0x7 1x12 }
      - { series: 'slurm_up{cluster="ok-down", instance="a"}', values: 0x20 }
    alert_rule_test:
      - { alertname: SlurmNoLeader, eval_time: 4m, exp_alerts: [] }
      - { alertname: SlurmSeveralLeaders, eval_time: 4m, exp_alerts: [] }
      - alertname: SlurmNoLeader
        eval_time: 15m
        exp_alerts:
          - exp_labels: { cluster: none, severity: warning }
            exp_annotations:
              summary: The controller is up, but no exporter exports the cluster.
              runbook: runbook.md#slurmnoleader
      - alertname: SlurmSeveralLeaders
        eval_time: 15m
        exp_alerts:
          - exp_labels: { cluster: two, severity: warning }
            exp_annotations:
              summary: 2 exporters export the same cluster.
              runbook: runbook.md#slurmseveralleaders
          - exp_labels: { cluster: forced, severity: warning }
            exp_annotations:
              summary: 2 exporters export the same cluster.
              runbook: runbook.md#slurmseveralleaders

  - name: collectors that fail or whose refreshes have become rare are one alert
    interval: 1m
    input_series:
      - { series: 'slurm_up{cluster="bad", instance="a"}', values: 1x30 }
      - { series: 'slurm_exporter_collector_success{cluster="bad", instance="a", collector="job"}', values: 0x30 }
      - { series: 'slurm_exporter_collector_success{cluster="bad", instance="a", collector="node"}', values: 1x30 }
      - { series: 'slurm_exporter_collector_last_success_timestamp_seconds{cluster="bad", instance="a", collector="node"}', values: 0x30 }
      - { series: 'slurm_up{cluster="ok", instance="a"}', values: 1x30 }
      - { series: 'slurm_exporter_collector_success{cluster="ok", instance="a", collector="node"}', values: 1x30 }
      - { series: 'slurm_exporter_collector_last_success_timestamp_seconds{cluster="ok", instance="a", collector="node"}', values: 0+60x30 }
      - { series: 'slurm_up{cluster="rare", instance="a"}', values: 1x30 }
      - { series: 'slurm_exporter_collector_last_success_timestamp_seconds{cluster="rare", instance="a", collector="node"}', values: 0x30 }
      # These two have alerts of their own.
      - { series: 'slurm_up{cluster="private", instance="a"}', values: 1x30 }
      - { series: 'slurm_exporter_view_restricted{cluster="private", instance="a", data="jobs"}', values: 1x30 }
      - { series: 'slurm_exporter_collector_success{cluster="private", instance="a", collector="job"}', values: 0x30 }
      - { series: 'slurm_up{cluster="no-dbd", instance="a"}', values: 1x30 }
      - { series: 'slurm_accounting_up{cluster="no-dbd", instance="a"}', values: 0x30 }
      - { series: 'slurm_exporter_collector_success{cluster="no-dbd", instance="a", collector="efficiency"}', values: 0x30 }
      - { series: 'slurm_exporter_collector_success{cluster="ok", instance="a", collector="scheduler"}', values: 0x30 }
      - { series: 'slurm_exporter_source_skipped{cluster="ok", instance="a", source="statistics"}', values: 1x30 }
      - { series: 'slurm_up{cluster="ok-down", instance="a"}', values: 0x30 }
      - { series: 'slurm_exporter_collector_success{cluster="ok-down", instance="a", collector="node"}', values: 0x30 }
    alert_rule_test:
      - { alertname: SlurmDataStale, eval_time: 9m, exp_alerts: [] }
      - alertname: SlurmDataStale
        eval_time: 25m
        exp_alerts:
          - exp_labels: { cluster: bad, collector: job, severity: warning }
            exp_annotations:
              summary: The job collector has no fresh data.
              runbook: runbook.md#slurmdatastale
          - exp_labels: { cluster: rare, collector: node, severity: warning }
            exp_annotations:
              summary: The node collector has no fresh data.
              runbook: runbook.md#slurmdatastale

  - name: a restricted view is one alert for both exporters
    interval: 1m
    input_series:
      - { series: 'slurm_exporter_view_restricted{cluster="bad", instance="a", data="jobs"}', values: 1x20 }
      - { series: 'slurm_exporter_view_restricted{cluster="bad", instance="b", data="jobs"}', values: 1x20 }
      - { series: 'slurm_exporter_view_restricted{cluster="bad", instance="a", data="usage"}', values: _ 1x19 }
      - { series: 'slurm_exporter_view_restricted{cluster="ok", instance="a", data="jobs"}', values: 0x20 }
    alert_rule_test:
      - { alertname: SlurmViewRestricted, eval_time: 9m, exp_alerts: [] }
      - alertname: SlurmViewRestricted
        eval_time: 11m
        exp_alerts:
          - exp_labels: { cluster: bad, data: jobs, severity: warning }
            exp_annotations:
              summary: PrivateData hides jobs from the exporter.
              runbook: runbook.md#slurmviewrestricted

  - name: parse errors count only while they grow
    interval: 1m
    input_series:
      - { series: 'slurm_exporter_parse_errors_total{cluster="bad", instance="a", kind="gres"}', values: 0+4x10 40x50 }
      - { series: 'slurm_exporter_parse_errors_total{cluster="ok", instance="a", kind="constraint"}', values: 0+4x60 }
      - { series: 'slurm_exporter_parse_errors_total{cluster="ok", instance="a", kind="gres"}', values: 7x60 }
    alert_rule_test:
      - alertname: SlurmRecordsUnreadable
        eval_time: 15m
        exp_alerts:
          - exp_labels: { cluster: bad, kind: gres, severity: warning }
            exp_annotations:
              summary: The exporter cannot read some gres strings, so sums are too low.
              runbook: runbook.md#slurmrecordsunreadable
      - { alertname: SlurmRecordsUnreadable, eval_time: 50m, exp_alerts: [] }

  - name: series that are left out, and job events that may be lost, for longer than a burst
    interval: 1m
    input_series:
      - { series: 'slurm_exporter_omitted_series{cluster="bad", instance="a", family="slurm_node_job"}', values: 400000x20 }
      - { series: 'slurm_exporter_omitted_series{cluster="bad", instance="a", family="slurm_job_gpu"}', values: 7x20 }
      - { series: 'slurm_exporter_events_at_risk{cluster="bad", instance="a"}', values: 1x20 }
      - { series: 'slurm_exporter_events_at_risk{cluster="bad", instance="b"}', values: 1x20 }
      - { series: 'slurm_exporter_omitted_series{cluster="ok", instance="a", family="slurm_node_job"}', values: 9x10 0x10 }
      - { series: 'slurm_exporter_events_at_risk{cluster="ok", instance="a"}', values: 1x10 0x10 }
    alert_rule_test:
      - { alertname: SlurmSeriesOmitted, eval_time: 14m, exp_alerts: [] }
      - { alertname: SlurmEventsAtRisk, eval_time: 14m, exp_alerts: [] }
      - alertname: SlurmSeriesOmitted
        eval_time: 16m
        exp_alerts:
          - exp_labels: { cluster: bad, family: slurm_node_job, severity: warning }
            exp_annotations:
              summary: The exporter leaves out 400000 series of slurm_node_job.
              runbook: runbook.md#slurmseriesomitted
      - alertname: SlurmEventsAtRisk
        eval_time: 16m
        exp_alerts:
          - exp_labels: { cluster: bad, severity: warning }
            exp_annotations:
              summary: Slurm may forget ended jobs before the exporter has counted them.
              runbook: runbook.md#slurmeventsatrisk

  - name: a dead host is one alert, and so is a dead exporter beside the primary
    interval: 1m
    input_series:
      - { series: 'up{cluster="host", instance="ctl2.example.org:9341", job="slurm"}', values: 0x20 }
      - { series: 'slurm_up{cluster="host", instance="ctl1.example.org:9341"}', values: 1x20 }
      - { series: 'slurm_exporter_leader{cluster="host", instance="ctl1.example.org:9341"}', values: 1x20 }
      - { series: 'slurm_controller_up{cluster="host", instance="ctl1.example.org:9341", host="ctl2", role="backup"}', values: 0x20 }
      - { series: 'up{cluster="exporter", instance="ctl1:9341", job="slurm"}', values: 0x20 }
      - { series: 'slurm_up{cluster="exporter", instance="ctl2:9341"}', values: 1x20 }
      - { series: 'slurm_exporter_leader{cluster="exporter", instance="ctl2:9341"}', values: 0x20 }
    alert_rule_test:
      - alertname: SlurmControllerHostDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { cluster: host, host: ctl2, role: backup, severity: warning }
            exp_annotations:
              summary: The backup controller on ctl2 does not answer.
              runbook: runbook.md#slurmcontrollerhostdown
      - alertname: SlurmExporterDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { cluster: exporter, instance: "ctl1:9341", job: slurm, severity: warning }
            exp_annotations:
              summary: Prometheus cannot scrape ctl1:9341.
              runbook: runbook.md#slurmexporterdown
      - { alertname: SlurmNoLeader, eval_time: 15m, exp_alerts: [] }
