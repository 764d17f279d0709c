# Clusters named `ok…` come close to each alert, and must not raise it.
rule_files:
  - ../../../monitoring/rules/slurm-recording.yml
  - ../../../monitoring/rules/slurm-alerts.yml
tests:
  - name: nodes are broken unless somebody took them out on purpose
    interval: 1m
    input_series:
      - { series: 'slurm_cluster_node_health{cluster="bad", instance="a", health="active"}', values: 100x60 }
      - { series: 'slurm_partition_node_health{cluster="bad", instance="a", partition="cpu", health="active"}', values: 4x60 }
      - { series: 'slurm_partition_info{cluster="bad", instance="a", partition="cpu", state="up"}', values: 1x60 }
      - { series: 'slurm_node_info{cluster="bad", instance="a", node_name="n1", state_base="DOWN", state_is_drain="false", reason="Not responding"}', values: 1x40 stale }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="bad", instance="a", node_name="n1"}', values: 0x60 }
      - { series: 'slurm_node_partition{cluster="bad", instance="a", node_name="n1", partition="cpu"}', values: 1x60 }
      - { series: 'slurm_node_info{cluster="bad", instance="a", node_name="n2", state_base="IDLE", state_is_drain="true", reason="NHC: /scratch is not mounted"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="bad", instance="a", node_name="n2"}', values: 0x60 }
      - { series: 'slurm_node_partition{cluster="bad", instance="a", node_name="n2", partition="cpu"}', values: 1x60 }
      - { series: 'slurm_node_info{cluster="bad", instance="a", node_name="n3", state_base="IDLE", state_is_drain="true", reason="Kill task failed"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="bad", instance="a", node_name="n3"}', values: 0x60 }
      # Three are drained for planned work, and one was drained before.
      - { series: 'slurm_cluster_node_health{cluster="ok-bios", instance="a", health="active"}', values: 8x60 }
      - { series: 'slurm_node_info{cluster="ok-bios", instance="a", node_name="n1", state_base="IDLE", state_is_drain="true", reason="BIOS update"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="ok-bios", instance="a", node_name="n1"}', values: 0x60 }
      - { series: 'slurm_node_info{cluster="ok-bios", instance="a", node_name="n2", state_base="IDLE", state_is_drain="true", reason="BIOS update"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="ok-bios", instance="a", node_name="n2"}', values: 0x60 }
      - { series: 'slurm_node_info{cluster="ok-bios", instance="a", node_name="n3", state_base="IDLE", state_is_drain="true", reason="BIOS update"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="ok-bios", instance="a", node_name="n3"}', values: 0x60 }
      - { series: 'slurm_node_info{cluster="ok-bios", instance="a", node_name="n4", state_base="IDLE", state_is_drain="true", reason="fan"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="ok-bios", instance="a", node_name="n4"}', values: -600x60 }
      # Two are broken, and none of the others is the third.
      - { series: 'slurm_cluster_node_health{cluster="ok-two", instance="a", health="active"}', values: 8x60 }
      - { series: 'slurm_node_info{cluster="ok-two", instance="a", node_name="n1", state_base="IDLE", state_is_drain="true", reason="Prolog error"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="ok-two", instance="a", node_name="n1"}', values: 0x60 }
      - { series: 'slurm_node_info{cluster="ok-two", instance="a", node_name="n2", state_base="IDLE", state_is_drain="true", reason="Epilog error"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="ok-two", instance="a", node_name="n2"}', values: 0x60 }
      - { series: 'slurm_node_info{cluster="ok-two", instance="a", node_name="n3", state_base="DOWN", state_is_drain="true", reason="moving racks : Not responding"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="ok-two", instance="a", node_name="n3"}', values: 0x60 }
      - { series: 'slurm_node_info{cluster="ok-two", instance="a", node_name="n4", state_base="DOWN", state_is_drain="false", reason="firmware"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="ok-two", instance="a", node_name="n4"}', values: 0x60 }
      - { series: 'slurm_node_info{cluster="ok-two", instance="a", node_name="n5", state_base="DOWN", state_is_drain="false", reason="new kernel : reboot issued"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="ok-two", instance="a", node_name="n5"}', values: 0x60 }
      - { series: 'slurm_node_info{cluster="ok-two", instance="a", node_name="n6", state_base="DOWN", state_is_drain="false", reason="Not responding"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="ok-two", instance="a", node_name="n6"}', values: -90000x60 }
      - { series: 'slurm_cluster_node_health{cluster="ok-large", instance="a", health="active"}', values: 1000x60 }
      - { series: 'slurm_node_info{cluster="ok-large", instance="a", node_name="n1", state_base="DOWN", state_is_drain="false", reason="Not responding"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="ok-large", instance="a", node_name="n1"}', values: 0x60 }
      - { series: 'slurm_node_info{cluster="ok-large", instance="a", node_name="n2", state_base="DOWN", state_is_drain="false", reason="Not responding"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="ok-large", instance="a", node_name="n2"}', values: 0x60 }
      - { series: 'slurm_node_info{cluster="ok-large", instance="a", node_name="n3", state_base="DOWN", state_is_drain="false", reason="Not responding"}', values: 1x60 }
      - { series: 'slurm_node_reason_timestamp_seconds{cluster="ok-large", instance="a", node_name="n3"}', values: 0x60 }
    alert_rule_test:
      - { alertname: SlurmNodesFailing, eval_time: 1m, exp_alerts: [] }
      - alertname: SlurmNodesFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: { cluster: bad, severity: warning }
            exp_annotations:
              summary: 3 nodes have broken within a day, and are still out of service.
              runbook: runbook.md#slurmnodesfailing
      - { alertname: SlurmPartitionDegraded, eval_time: 35m, exp_alerts: [] }
      - { alertname: SlurmNodesFailing, eval_time: 45m, exp_alerts: [] }

  - name: broken nodes degrade one of their partitions, and a takeover does not restart the wait
    interval: 1m
    input_series:
      - { series: 'slurm_node_info{cluster="bad", instance="a", node_name="n1", state_base="DOWN", state_is_drain="false", reason="Not responding"}', values: 1x15 stale }
      - { series: 'slurm_node_info{cluster="bad", instance="b", node_name="n1", state_base="DOWN", state_is_drain="false", reason="Not responding"}', values: _x15 1x45 }
      - { series: 'slurm_node_info{cluster="bad", instance="a", node_name="n2", state_base="DOWN", state_is_drain="false", reason="Not responding"}', values: 1x15 stale }
      - { series: 'slurm_node_info{cluster="bad", instance="b", node_name="n2", state_base="DOWN", state_is_drain="false", reason="Not responding"}', values: _x15 1x45 }
      - { series: 'slurm_node_partition{cluster="bad", instance="a", node_name="n1", partition="gpu"}', values: 1x60 }
      - { series: 'slurm_node_partition{cluster="bad", instance="a", node_name="n1", partition="all"}', values: 1x60 }
      - { series: 'slurm_node_partition{cluster="bad", instance="a", node_name="n2", partition="gpu"}', values: 1x60 }
      - { series: 'slurm_node_partition{cluster="bad", instance="a", node_name="n2", partition="all"}', values: 1x60 }
      - { series: 'slurm_partition_node_health{cluster="bad", instance="a", partition="gpu", health="active"}', values: 5x60 }
      - { series: 'slurm_partition_info{cluster="bad", instance="a", partition="gpu", state="up"}', values: 1x60 }
      - { series: 'slurm_partition_node_health{cluster="bad", instance="a", partition="all", health="active"}', values: 7x60 }
      - { series: 'slurm_partition_info{cluster="bad", instance="a", partition="all", state="up"}', values: 1x60 }
      - { series: 'slurm_node_info{cluster="bad", instance="a", node_name="n3", state_base="IDLE", state_is_drain="true", reason="GPU Xid 79"}', values: 1x60 }
      - { series: 'slurm_node_partition{cluster="bad", instance="a", node_name="n3", partition="single"}', values: 1x60 }
      - { series: 'slurm_partition_node_health{cluster="bad", instance="a", partition="single", health="active"}', values: 1x60 }
      - { series: 'slurm_partition_info{cluster="bad", instance="a", partition="single", state="up"}', values: 1x60 }
      # One node of an owner's two, whatever the reason.
      - { series: 'slurm_node_info{cluster="ok-owner", instance="a", node_name="n1", state_base="IDLE", state_is_drain="true", reason="ECC errors"}', values: 1x60 }
      - { series: 'slurm_node_partition{cluster="ok-owner", instance="a", node_name="n1", partition="owner"}', values: 1x60 }
      - { series: 'slurm_partition_node_health{cluster="ok-owner", instance="a", partition="owner", health="active"}', values: 2x60 }
      - { series: 'slurm_partition_info{cluster="ok-owner", instance="a", partition="owner", state="up"}', values: 1x60 }
      - { series: 'slurm_node_info{cluster="ok-planned", instance="a", node_name="n1", state_base="IDLE", state_is_drain="true", reason="BIOS update"}', values: 1x60 }
      - { series: 'slurm_node_partition{cluster="ok-planned", instance="a", node_name="n1", partition="gpu"}', values: 1x60 }
      - { series: 'slurm_node_info{cluster="ok-planned", instance="a", node_name="n2", state_base="IDLE", state_is_drain="true", reason="BIOS update"}', values: 1x60 }
      - { series: 'slurm_node_partition{cluster="ok-planned", instance="a", node_name="n2", partition="gpu"}', values: 1x60 }
      - { series: 'slurm_partition_node_health{cluster="ok-planned", instance="a", partition="gpu", health="active"}', values: 2x60 }
      - { series: 'slurm_partition_info{cluster="ok-planned", instance="a", partition="gpu", state="up"}', values: 1x60 }
      - { series: 'slurm_node_info{cluster="ok", instance="a", node_name="n1", state_base="IDLE", state_is_drain="true", reason="ECC errors"}', values: 1x60 }
      - { series: 'slurm_node_partition{cluster="ok", instance="a", node_name="n1", partition="gpu"}', values: 1x60 }
      - { series: 'slurm_node_partition{cluster="ok", instance="a", node_name="n1", partition="old"}', values: 1x60 }
      - { series: 'slurm_node_info{cluster="ok", instance="a", node_name="n2", state_base="IDLE", state_is_drain="true", reason="ECC errors"}', values: 1x60 }
      - { series: 'slurm_node_partition{cluster="ok", instance="a", node_name="n2", partition="gpu"}', values: 1x60 }
      - { series: 'slurm_node_partition{cluster="ok", instance="a", node_name="n2", partition="old"}', values: 1x60 }
      - { series: 'slurm_partition_node_health{cluster="ok", instance="a", partition="gpu", health="active"}', values: 8x60 }
      - { series: 'slurm_partition_info{cluster="ok", instance="a", partition="gpu", state="up"}', values: 1x60 }
      - { series: 'slurm_partition_node_health{cluster="ok", instance="a", partition="old", health="active"}', values: 2x60 }
      - { series: 'slurm_partition_info{cluster="ok", instance="a", partition="old", state="down"}', values: 1x60 }
    alert_rule_test:
      - { alertname: SlurmPartitionDegraded, eval_time: 29m, exp_alerts: [] }
      - alertname: SlurmPartitionDegraded
        eval_time: 32m
        exp_alerts:
          - exp_labels: { cluster: bad, partition: gpu, severity: warning }
            exp_annotations:
              summary: 40% of the nodes of gpu are broken.
              runbook: runbook.md#slurmpartitiondegraded
          - exp_labels: { cluster: bad, partition: single, severity: warning }
            exp_annotations:
              summary: 100% of the nodes of single are broken.
              runbook: runbook.md#slurmpartitiondegraded

  - name: a node fails job after job, and its neighbours do not
    interval: 1m
    input_series:
      - { series: 'slurm_node_partition{cluster="bad", instance="a", node_name="n1", partition="cpu"}', values: 1x80 }
      - { series: 'slurm_node_job_failure_streak{cluster="bad", instance="a", node_name="n1"}', values: 2+2x9 20x70 }
      - { series: 'slurm_node_job_failure_streak_others{cluster="bad", instance="a", node_name="n1"}', values: 3x80 }
      - { series: 'slurm_node_partition{cluster="bad", instance="a", node_name="n2", partition="cpu"}', values: 1x80 }
      - { series: 'slurm_node_job_failure_streak{cluster="bad", instance="a", node_name="n2"}', values: 5x80 }
      - { series: 'slurm_node_job_failure_streak_others{cluster="bad", instance="a", node_name="n2"}', values: 3x80 }
      - { series: 'slurm_node_partition{cluster="bad", instance="a", node_name="n3", partition="cpu"}', values: 1x80 }
      # One user's array lands on one node, beside two jobs of others that fail by chance.
      - { series: 'slurm_node_partition{cluster="ok-array", instance="a", node_name="n1", partition="cpu"}', values: 1x80 }
      - { series: 'slurm_node_job_failure_streak{cluster="ok-array", instance="a", node_name="n1"}', values: 8+2x9 26x70 }
      - { series: 'slurm_node_job_failure_streak_others{cluster="ok-array", instance="a", node_name="n1"}', values: 2x80 }
      # A broken file system fails jobs everywhere. That n1 is alone in a second partition changes nothing.
      - { series: 'slurm_node_partition{cluster="ok-everywhere", instance="a", node_name="n1", partition="cpu"}', values: 1x80 }
      - { series: 'slurm_node_partition{cluster="ok-everywhere", instance="a", node_name="n1", partition="debug"}', values: 1x80 }
      - { series: 'slurm_node_job_failure_streak{cluster="ok-everywhere", instance="a", node_name="n1"}', values: 2+2x9 20x70 }
      - { series: 'slurm_node_job_failure_streak_others{cluster="ok-everywhere", instance="a", node_name="n1"}', values: 3x80 }
      - { series: 'slurm_node_partition{cluster="ok-everywhere", instance="a", node_name="n2", partition="cpu"}', values: 1x80 }
      - { series: 'slurm_node_job_failure_streak{cluster="ok-everywhere", instance="a", node_name="n2"}', values: 1+1x9 10x70 }
      - { series: 'slurm_node_job_failure_streak_others{cluster="ok-everywhere", instance="a", node_name="n2"}', values: 3x80 }
      - { series: 'slurm_node_partition{cluster="ok-few", instance="a", node_name="n1", partition="cpu"}', values: 1x80 }
      - { series: 'slurm_node_job_failure_streak{cluster="ok-few", instance="a", node_name="n1"}', values: 1+1x8 9x71 }
      - { series: 'slurm_node_job_failure_streak_others{cluster="ok-few", instance="a", node_name="n1"}', values: 3x80 }
      - { series: 'slurm_node_partition{cluster="ok-drained", instance="a", node_name="n1", partition="cpu"}', values: 1x80 }
      - { series: 'slurm_node_job_failure_streak{cluster="ok-drained", instance="a", node_name="n1"}', values: 2+2x9 20x70 }
      - { series: 'slurm_node_job_failure_streak_others{cluster="ok-drained", instance="a", node_name="n1"}', values: 3x80 }
      - { series: 'slurm_node_info{cluster="ok-drained", instance="a", node_name="n1", state_is_drain="true"}', values: 1x80 }
    alert_rule_test:
      - { alertname: SlurmNodeFailingJobs, eval_time: 5m, exp_alerts: [] }
      - alertname: SlurmNodeFailingJobs
        eval_time: 15m
        exp_alerts:
          - exp_labels: { cluster: bad, node_name: n1, severity: warning }
            exp_annotations:
              summary: 20 jobs of several users have failed in a row on n1, unlike on its neighbours.
              runbook: runbook.md#slurmnodefailingjobs
      # Nothing has failed there for an hour.
      - { alertname: SlurmNodeFailingJobs, eval_time: 75m, exp_alerts: [] }

  - name: one job stays completing, which a stream of short ones does not imitate
    interval: 1m
    input_series:
      - { series: 'slurm_partition_completing_since_timestamp_seconds{cluster="bad", instance="a", partition="gpu"}', values: 0x30 }
      # The alert stays with its partition, although another becomes worse.
      - { series: 'slurm_partition_completing_since_timestamp_seconds{cluster="bad", instance="a", partition="cpu"}', values: _x17 -600x13 }
      - { series: 'slurm_partition_completing_since_timestamp_seconds{cluster="ok", instance="a", partition="gpu"}', values: -120+60x30 }
    alert_rule_test:
      - { alertname: SlurmJobStuckCompleting, eval_time: 15m, exp_alerts: [] }
      - alertname: SlurmJobStuckCompleting
        eval_time: 20m
        exp_alerts:
          - exp_labels: { cluster: bad, partition: gpu, severity: warning }
            exp_annotations:
              summary: A job in gpu ended 20m 0s ago and is still completing.
              runbook: runbook.md#slurmjobstuckcompleting
