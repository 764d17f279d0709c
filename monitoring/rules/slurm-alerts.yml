# Needs slurm-recording.yml. docs/runbook.md says what to do about each alert.
# Alerts about a cluster drop `instance`, so that a takeover neither ends nor repeats them.
groups:
  - name: slurm-availability
    rules:
      - alert: SlurmControllerDown
        expr: max by (cluster) (slurm_up) == 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: No exporter gets an answer from slurmctld.
          runbook: runbook.md#slurmcontrollerdown

      - alert: SlurmControllerHostDown
        expr: |
          max by (cluster, host, role) (slurm_controller_up) == 0
          and on (cluster) slurm_up == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.role }} controller on {{ $labels.host }} does not answer.
          runbook: runbook.md#slurmcontrollerhostdown

      # The second half finds the exporters of a job with another name, for a day.
      - alert: SlurmExporterDown
        expr: |
          up{job="slurm"} == 0
          or up == 0 and on (job, instance) last_over_time(slurm_up[1d])
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Prometheus cannot scrape {{ $labels.instance }}.
          runbook: runbook.md#slurmexporterdown

      - alert: SlurmNoLeader
        expr: cluster:slurm_exporters_leading:count == 0 and on (cluster) slurm_up == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The controller is up, but no exporter exports the cluster.
          runbook: runbook.md#slurmnoleader

      - alert: SlurmSeveralLeaders
        expr: cluster:slurm_exporters_leading:count > 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} exporters export the same cluster."
          runbook: runbook.md#slurmseveralleaders

      - alert: SlurmDataStale
        expr: |
          (
            max by (cluster, collector) (slurm_exporter_collector_success) == 0
            or
            time() - max by (cluster, collector) (slurm_exporter_collector_last_success_timestamp_seconds) > 600
          )
          and on (cluster) slurm_up == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.collector }} collector has no fresh data.
          runbook: runbook.md#slurmdatastale

      - alert: SlurmViewRestricted
        expr: max by (cluster, data) (slurm_exporter_view_restricted) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: PrivateData hides {{ $labels.data }} from the exporter.
          runbook: runbook.md#slurmviewrestricted

      - alert: SlurmRecordsUnreadable
        expr: max by (cluster, kind) (rate(slurm_exporter_parse_errors_total[30m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The exporter cannot read some {{ $labels.kind }} strings, so sums are too low.
          runbook: runbook.md#slurmrecordsunreadable

  - name: slurm-nodes
    rules:
      - alert: SlurmNodesFailing
        expr: |
          round(sum by (cluster) (increase(slurm_cluster_node_fails_total[30m]))) >= 3
          >= 0.02 * max by (cluster) (sum by (cluster, instance) (slurm_cluster_node_health))
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Nodes went down or were drained {{ $value }} times in 30 minutes.
          runbook: runbook.md#slurmnodesfailing

      - alert: SlurmPartitionDegraded
        expr: |
          cluster_partition:slurm_nodes_failed:ratio > 0.25
          and on (cluster, partition) slurm_partition_info{state="up"}
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the nodes of {{ $labels.partition }} have failed."
          runbook: runbook.md#slurmpartitiondegraded

  - name: slurm-queue
    rules:
      # A job that asks for no model can use any.
      - alert: SlurmGpusStranded
        expr: |
          (
            max by (cluster, partition, model) (slurm_partition_capacity{resource="gpu", state="stranded"})
            > 0.1 * max by (cluster, partition, model) (sum without (state) (slurm_partition_capacity{resource="gpu"}))
          )
          unless (
            max by (cluster, partition, model) (slurm_partition_capacity{resource="gpu"})
            unless on (cluster, partition, model) slurm_partition_blocked_resource{resource="gpu", cause="capacity"} > 0
            unless on (cluster, partition) slurm_partition_blocked_resource{resource="gpu", cause="capacity", model=""} > 0
          )
        for: 1h
        labels: { severity: info }
        annotations:
          summary: "{{ $value }} {{ with $labels.model }}{{ . }} {{ end }}GPUs of {{ $labels.partition }} are stranded while jobs wait for GPUs."
          runbook: runbook.md#slurmgpusstranded

      - alert: SlurmWorkBlocked
        expr: time() - min by (cluster, partition) (slurm_partition_blocked_since_timestamp_seconds) > 24 * 3600
        for: 15m
        labels: { severity: info }
        annotations:
          summary: A job in {{ $labels.partition }} has waited for nodes for more than a day.
          runbook: runbook.md#slurmworkblocked

      # The jobs that wait for a parent account's limit are those of its sub-accounts.
      - alert: SlurmAccountAtLimit
        expr: |
          max by (cluster, account) (slurm_account_limit_usage_ratio or slurm_account_job_limit_usage_ratio{state="running"}) >= 0.95
          and on (cluster) slurm_cluster_blocked_jobs{reason=~"AssocGrp.*"}
          and on (cluster, account) (
            slurm_account_queue_jobs{state="pending"} > 0
            or label_replace(count by (cluster, parent) (slurm_account_info), "account", "$1", "parent", "(.+)")
          )
        for: 1h
        labels: { severity: info }
        annotations:
          summary: The account {{ $labels.account }} is at a limit while jobs wait for one.
          runbook: runbook.md#slurmaccountatlimit

      - alert: SlurmJobsFailing
        expr: |
          (sum by (cluster, partition) (cluster_partition_state:slurm_job_ends:increase30m{state=~"failed|out_of_memory|node_fail|boot_fail"}) >= 20)
          / sum by (cluster, partition) (cluster_partition_state:slurm_job_ends:increase30m)
          > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the jobs that end in {{ $labels.partition }} fail."
          runbook: runbook.md#slurmjobsfailing

  - name: slurm-controller
    rules:
      # By default Slurm cuts these cycles off at 2 and 30 seconds.
      - alert: SlurmSchedulerSlow
        expr: |
          cluster_scheduler:slurm_scheduler_cycle_duration_seconds:mean10m{scheduler="main"} > 1
          or cluster_scheduler:slurm_scheduler_cycle_duration_seconds:mean10m{scheduler="backfill"} > 25
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.scheduler }} scheduler takes {{ $value | humanizeDuration }} for a cycle.
          runbook: runbook.md#slurmschedulerslow

      # A full queue no longer grows. It holds at least 10,000 records by default.
      - alert: SlurmDbdQueueGrowing
        expr: |
          max by (cluster) (
            slurm_controller_dbd_queue_length > 100 and deriv(slurm_controller_dbd_queue_length[15m]) > 0
            or slurm_controller_dbd_queue_length > 5000
          )
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} accounting records wait for slurmdbd."
          runbook: runbook.md#slurmdbdqueuegrowing

      # Every slurmd calls as root.
      - alert: SlurmRpcFlood
        expr: |
          max by (cluster, user) (
            rate(slurm_controller_rpc_user_calls_total{user_id!="0"}[5m]) > 50
            or rate(slurm_controller_rpc_user_duration_seconds_total{user_id!="0"}[5m]) > 0.5
          )
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The user {{ $labels.user }} floods the controller with RPCs.
          runbook: runbook.md#slurmrpcflood
