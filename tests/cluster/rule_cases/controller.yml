# Clusters named `ok…` come close to each alert, and must not raise it.
rule_files:
  - ../../../monitoring/rules/slurm-recording.yml
  - ../../../monitoring/rules/slurm-alerts.yml
tests:
  - name: each scheduler has its own threshold, and both together are one alert
    interval: 1m
    input_series:
      - { series: 'slurm_scheduler_cycle_duration_seconds_sum{cluster="main", instance="a", scheduler="main"}', values: 0+2x45 }
      - { series: 'slurm_scheduler_cycle_duration_seconds_count{cluster="main", instance="a", scheduler="main"}', values: 0+1x45 }
      - { series: 'slurm_scheduler_cycle_duration_seconds_sum{cluster="bad", instance="a", scheduler="backfill"}', values: 0+32x45 }
      - { series: 'slurm_scheduler_cycle_duration_seconds_count{cluster="bad", instance="a", scheduler="backfill"}', values: 0+1x45 }
      - { series: 'slurm_scheduler_cycle_duration_seconds_sum{cluster="bad", instance="a", scheduler="main"}', values: 0+2x45 }
      - { series: 'slurm_scheduler_cycle_duration_seconds_count{cluster="bad", instance="a", scheduler="main"}', values: 0+1x45 }
      # SlurmRpcFlood names the cause.
      - { series: 'slurm_scheduler_cycle_duration_seconds_sum{cluster="flooded", instance="a", scheduler="main"}', values: 0+2x45 }
      - { series: 'slurm_scheduler_cycle_duration_seconds_count{cluster="flooded", instance="a", scheduler="main"}', values: 0+1x45 }
      - { series: 'slurm_controller_rpc_user_calls_total{cluster="flooded", instance="a", user="user1", user_id="1001"}', values: 0+6000x45 }
      - { series: 'slurm_scheduler_cycle_duration_seconds_sum{cluster="ok", instance="a", scheduler="main"}', values: 0+0.5x45 }
      - { series: 'slurm_scheduler_cycle_duration_seconds_count{cluster="ok", instance="a", scheduler="main"}', values: 0+1x45 }
      - { series: 'slurm_scheduler_cycle_duration_seconds_sum{cluster="ok", instance="a", scheduler="backfill"}', values: 0+10x45 }
      - { series: 'slurm_scheduler_cycle_duration_seconds_count{cluster="ok", instance="a", scheduler="backfill"}', values: 0+1x45 }
      - { series: 'slurm_scheduler_cycle_duration_seconds_sum{cluster="ok-idle", instance="a", scheduler="backfill"}', values: 0+0x45 }
      - { series: 'slurm_scheduler_cycle_duration_seconds_count{cluster="ok-idle", instance="a", scheduler="backfill"}', values: 0+0x45 }
    alert_rule_test:
      - { alertname: SlurmSchedulerSlow, eval_time: 25m, exp_alerts: [] }
      - alertname: SlurmSchedulerSlow
        eval_time: 40m
        exp_alerts:
          - exp_labels: { cluster: main, scheduler: main, severity: warning }
            exp_annotations:
              summary: The main scheduler takes 2s for a cycle.
              runbook: runbook.md#slurmschedulerslow
          - exp_labels: { cluster: bad, scheduler: backfill, severity: warning }
            exp_annotations:
              summary: The backfill scheduler takes 32s for a cycle.
              runbook: runbook.md#slurmschedulerslow

  - name: a queue that grows or stays long, but not one that drains, nor one whose slurmdbd is down
    interval: 1m
    input_series:
      - { series: 'slurm_controller_dbd_queue_length{cluster="growing", instance="a"}', values: 0+70x3 200+70x3 400+70x3 600+70x3 800+70x3 1000+70x3 1200+70x3 1400+70x3 }
      - { series: 'slurm_controller_dbd_queue_length{cluster="long", instance="a"}', values: 9000-10x30 }
      - { series: 'slurm_controller_dbd_queue_length{cluster="down", instance="a"}', values: 0+50x30 }
      - { series: 'slurm_controller_dbd_queue_length{cluster="ok-draining", instance="a"}', values: 4000-100x30 }
      - { series: 'slurm_controller_dbd_queue_length{cluster="ok-small", instance="a"}', values: 0+9x3 10+9x3 20+9x3 30+9x3 40+9x3 50+9x3 }
    alert_rule_test:
      - { alertname: SlurmDbdQueueGrowing, eval_time: 14m, exp_alerts: [] }
      - alertname: SlurmDbdQueueGrowing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { cluster: growing, severity: warning }
            exp_annotations:
              summary: 1000 accounting records wait for slurmdbd.
              runbook: runbook.md#slurmdbdqueuegrowing
          - exp_labels: { cluster: long, severity: warning }
            exp_annotations:
              summary: 8800 accounting records wait for slurmdbd.
              runbook: runbook.md#slurmdbdqueuegrowing
      - alertname: SlurmDbdDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { cluster: down, severity: warning }
            exp_annotations:
              summary: slurmdbd does not answer, or takes no accounting records.
              runbook: runbook.md#slurmdbddown

  - name: many calls or costly ones, from anyone but root
    interval: 1m
    input_series:
      - { series: 'slurm_controller_rpc_user_calls_total{cluster="bad", instance="a", user="user1", user_id="1001"}', values: 0+6000x20 }
      - { series: 'slurm_controller_rpc_user_calls_total{cluster="bad", instance="a", user="user2", user_id="1002"}', values: 0+60x20 }
      - { series: 'slurm_controller_rpc_user_duration_seconds_total{cluster="bad", instance="a", user="user2", user_id="1002"}', values: 0+45x20 }
      - { series: 'slurm_controller_rpc_user_calls_total{cluster="ok", instance="a", user="root", user_id="0"}', values: 0+60000x20 }
      - { series: 'slurm_controller_rpc_user_calls_total{cluster="ok", instance="a", user="user1", user_id="1001"}', values: 0+600x20 }
      - { series: 'slurm_controller_rpc_user_duration_seconds_total{cluster="ok", instance="a", user="user1", user_id="1001"}', values: 0+6x20 }
    alert_rule_test:
      - { alertname: SlurmRpcFlood, eval_time: 9m, exp_alerts: [] }
      - alertname: SlurmRpcFlood
        eval_time: 18m
        exp_alerts:
          - exp_labels: { cluster: bad, user: user1, severity: warning }
            exp_annotations:
              summary: The user user1 floods the controller with RPCs.
              runbook: runbook.md#slurmrpcflood
          - exp_labels: { cluster: bad, user: user2, severity: warning }
            exp_annotations:
              summary: The user user2 floods the controller with RPCs.
              runbook: runbook.md#slurmrpcflood

  - name: slurmdbd is down if it does not answer, or if the queue for it never falls
    interval: 1m
    input_series:
      - { series: 'slurm_accounting_up{cluster="silent", instance="a"}', values: 1x4 0x20 }
      - { series: 'slurm_controller_dbd_queue_length{cluster="silent", instance="a"}', values: 0x25 }
      - { series: 'slurm_controller_dbd_queue_length{cluster="one-record", instance="a"}', values: 0x4 1x20 }
      # slurmdbd answers, and has lost its database.
      - { series: 'slurm_accounting_up{cluster="no-database", instance="a"}', values: 1x25 }
      - { series: 'slurm_controller_dbd_queue_length{cluster="no-database", instance="a"}', values: 0x4 3+3x20 }
      - { series: 'slurm_accounting_up{cluster="ok-restart", instance="a"}', values: 1x14 0x2 1x7 }
      - { series: 'slurm_controller_dbd_queue_length{cluster="ok-idle", instance="a"}', values: 0x25 }
      - { series: 'slurm_controller_dbd_queue_length{cluster="ok-busy", instance="a"}', values: 1+1x3 1+1x3 1+1x3 1+1x3 1+1x3 1+1x3 }
      - { series: 'slurm_controller_dbd_queue_length{cluster="ok-catching-up", instance="a"}', values: 4000-100x25 }
    alert_rule_test:
      - { alertname: SlurmDbdDown, eval_time: 9m, exp_alerts: [] }
      - alertname: SlurmDbdDown
        eval_time: 17m
        exp_alerts:
          - exp_labels: { cluster: silent, severity: warning }
            exp_annotations: &dbd_down
              summary: slurmdbd does not answer, or takes no accounting records.
              runbook: runbook.md#slurmdbddown
          - { exp_labels: { cluster: one-record, severity: warning }, exp_annotations: *dbd_down }
          - { exp_labels: { cluster: no-database, severity: warning }, exp_annotations: *dbd_down }

  - name: the job table is nearly full
    interval: 1m
    input_series:
      - { series: 'slurm_controller_job_records{cluster="bad", instance="a"}', values: 8500x10 }
      - { series: 'slurm_controller_job_records_limit{cluster="bad", instance="a"}', values: 10000x10 }
      - { series: 'slurm_controller_job_records{cluster="ok", instance="a"}', values: 8500x10 }
      - { series: 'slurm_controller_job_records_limit{cluster="ok", instance="a"}', values: 11000x10 }
    alert_rule_test:
      - { alertname: SlurmJobTableFilling, eval_time: 4m, exp_alerts: [] }
      - alertname: SlurmJobTableFilling
        eval_time: 6m
        exp_alerts:
          - exp_labels: { cluster: bad, severity: warning }
            exp_annotations:
              summary: The controller holds 85% of the jobs that MaxJobCount allows.
              runbook: runbook.md#slurmjobtablefilling
