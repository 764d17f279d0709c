# A sample to merge into your own prometheus.yml. The dashboards and rules tell clusters apart by
# the `cluster` label; with one cluster you can leave it out.

rule_files:
  - rules/slurm-recording.yml
  - rules/slurm-alerts.yml

scrape_configs:
  - job_name: slurm
    # Scrapes cause no RPC. Scraping more often than --refresh-interval shows nothing new.
    scrape_interval: 15s
    # With PrivateData, Prometheus needs credentials to get what names jobs, users and accounts.
    # basic_auth: { username: prometheus, password_file: slurm.password }
    static_configs:
      # Scrape the exporter on each controller host. Only the leader exports the cluster.
      - targets: ["ctl1.example.org:9341", "ctl2.example.org:9341"]
        labels:
          cluster: hpc
      - targets: ["ctl.test.example.org:9341"]
        labels:
          cluster: test

  # Optional: NVIDIA's dcgm-exporter on the GPU nodes shows whether jobs use the GPUs that they hold.
  - job_name: dcgm
    scrape_interval: 30s
    static_configs:
      - targets: ["g01.example.org:9400", "g02.example.org:9400"]
        labels:
          cluster: hpc
          # Only for nodes whose gres.conf has AutoDetect=nvml. docs/monitoring.md has the other cases.
          # slurm_gpu_order: bus
      # Where the host's name is not the node's name in Slurm, give that name.
      - targets: ["10.0.0.3:9400"]
        labels:
          cluster: hpc
          node_name: g03
