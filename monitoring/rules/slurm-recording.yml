# One series for each cluster, without `instance`, so that it runs on through a takeover.
# slurm-alerts.yml needs these rules. The dashboards do not.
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
