# Clusters named `ok…` come close to each alert, and must not raise it.
rule_files:
  - ../../../monitoring/rules/slurm-recording.yml
  - ../../../monitoring/rules/slurm-alerts.yml
tests:
  - name: failures add up across a takeover, and must be many for the size of the cluster
    interval: 1m
    input_series:
      - { series: 'slurm_cluster_node_fails_total{cluster="bad", instance="a"}', values: 0x34 2x5 stale }
      - { series: 'slurm_cluster_node_health{cluster="bad", instance="a", health="active"}', values: 100x40 stale }
      - { series: 'slurm_cluster_node_fails_total{cluster="bad", instance="b"}', values: _x41 0x3 2x40 }
      - { series: 'slurm_cluster_node_health{cluster="bad", instance="b", health="active"}', values: _x41 100x44 }
      - { series: 'slurm_cluster_node_fails_total{cluster="ok-large", instance="a"}', values: 0x34 4x50 }
      - { series: 'slurm_cluster_node_health{cluster="ok-large", instance="a", health="active"}', values: 1000x85 }
      # A restart of the exporter is no failure.
      - { series: 'slurm_cluster_node_fails_total{cluster="ok-restart", instance="a"}', values: 50x40 0x44 }
      - { series: 'slurm_cluster_node_health{cluster="ok-restart", instance="a", health="active"}', values: 10x85 }
    alert_rule_test:
      - { alertname: SlurmNodesFailing, eval_time: 40m, exp_alerts: [] }
      - alertname: SlurmNodesFailing
        eval_time: 55m
        exp_alerts:
          - exp_labels: { cluster: bad, severity: warning }
            exp_annotations:
              summary: Nodes went down or were drained 4 times in 30 minutes.
              runbook: runbook.md#slurmnodesfailing
      - { alertname: SlurmNodesFailing, eval_time: 80m, exp_alerts: [] }

  - name: a takeover does not restart the wait, and a partition that is down does not count
    interval: 1m
    input_series:
      - { series: 'slurm_partition_node_health{cluster="bad", instance="a", partition="gpu", health="failed"}', values: 4x15 stale }
      - { series: 'slurm_partition_node_health{cluster="bad", instance="a", partition="gpu", health="active"}', values: 6x15 stale }
      - { series: 'slurm_partition_info{cluster="bad", instance="a", partition="gpu", state="up"}', values: 1x15 stale }
      - { series: 'slurm_partition_node_health{cluster="bad", instance="b", partition="gpu", health="failed"}', values: _x15 4x25 }
      - { series: 'slurm_partition_node_health{cluster="bad", instance="b", partition="gpu", health="active"}', values: _x15 6x25 }
      - { series: 'slurm_partition_info{cluster="bad", instance="b", partition="gpu", state="up"}', values: _x15 1x25 }
      - { series: 'slurm_partition_node_health{cluster="ok", instance="a", partition="gpu", health="failed"}', values: 2x40 }
      - { series: 'slurm_partition_node_health{cluster="ok", instance="a", partition="gpu", health="active"}', values: 6x40 }
      - { series: 'slurm_partition_info{cluster="ok", instance="a", partition="gpu", state="up"}', values: 1x40 }
      - { series: 'slurm_partition_node_health{cluster="ok", instance="a", partition="old", health="failed"}', values: 8x40 }
      - { series: 'slurm_partition_info{cluster="ok", instance="a", partition="old", state="down"}', values: 1x40 }
    alert_rule_test:
      - { alertname: SlurmPartitionDegraded, eval_time: 29m, exp_alerts: [] }
      - alertname: SlurmPartitionDegraded
        eval_time: 32m
        exp_alerts:
          - exp_labels: { cluster: bad, partition: gpu, severity: warning }
            exp_annotations:
              summary: 40% of the nodes of gpu have failed.
              runbook: runbook.md#slurmpartitiondegraded
