# Clusters named `ok…` come close to each alert, and must not raise it.
rule_files:
  - ../../../monitoring/rules/slurm-recording.yml
  - ../../../monitoring/rules/slurm-alerts.yml
tests:
  - name: stranded GPUs matter only if waiting jobs could use them
    interval: 4m
    input_series:
      - { series: 'slurm_partition_capacity{cluster="same", instance="a", partition="gpu", resource="gpu", model="a100", state="stranded"}', values: 3x20 }
      - { series: 'slurm_partition_capacity{cluster="same", instance="a", partition="gpu", resource="gpu", model="a100", state="allocated"}', values: 5x20 }
      - { series: 'slurm_partition_blocked_resource{cluster="same", instance="a", partition="gpu", resource="gpu", model="a100", cause="capacity"}', values: 2x20 }
      # A second partition has the same GPUs, and a second job waits there later.
      - { series: 'slurm_partition_capacity{cluster="same", instance="a", partition="long", resource="gpu", model="a100", state="stranded"}', values: 3x20 }
      - { series: 'slurm_partition_capacity{cluster="same", instance="a", partition="long", resource="gpu", model="a100", state="allocated"}', values: 5x20 }
      - { series: 'slurm_partition_blocked_resource{cluster="same", instance="a", partition="long", resource="gpu", model="a100", cause="capacity"}', values: _ 2x19 }
      - { series: 'slurm_partition_capacity{cluster="any", instance="a", partition="gpu", resource="gpu", model="a100", state="stranded"}', values: 3x20 }
      - { series: 'slurm_partition_capacity{cluster="any", instance="a", partition="gpu", resource="gpu", model="a100", state="allocated"}', values: 5x20 }
      - { series: 'slurm_partition_blocked_resource{cluster="any", instance="a", partition="gpu", resource="gpu", cause="capacity"}', values: 2x20 }
      - { series: 'slurm_partition_capacity{cluster="untyped", instance="a", partition="gpu", resource="gpu", state="stranded"}', values: 3x20 }
      - { series: 'slurm_partition_capacity{cluster="untyped", instance="a", partition="gpu", resource="gpu", state="allocated"}', values: 5x20 }
      - { series: 'slurm_partition_blocked_resource{cluster="untyped", instance="a", partition="gpu", resource="gpu", cause="capacity"}', values: 2x20 }
      - { series: 'slurm_partition_capacity{cluster="ok-other-model", instance="a", partition="gpu", resource="gpu", model="a100", state="stranded"}', values: 3x20 }
      - { series: 'slurm_partition_capacity{cluster="ok-other-model", instance="a", partition="gpu", resource="gpu", model="a100", state="allocated"}', values: 5x20 }
      - { series: 'slurm_partition_blocked_resource{cluster="ok-other-model", instance="a", partition="gpu", resource="gpu", model="h100", cause="capacity"}', values: 2x20 }
      - { series: 'slurm_partition_blocked_resource{cluster="ok-other-model", instance="a", partition="gpu", resource="gpu", model="a100", cause="capacity"}', values: 0x20 }
      - { series: 'slurm_partition_capacity{cluster="ok-held", instance="a", partition="gpu", resource="gpu", model="a100", state="stranded"}', values: 3x20 }
      - { series: 'slurm_partition_capacity{cluster="ok-held", instance="a", partition="gpu", resource="gpu", model="a100", state="allocated"}', values: 5x20 }
      - { series: 'slurm_partition_blocked_resource{cluster="ok-held", instance="a", partition="gpu", resource="gpu", model="a100", cause="held"}', values: 2x20 }
      - { series: 'slurm_partition_capacity{cluster="ok-few", instance="a", partition="gpu", resource="gpu", model="a100", state="stranded"}', values: 3x20 }
      - { series: 'slurm_partition_capacity{cluster="ok-few", instance="a", partition="gpu", resource="gpu", model="a100", state="allocated"}', values: 97x20 }
      - { series: 'slurm_partition_blocked_resource{cluster="ok-few", instance="a", partition="gpu", resource="gpu", model="a100", cause="capacity"}', values: 2x20 }
      - { series: 'slurm_partition_capacity{cluster="ok-jobs-unknown", instance="a", partition="gpu", resource="gpu", model="a100", state="stranded"}', values: 3x20 }
      - { series: 'slurm_partition_capacity{cluster="ok-jobs-unknown", instance="a", partition="gpu", resource="gpu", model="a100", state="allocated"}', values: 5x20 }
    alert_rule_test:
      - { alertname: SlurmGpusStranded, eval_time: 55m, exp_alerts: [] }
      - alertname: SlurmGpusStranded
        eval_time: 65m
        exp_alerts:
          - exp_labels: { cluster: same, partition: gpu, model: a100, severity: info }
            exp_annotations:
              summary: 3 a100 GPUs of gpu are stranded while jobs wait for GPUs.
              runbook: runbook.md#slurmgpusstranded
          - exp_labels: { cluster: any, partition: gpu, model: a100, severity: info }
            exp_annotations:
              summary: 3 a100 GPUs of gpu are stranded while jobs wait for GPUs.
              runbook: runbook.md#slurmgpusstranded
          - exp_labels: { cluster: untyped, partition: gpu, severity: info }
            exp_annotations:
              summary: 3 GPUs of gpu are stranded while jobs wait for GPUs.
              runbook: runbook.md#slurmgpusstranded

  - name: jobs have waited for a day, and not merely for their turn
    interval: 4m
    input_series:
      # The test begins at time 0.
      - { series: 'slurm_partition_blocked_since_timestamp_seconds{cluster="bad", instance="a", partition="gpu"}', values: -86000x20 }
      - { series: 'slurm_partition_blocked_jobs{cluster="bad", instance="a", partition="gpu", cause="nodes"}', values: 1x20 }
      - { series: 'slurm_partition_blocked_since_timestamp_seconds{cluster="bad", instance="a", partition="long"}', values: -85990x20 }
      - { series: 'slurm_partition_blocked_jobs{cluster="bad", instance="a", partition="long", cause="nodes"}', values: 1x20 }
      - { series: 'slurm_partition_blocked_since_timestamp_seconds{cluster="ok-recent", instance="a", partition="gpu"}', values: -80000x20 }
      - { series: 'slurm_partition_blocked_jobs{cluster="ok-recent", instance="a", partition="gpu", cause="nodes"}', values: 1x20 }
      - { series: 'slurm_partition_blocked_since_timestamp_seconds{cluster="ok-busy", instance="a", partition="gpu"}', values: -500000x20 }
      - { series: 'slurm_partition_blocked_jobs{cluster="ok-busy", instance="a", partition="gpu", cause="capacity"}', values: 1x20 }
    alert_rule_test:
      - { alertname: SlurmWorkBlocked, eval_time: 60m, exp_alerts: [] }
      - alertname: SlurmWorkBlocked
        eval_time: 75m
        exp_alerts:
          - exp_labels: { cluster: bad, partition: gpu, severity: info }
            exp_annotations:
              summary: Jobs in gpu have waited for more than a day, and some need nodes that are out of service.
              runbook: runbook.md#slurmworkblocked

  - name: a limit matters only if it stops jobs while nothing uses it
    interval: 4m
    input_series:
      - { series: 'slurm_cluster_blocked_jobs{cluster="bad", instance="a", cause="limit", reason="AssocGrpGRES"}', values: 3x20 }
      - { series: 'slurm_account_limit_blocked_jobs{cluster="bad", instance="a", account="class", limit="GrpTRES", resource="gpu"}', values: 3x20 }
      - { series: 'slurm_account_limit_usage_ratio{cluster="bad", instance="a", account="class", resource="gpu"}', values: 0x20 }
      - { series: 'slurm_cluster_blocked_jobs{cluster="ok-full", instance="a", cause="limit", reason="AssocGrpGRES"}', values: 3x20 }
      - { series: 'slurm_account_limit_blocked_jobs{cluster="ok-full", instance="a", account="class", limit="GrpTRES", resource="gpu"}', values: 3x20 }
      - { series: 'slurm_account_limit_usage_ratio{cluster="ok-full", instance="a", account="class", resource="gpu"}', values: 1x20 }
      - { series: 'slurm_cluster_blocked_jobs{cluster="ok-half", instance="a", cause="limit", reason="AssocGrpGRES"}', values: 3x20 }
      - { series: 'slurm_account_limit_blocked_jobs{cluster="ok-half", instance="a", account="class", limit="GrpTRES", resource="gpu"}', values: 3x20 }
      - { series: 'slurm_account_limit_usage_ratio{cluster="ok-half", instance="a", account="class", resource="gpu"}', values: 0.5x20 }
      - { series: 'slurm_cluster_blocked_jobs{cluster="ok-closed", instance="a", cause="limit", reason="AssocGrpGRES"}', values: 3x20 }
      - { series: 'slurm_account_limit_blocked_jobs{cluster="ok-closed", instance="a", account="class", limit="GrpTRES", resource="gpu"}', values: 3x20 }
      # SlurmBudgetRunningOut covers this one.
      - { series: 'slurm_cluster_blocked_jobs{cluster="ok-budget", instance="a", cause="limit", reason="AssocGrpGRES"}', values: 3x20 }
      - { series: 'slurm_account_limit_blocked_jobs{cluster="ok-budget", instance="a", account="class", limit="GrpTRESMins", resource="gpu"}', values: 3x20 }
      - { series: 'slurm_account_limit_usage_ratio{cluster="ok-budget", instance="a", account="class", resource="gpu"}', values: 0x20 }
      # Its first jobs wait for nodes, and would then use the limit.
      - { series: 'slurm_cluster_blocked_jobs{cluster="ok-queued", instance="a", cause="limit", reason="AssocGrpGRES"}', values: 3x20 }
      - { series: 'slurm_account_limit_blocked_jobs{cluster="ok-queued", instance="a", account="class", limit="GrpTRES", resource="gpu"}', values: 3x20 }
      - { series: 'slurm_account_limit_usage_ratio{cluster="ok-queued", instance="a", account="class", resource="gpu"}', values: 0x20 }
      - { series: 'slurm_account_blocked_jobs{cluster="ok-queued", instance="a", account="class", cause="capacity"}', values: 2x20 }
    alert_rule_test:
      - { alertname: SlurmAccountAtLimit, eval_time: 55m, exp_alerts: [] }
      - alertname: SlurmAccountAtLimit
        eval_time: 65m
        exp_alerts:
          - exp_labels: { cluster: bad, account: class, severity: info }
            exp_annotations:
              summary: A limit of the account class stops its jobs, although none of it is in use.
              runbook: runbook.md#slurmaccountatlimit

  - name: most jobs of most users fail, and they are many
    interval: 1m
    input_series:
      - { series: 'slurm_job_ends_total{cluster="bad", instance="a", partition="cpu", state="failed"}', values: 0+3x60 }
      - { series: 'slurm_job_ends_total{cluster="bad", instance="a", partition="cpu", state="completed"}', values: 0+1x60 }
      - { series: 'slurm_partition_last_run_users{cluster="bad", instance="a", partition="cpu", state="failed"}', values: 3x60 }
      - { series: 'slurm_partition_last_run_users{cluster="bad", instance="a", partition="cpu", state="completed"}', values: 2x60 }
      - { series: 'slurm_job_ends_total{cluster="bad", instance="a", partition="gpu", state="failed"}', values: 0+2x60 }
      - { series: 'slurm_job_ends_total{cluster="bad", instance="a", partition="gpu", state="completed"}', values: 0+1x60 }
      - { series: 'slurm_partition_last_run_users{cluster="bad", instance="a", partition="gpu", state="failed"}', values: 3x60 }
      - { series: 'slurm_partition_last_run_users{cluster="bad", instance="a", partition="gpu", state="completed"}', values: 0x60 }
      - { series: 'slurm_job_ends_total{cluster="ok-array", instance="a", partition="cpu", state="failed"}', values: 0+30x60 }
      - { series: 'slurm_job_ends_total{cluster="ok-array", instance="a", partition="cpu", state="completed"}', values: 0+0x60 }
      - { series: 'slurm_partition_last_run_users{cluster="ok-array", instance="a", partition="cpu", state="failed"}', values: 1x60 }
      - { series: 'slurm_partition_last_run_users{cluster="ok-array", instance="a", partition="cpu", state="completed"}', values: 0x60 }
      - { series: 'slurm_job_ends_total{cluster="ok-array-among-many", instance="a", partition="cpu", state="failed"}', values: 0+30x60 }
      - { series: 'slurm_job_ends_total{cluster="ok-array-among-many", instance="a", partition="cpu", state="completed"}', values: 0+3x60 }
      - { series: 'slurm_partition_last_run_users{cluster="ok-array-among-many", instance="a", partition="cpu", state="failed"}', values: 4x60 }
      - { series: 'slurm_partition_last_run_users{cluster="ok-array-among-many", instance="a", partition="cpu", state="completed"}', values: 20x60 }
      - { series: 'slurm_job_ends_total{cluster="ok-few", instance="a", partition="cpu", state="failed"}', values: 0+0.5x60 }
      - { series: 'slurm_job_ends_total{cluster="ok-few", instance="a", partition="cpu", state="completed"}', values: 0+0x60 }
      - { series: 'slurm_partition_last_run_users{cluster="ok-few", instance="a", partition="cpu", state="failed"}', values: 5x60 }
      - { series: 'slurm_partition_last_run_users{cluster="ok-few", instance="a", partition="cpu", state="completed"}', values: 0x60 }
      - { series: 'slurm_job_ends_total{cluster="ok-minority", instance="a", partition="cpu", state="failed"}', values: 0+3x60 }
      - { series: 'slurm_job_ends_total{cluster="ok-minority", instance="a", partition="cpu", state="completed"}', values: 0+9x60 }
      - { series: 'slurm_partition_last_run_users{cluster="ok-minority", instance="a", partition="cpu", state="failed"}', values: 3x60 }
      - { series: 'slurm_partition_last_run_users{cluster="ok-minority", instance="a", partition="cpu", state="completed"}', values: 2x60 }
      # One node is the cause, and has its own alert.
      - { series: 'slurm_job_ends_total{cluster="node", instance="a", partition="cpu", state="failed"}', values: 0+3x60 }
      - { series: 'slurm_job_ends_total{cluster="node", instance="a", partition="cpu", state="completed"}', values: 0+1x60 }
      - { series: 'slurm_partition_last_run_users{cluster="node", instance="a", partition="cpu", state="failed"}', values: 3x60 }
      - { series: 'slurm_partition_last_run_users{cluster="node", instance="a", partition="cpu", state="completed"}', values: 0x60 }
      - { series: 'slurm_node_partition{cluster="node", instance="a", node_name="n1", partition="cpu"}', values: 1x60 }
      - { series: 'slurm_node_job_failure_streak{cluster="node", instance="a", node_name="n1"}', values: 0+3x20 60x40 }
      - { series: 'slurm_node_job_failure_streak_others{cluster="node", instance="a", node_name="n1"}', values: 0+2x60 }
    alert_rule_test:
      - { alertname: SlurmJobsFailing, eval_time: 15m, exp_alerts: [] }
      - alertname: SlurmJobsFailing
        eval_time: 45m
        exp_alerts:
          - exp_labels: { cluster: bad, partition: cpu, severity: warning }
            exp_annotations:
              summary: 75% of the jobs that end in cpu fail, for most of its users.
              runbook: runbook.md#slurmjobsfailing
      - alertname: SlurmNodeFailingJobs
        eval_time: 45m
        exp_alerts:
          - exp_labels: { cluster: node, node_name: n1, severity: warning }
            exp_annotations:
              summary: 60 jobs of several users have failed in a row on n1, unlike on its neighbours.
              runbook: runbook.md#slurmnodefailingjobs

  - name: a reservation stands idle, unless it is for maintenance or has a job
    interval: 4m
    input_series:
      - { series: 'slurm_reservation_resource{cluster="bad", instance="a", reservation="class", resource="cpu", state="allocated"}', values: 0x35 }
      - { series: 'slurm_reservation_resource{cluster="bad", instance="a", reservation="class", resource="cpu", state="idle"}', values: 64x35 }
      - { series: 'slurm_reservation_nodes{cluster="bad", instance="a", reservation="class", maintenance="false"}', values: 2x35 }
      - { series: 'slurm_reservation_resource{cluster="ok-maintenance", instance="a", reservation="class", resource="cpu", state="allocated"}', values: 0x35 }
      - { series: 'slurm_reservation_resource{cluster="ok-maintenance", instance="a", reservation="class", resource="cpu", state="idle"}', values: 64x35 }
      - { series: 'slurm_reservation_nodes{cluster="ok-maintenance", instance="a", reservation="class", maintenance="true"}', values: 2x35 }
      - { series: 'slurm_reservation_resource{cluster="ok-used-once", instance="a", reservation="class", resource="cpu", state="allocated"}', values: 0x14 1 0x19 }
      - { series: 'slurm_reservation_resource{cluster="ok-used-once", instance="a", reservation="class", resource="cpu", state="idle"}', values: 64x35 }
      - { series: 'slurm_reservation_nodes{cluster="ok-used-once", instance="a", reservation="class", maintenance="false"}', values: 2x35 }
      - { series: 'slurm_reservation_resource{cluster="ok-gpus-idle", instance="a", reservation="class", resource="cpu", state="allocated"}', values: 1x35 }
      - { series: 'slurm_reservation_resource{cluster="ok-gpus-idle", instance="a", reservation="class", resource="cpu", state="idle"}', values: 64x35 }
      - { series: 'slurm_reservation_nodes{cluster="ok-gpus-idle", instance="a", reservation="class", maintenance="false"}', values: 2x35 }
      - { series: 'slurm_reservation_resource{cluster="ok-gpus-idle", instance="a", reservation="class", resource="gpu", state="allocated"}', values: 0x35 }
    alert_rule_test:
      - { alertname: SlurmReservationIdle, eval_time: 115m, exp_alerts: [] }
      - alertname: SlurmReservationIdle
        eval_time: 125m
        exp_alerts:
          - exp_labels: { cluster: bad, reservation: class, severity: info }
            exp_annotations:
              summary: No job has run in the reservation class for two hours.
              runbook: runbook.md#slurmreservationidle
