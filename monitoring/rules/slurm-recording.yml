# One series for each cluster, without `instance`, so that it runs on through a takeover.
# slurm-alerts.yml needs these rules, and so do the panels about GPU use on the Waste dashboard.
groups:
  - name: slurm-recording
    rules:
      # With --no-leader-only an exporter that does not lead exports the cluster too.
      - record: cluster:slurm_exporters_leading:count
        expr: |
          count by (cluster) (
            max by (cluster, instance) (slurm_exporter_leader == 1 or slurm_exporter_collector_success == 1)
          )
          or 0 * max by (cluster) (slurm_up)

      - record: cluster_resource_model_state:slurm_capacity:max
        expr: max by (cluster, resource, model, state) (slurm_cluster_capacity)

      - record: cluster_partition:slurm_nodes_failed:ratio
        expr: |
          max by (cluster, partition) (
            slurm_partition_node_health{health="failed"}
            / ignoring (health) (sum without (health) (slurm_partition_node_health) > 0)
          )

      - record: cluster_partition:slurm_job_wait_seconds:p95_1h
        expr: |
          histogram_quantile(0.95, sum by (cluster, partition, le) (rate(slurm_job_wait_seconds_bucket[1h]))) >= 0

      - record: cluster_partition_state:slurm_job_ends:increase30m
        expr: sum by (cluster, partition, state) (increase(slurm_job_ends_total[30m]))

      - record: cluster_scheduler:slurm_scheduler_cycle_duration_seconds:mean10m
        expr: |
          sum by (cluster, scheduler) (rate(slurm_scheduler_cycle_duration_seconds_sum[10m]))
          / (sum by (cluster, scheduler) (rate(slurm_scheduler_cycle_duration_seconds_count[10m])) > 0)

      # The owner of a budget is in either `account` or `qos`.
      - record: cluster_owner:slurm_budget_used_seconds:max
        expr: |
          max by (cluster, account, qos, resource, model) (slurm_account_budget_used_seconds or slurm_qos_budget_used_seconds)

      - record: cluster_owner:slurm_budget_limit_seconds:max
        expr: |
          max by (cluster, account, qos, resource, model) (slurm_account_budget_limit_seconds or slurm_qos_budget_limit_seconds)

  # What jobs do with their GPUs, from NVIDIA's dcgm-exporter. Without it, these rules record no use.
  # `host` is a name up to its first dot, so that short and qualified names match.
  - name: slurm-gpu-use
    rules:
      - record: cluster_host:slurm_gpus:max
        expr: |
          max by (cluster, host) (
            label_replace(
              sum by (cluster, instance, node_name) (slurm_node_resource_capacity{resource="gpu"}) > 0,
              "host", "$1", "node_name", "([^.]+).*"
            )
          )

      # The first of four labels that names a host counts. dcgm-exporter calls its own `Hostname`
      # up to 4.8.2 and `hostname` since, and reports "localhost" if told to reach DCGM there.
      # With MIG, Slurm numbers a node's instances and DCGM its GPUs, so such nodes are left out.
      - record: host_gpu:dcgm_gpu_utilization:ratio
        expr: |
          max by (cluster, host, gpu, UUID, DCGM_FI_DEV_MINOR_NUMBER, slurm_gpu_order) (
            label_replace(
              label_join(
                DCGM_FI_DEV_GPU_UTIL <= 100 unless on (cluster, instance) DCGM_FI_DEV_FB_USED{GPU_I_ID!=""},
                "host", ",", "node_name", "hostname", "Hostname", "instance"
              ),
              "host", "$1", "host", "(?:,|localhost[^,]*,|127[.]0[.]0[.]1,)*([^.,:]+).*"
            )
          ) / 100

      # A target without a `cluster` label belongs to the only cluster that has such a host.
      - record: cluster_host_gpu:dcgm_gpu_utilization:ratio
        expr: |
          host_gpu:dcgm_gpu_utilization:ratio{cluster=""} * on (host) group_left (cluster) (
            group by (cluster, host) (cluster_host:slurm_gpus:max)
            and on (host) count by (host) (cluster_host:slurm_gpus:max) == 1
          )
          or on (host, gpu, UUID) host_gpu:dcgm_gpu_utilization:ratio

      # The same by Slurm's index, where that is certain. DCGM counts in the order of the PCI bus. Slurm
      # does so with AutoDetect=nvml, and otherwise goes by the device file, whose number is the minor
      # number. DCGM's `device` label is no help, because it only repeats `gpu`.
      - record: cluster_host_gpu:dcgm_gpu_utilization:by_slurm_index
        expr: |
          max by (cluster, host, gpu) (
            cluster_host_gpu:dcgm_gpu_utilization:ratio{slurm_gpu_order="bus"}
            or label_replace(
              cluster_host_gpu:dcgm_gpu_utilization:ratio{slurm_gpu_order="file", DCGM_FI_DEV_MINOR_NUMBER!=""},
              "gpu", "$1", "DCGM_FI_DEV_MINOR_NUMBER", "(.+)"
            )
            or cluster_host_gpu:dcgm_gpu_utilization:ratio and label_replace(
              cluster_host_gpu:dcgm_gpu_utilization:ratio{DCGM_FI_DEV_MINOR_NUMBER!=""},
              "gpu", "$1", "DCGM_FI_DEV_MINOR_NUMBER", "(.+)"
            )
          )

      # The order does not matter to a job that holds all of a node's GPUs.
      # Where Slurm and DCGM count different numbers of GPUs, their indexes need not agree.
      # A job that has no slurm_job_info is kept, without a user or an account.
      - record: cluster_job_node_gpu:slurm_gpu_utilization:ratio
        expr: |
          max by (cluster, job_id, node_name, gpu, model) (
            label_replace(slurm_job_gpu, "host", "$1", "node_name", "([^.]+).*")
            * on (cluster, host, gpu) group_left () (
              (
                cluster_host_gpu:dcgm_gpu_utilization:by_slurm_index
                or max by (cluster, host, gpu) (cluster_host_gpu:dcgm_gpu_utilization:ratio)
                and on (cluster, host) (
                  count by (cluster, instance, host, job_id) (label_replace(slurm_job_gpu, "host", "$1", "node_name", "([^.]+).*"))
                  == on (cluster, host) group_left () count by (cluster, host) (cluster_host_gpu:dcgm_gpu_utilization:ratio)
                )
              )
              unless on (cluster, host)
              count by (cluster, host) (cluster_host_gpu:dcgm_gpu_utilization:ratio) != cluster_host:slurm_gpus:max
            )
          )
          * on (cluster, job_id) group_left (user, account) topk by (cluster, job_id) (
            1,
            label_replace(slurm_job_info{job_state!="PENDING"}, "user", "$1", "user_name", "(.*)")
            or on (cluster, job_id) slurm_job_gpu
          )

      - record: cluster_job:slurm_gpu_utilization:avg
        expr: avg by (cluster, job_id, user, account) (cluster_job_node_gpu:slurm_gpu_utilization:ratio)

      - record: cluster_user:slurm_gpu_utilization:avg
        expr: avg by (cluster, user) (cluster_job_node_gpu:slurm_gpu_utilization:ratio)

      - record: cluster_account:slurm_gpu_utilization:avg
        expr: avg by (cluster, account) (cluster_job_node_gpu:slurm_gpu_utilization:ratio)

      # Unlike averages, these two add up over owners and over time. Two GPUs at 50% are one busy GPU.
      - record: cluster_account_user:slurm_gpus_measured:count
        expr: count by (cluster, account, user) (cluster_job_node_gpu:slurm_gpu_utilization:ratio)

      - record: cluster_account_user:slurm_gpus_busy:sum
        expr: sum by (cluster, account, user) (cluster_job_node_gpu:slurm_gpu_utilization:ratio)
