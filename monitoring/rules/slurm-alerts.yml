# Needs slurm-recording.yml. docs/runbook.md says what to do about each alert.
# Alerts about a cluster drop `instance`, so that a takeover neither ends nor repeats them.
#
# One cause gives one alert, in two ways. `unless … ALERTS` keeps a symptom quiet while its cause has
# an alert. `X and ALERTS or topk(1, X)` names the worst of several partitions or collectors, and
# stays with it until it is mended.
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

      # The second line finds the exporters of a job with another name, for a day.
      - alert: SlurmExporterDown
        expr: |
          (
            up{job="slurm"} == 0
            or up == 0 and on (job, instance) last_over_time(slurm_up[1d])
          )
          unless on (cluster, instance) (
            label_replace(up == 0, "host", "$1", "instance", "([^.:]+).*")
            and on (cluster, host) label_replace(ALERTS{alertname="SlurmControllerHostDown"}, "host", "$1", "host", "([^.]+).*")
          )
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Prometheus cannot scrape {{ $labels.instance }}.
          runbook: runbook.md#slurmexporterdown

      - alert: SlurmNoLeader
        expr: |
          cluster:slurm_exporters_leading:count == 0 and on (cluster) slurm_up == 1
          unless on (cluster) ALERTS{alertname="SlurmExporterDown"}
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

      - alert: SlurmViewRestricted
        expr: |
          max by (cluster, data) (slurm_exporter_view_restricted) == 1
          and on (cluster, data) ALERTS{alertname="SlurmViewRestricted"}
          or on (cluster) topk by (cluster) (1, max by (cluster, data) (slurm_exporter_view_restricted) == 1)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: PrivateData hides {{ $labels.data }} from the exporter.
          runbook: runbook.md#slurmviewrestricted

      - record: cluster_collector:slurm_stale:info
        expr: |
          group by (cluster, collector) (
            max by (cluster, collector) (slurm_exporter_collector_success) == 0
            unless on (cluster, collector) (
              slurm_exporter_collector_success{collector=~"scheduler|native-scheduler"}
              and on (cluster) slurm_exporter_source_skipped
            )
            or
            time() - max by (cluster, collector) (slurm_exporter_collector_last_success_timestamp_seconds) > 600
          )
          and on (cluster) slurm_up == 1
          unless on (cluster) ALERTS{alertname="SlurmViewRestricted"}
          unless on (cluster, collector) label_replace(slurm_accounting_up == 0, "collector", "efficiency", "", "")

      - alert: SlurmDataStale
        expr: |
          cluster_collector:slurm_stale:info and on (cluster, collector) ALERTS{alertname="SlurmDataStale"}
          or on (cluster) topk by (cluster) (1, cluster_collector:slurm_stale:info)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.collector }} collector has no fresh data.
          runbook: runbook.md#slurmdatastale

      # A constraint is whatever a user typed, and no administrator can mend it.
      - alert: SlurmRecordsUnreadable
        expr: max by (cluster, kind) (rate(slurm_exporter_parse_errors_total{kind!="constraint"}[30m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The exporter cannot read some {{ $labels.kind }} strings, so sums are too low.
          runbook: runbook.md#slurmrecordsunreadable

      - alert: SlurmSeriesOmitted
        expr: |
          max by (cluster, family) (slurm_exporter_omitted_series) > 0
          and on (cluster, family) ALERTS{alertname="SlurmSeriesOmitted"}
          or on (cluster) topk by (cluster) (1, max by (cluster, family) (slurm_exporter_omitted_series) > 0)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The exporter leaves out {{ $value }} series of {{ $labels.family }}.
          runbook: runbook.md#slurmseriesomitted

      - alert: SlurmEventsAtRisk
        expr: max by (cluster) (slurm_exporter_events_at_risk) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Slurm may forget ended jobs before the exporter has counted them.
          runbook: runbook.md#slurmeventsatrisk

  - name: slurm-nodes
    rules:
      # Slurm does not show whether a person or a health check drained a node, so the reason decides.
      # If your health check uses other words, add them to the first pattern.
      - record: cluster_node:slurm_broken:info
        expr: |
          group by (cluster, node_name) (
            (
              slurm_node_info{state_is_drain="true", reason=~"(?i).*(fail|error|broken|timeout|timed out|health|mismatch|missing|reported|duplicate jobid|is full|\\b(nhc|xid|ecc|low|bad|faulty?)\\b).*"}
              or slurm_node_info{state_is_drain="false", state_base="DOWN"}
            )
            unless slurm_node_info{reason=~"(?i).*(maint|planned|update|upgrade|firmware|bios).*|.*reboot (requested|issued|complete)"}
            or slurm_node_info{state_is_invalid="true"}
          )

      - alert: SlurmNodesFailing
        expr: |
          count by (cluster) (
            cluster_node:slurm_broken:info
            and on (cluster, node_name) time() - slurm_node_reason_timestamp_seconds < 24 * 3600
          ) >= 3
          >= 0.02 * max by (cluster) (sum by (cluster, instance) (slurm_cluster_node_health))
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} nodes have broken within a day, and are still out of service."
          runbook: runbook.md#slurmnodesfailing

      - record: cluster_partition_node:slurm_broken:info
        expr: |
          group by (cluster, partition, node_name) (
            slurm_node_partition and on (cluster, node_name) cluster_node:slurm_broken:info
          )

      # Two broken nodes, or the only one.
      - record: cluster_partition:slurm_degraded:ratio
        expr: |
          (
            count by (cluster, partition) (cluster_partition_node:slurm_broken:info)
            >= clamp_max(max by (cluster, partition) (sum without (health) (slurm_partition_node_health)), 2)
          )
          / max by (cluster, partition) (sum without (health) (slurm_partition_node_health)) > 0.25
          and on (cluster, partition) slurm_partition_info{state="up"}

      # Each broken node speaks for one partition: the one that has the alert, or else the worst.
      - alert: SlurmPartitionDegraded
        expr: |
          cluster_partition:slurm_degraded:ratio
          and on (cluster, partition) topk by (cluster, node_name) (
            1,
            cluster_partition_node:slurm_broken:info * on (cluster, partition) group_left () (
              cluster_partition:slurm_degraded:ratio + 1 and on (cluster, partition) ALERTS{alertname="SlurmPartitionDegraded"}
              or cluster_partition:slurm_degraded:ratio
            )
          )
          unless on (cluster) ALERTS{alertname="SlurmNodesFailing"}
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the nodes of {{ $labels.partition }} are broken."
          runbook: runbook.md#slurmpartitiondegraded

      # Nodes on which several users' runs have failed in a row, the last within the hour.
      - record: cluster_partition_node:slurm_job_failure_streak:recent
        expr: |
          max by (cluster, partition, node_name) (slurm_node_partition)
          * on (cluster, node_name) group_left () max by (cluster, node_name) (
            slurm_node_job_failure_streak and slurm_node_job_failure_streak_others >= 3
            unless slurm_node_job_failure_streak == slurm_node_job_failure_streak offset 1h
            unless on (cluster, node_name) slurm_node_info{state_is_drain="true"}
          )

      # A broken file system fails jobs on every node alike, so a node's streak must be three times the
      # mean of the other streaks in each of its partitions. For n streaks, that is 3 * sum / (n + 2).
      - alert: SlurmNodeFailingJobs
        expr: |
          max by (cluster, node_name) (cluster_partition_node:slurm_job_failure_streak:recent) >= 10
          unless on (cluster, node_name) (
            cluster_partition_node:slurm_job_failure_streak:recent
            < on (cluster, partition) group_left ()
            3 * sum by (cluster, partition) (cluster_partition_node:slurm_job_failure_streak:recent)
            / (count by (cluster, partition) (cluster_partition_node:slurm_job_failure_streak:recent) + 2)
          )
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} jobs of several users have failed in a row on {{ $labels.node_name }}, unlike on its neighbours."
          runbook: runbook.md#slurmnodefailingjobs

      - record: cluster_partition:slurm_completing_seconds:max
        expr: time() - min by (cluster, partition) (slurm_partition_completing_since_timestamp_seconds)

      - alert: SlurmJobStuckCompleting
        expr: |
          cluster_partition:slurm_completing_seconds:max > 15 * 60
          and on (cluster, partition) ALERTS{alertname="SlurmJobStuckCompleting"}
          or on (cluster) topk by (cluster) (1, cluster_partition:slurm_completing_seconds:max > 15 * 60)
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: A job in {{ $labels.partition }} ended {{ $value | humanizeDuration }} ago and is still completing.
          runbook: runbook.md#slurmjobstuckcompleting

  - name: slurm-queue
    rules:
      # A job that asks for no model can use any.
      - record: cluster_partition_model:slurm_gpus_stranded:wanted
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

      - alert: SlurmGpusStranded
        expr: |
          cluster_partition_model:slurm_gpus_stranded:wanted
          and on (cluster, partition, model) ALERTS{alertname="SlurmGpusStranded"}
          or on (cluster, model) topk by (cluster, model) (1, cluster_partition_model:slurm_gpus_stranded:wanted)
        for: 1h
        labels: { severity: info }
        annotations:
          summary: "{{ $value }} {{ with $labels.model }}{{ . }} {{ end }}GPUs of {{ $labels.partition }} are stranded while jobs wait for GPUs."
          runbook: runbook.md#slurmgpusstranded

      # A long wait for nodes that are merely busy is no fault.
      - record: cluster_partition:slurm_blocked_seconds:for_repair
        expr: |
          time() - min by (cluster, partition) (slurm_partition_blocked_since_timestamp_seconds) > 24 * 3600
          and on (cluster, partition) slurm_partition_blocked_jobs{cause="nodes"} > 0
          unless on (cluster) ALERTS{alertname="SlurmNodesFailing"}
          unless on (cluster, partition) cluster_partition:slurm_degraded:ratio

      - alert: SlurmWorkBlocked
        expr: |
          cluster_partition:slurm_blocked_seconds:for_repair and on (cluster, partition) ALERTS{alertname="SlurmWorkBlocked"}
          or on (cluster) topk by (cluster) (1, cluster_partition:slurm_blocked_seconds:for_repair)
        for: 1h
        labels: { severity: info }
        annotations:
          summary: Jobs in {{ $labels.partition }} have waited for more than a day, and some need nodes that are out of service.
          runbook: runbook.md#slurmworkblocked

      # A limit that is in use works as intended, and so does a limit of 0, which has no ratio.
      - alert: SlurmAccountAtLimit
        expr: |
          max by (cluster, account) (
            slurm_account_limit_blocked_jobs{limit="GrpTRES"} > 0
            and on (cluster, account, resource, model) slurm_account_limit_usage_ratio == 0
          )
          and on (cluster) slurm_cluster_blocked_jobs{reason=~"AssocGrp.*"}
          unless on (cluster, account) slurm_account_blocked_jobs{cause=~"capacity|nodes|maintenance"}
        for: 1h
        labels: { severity: info }
        annotations:
          summary: A limit of the account {{ $labels.account }} stops its jobs, although none of it is in use.
          runbook: runbook.md#slurmaccountatlimit

      # 90% is spent, or three more days like the last would spend it all. A budget that nobody
      # draws on any more does not count.
      - alert: SlurmBudgetRunningOut
        expr: |
          cluster_owner:slurm_budget_used_seconds:max / (cluster_owner:slurm_budget_limit_seconds:max > 0)
          and (
            cluster_owner:slurm_budget_used_seconds:max >= 0.9 * cluster_owner:slurm_budget_limit_seconds:max
            or
            3 * (cluster_owner:slurm_budget_used_seconds:max - cluster_owner:slurm_budget_used_seconds:max offset 1d)
            >= cluster_owner:slurm_budget_limit_seconds:max - cluster_owner:slurm_budget_used_seconds:max
          )
          unless cluster_owner:slurm_budget_used_seconds:max <= cluster_owner:slurm_budget_used_seconds:max offset 1d
        for: 15m
        labels: { severity: info }
        annotations:
          summary: >-
            The {{ with $labels.account }}account {{ . }}{{ else }}QOS {{ $labels.qos }}{{ end }}
            has spent {{ $value | humanizePercentage }} of its {{ with $labels.model }}{{ . }} {{ end }}{{ $labels.resource }} budget.
          runbook: runbook.md#slurmbudgetrunningout

      # One user's broken array can be most of the jobs, so it must be most of the users too.
      - record: cluster_partition:slurm_jobs_failing:ratio
        expr: |
          (sum by (cluster, partition) (cluster_partition_state:slurm_job_ends:increase30m{state="failed"}) >= 20)
          / sum by (cluster, partition) (cluster_partition_state:slurm_job_ends:increase30m) > 0.5
          and on (cluster, partition) (
            slurm_partition_last_run_users{state="failed"} >= 3
            > ignoring (state) slurm_partition_last_run_users{state="completed"}
          )
          unless on (cluster, partition) (
            slurm_node_partition
            and on (cluster, node_name) max_over_time(ALERTS{alertname="SlurmNodeFailingJobs", alertstate="firing"}[30m])
          )

      - alert: SlurmJobsFailing
        expr: |
          cluster_partition:slurm_jobs_failing:ratio and on (cluster, partition) ALERTS{alertname="SlurmJobsFailing"}
          or on (cluster) topk by (cluster) (1, cluster_partition:slurm_jobs_failing:ratio)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the jobs that end in {{ $labels.partition }} fail, for most of its users."
          runbook: runbook.md#slurmjobsfailing

  - name: slurm-waste
    rules:
      # A GPU must have been held an hour ago and be held now, and it must have been measured at
      # nine tenths of the evaluations between.
      - record: cluster_job:slurm_gpus_idle:count1h
        expr: |
          count by (cluster, job_id, user, account) (
            max_over_time(cluster_job_node_gpu:slurm_gpu_utilization:ratio[1h]) < 0.05
            and cluster_job_node_gpu:slurm_gpu_utilization:ratio offset 1h
            and cluster_job_node_gpu:slurm_gpu_utilization:ratio
            unless count_over_time(cluster_job_node_gpu:slurm_gpu_utilization:ratio[1h])
              < on (cluster) group_left () 0.9 * count_over_time(cluster:slurm_exporters_leading:count[1h])
          )

      # One alert for each user, since the tasks of an array are all idle for one reason.
      - alert: SlurmGpusIdle
        expr: |
          cluster_job:slurm_gpus_idle:count1h and on (cluster, job_id) ALERTS{alertname="SlurmGpusIdle"}
          or on (cluster, user) topk by (cluster, user) (1, cluster_job:slurm_gpus_idle:count1h)
        labels: { severity: info }
        annotations:
          summary: Job {{ $labels.job_id }}{{ with $labels.user }} of {{ . }}{{ end }} has left {{ $value }} of its GPUs idle for an hour.
          runbook: runbook.md#slurmgpusidle

      - alert: SlurmReservationIdle
        expr: |
          max by (cluster, reservation) (slurm_reservation_resource{state="allocated"}) == 0
          and on (cluster, reservation) slurm_reservation_resource{state="idle"} > 0
          unless on (cluster, reservation) slurm_reservation_nodes{maintenance="true"}
        for: 2h
        labels: { severity: info }
        annotations:
          summary: No job has run in the reservation {{ $labels.reservation }} for two hours.
          runbook: runbook.md#slurmreservationidle

  - name: slurm-controller
    rules:
      # By default Slurm cuts these cycles off at 2 and 30 seconds.
      - record: cluster_scheduler:slurm_scheduler_cycle_duration_seconds:slow
        expr: |
          (
            cluster_scheduler:slurm_scheduler_cycle_duration_seconds:mean10m{scheduler="main"} > 1
            or cluster_scheduler:slurm_scheduler_cycle_duration_seconds:mean10m{scheduler="backfill"} > 25
          )
          unless on (cluster) ALERTS{alertname="SlurmRpcFlood", alertstate="firing"}

      - alert: SlurmSchedulerSlow
        expr: |
          cluster_scheduler:slurm_scheduler_cycle_duration_seconds:slow
          and on (cluster, scheduler) ALERTS{alertname="SlurmSchedulerSlow"}
          or on (cluster) topk by (cluster) (1, cluster_scheduler:slurm_scheduler_cycle_duration_seconds:slow)
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.scheduler }} scheduler takes {{ $value | humanizeDuration }} for a cycle.
          runbook: runbook.md#slurmschedulerslow

      # The exporter cannot always ask slurmdbd itself. While slurmdbd works, the controller's queue
      # for it keeps falling back, which resets() counts.
      - alert: SlurmDbdDown
        expr: |
          max by (cluster) (slurm_accounting_up) == 0
          or max by (cluster) (
            slurm_controller_dbd_queue_length > 0
            and min_over_time(slurm_controller_dbd_queue_length[5m]) > 0
            and resets(slurm_controller_dbd_queue_length[5m]) == 0
          )
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: slurmdbd does not answer, or takes no accounting records.
          runbook: runbook.md#slurmdbddown

      # A full queue no longer grows. It holds at least 10,000 records by default.
      - alert: SlurmDbdQueueGrowing
        expr: |
          max by (cluster) (
            slurm_controller_dbd_queue_length > 100 and deriv(slurm_controller_dbd_queue_length[15m]) > 0
            or slurm_controller_dbd_queue_length > 5000
          )
          unless on (cluster) ALERTS{alertname="SlurmDbdDown", alertstate="firing"}
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} accounting records wait for slurmdbd."
          runbook: runbook.md#slurmdbdqueuegrowing

      - alert: SlurmJobTableFilling
        expr: max by (cluster) (slurm_controller_job_records / slurm_controller_job_records_limit) > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The controller holds {{ $value | humanizePercentage }} of the jobs that MaxJobCount allows.
          runbook: runbook.md#slurmjobtablefilling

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
