# Copy to /etc/grafana/provisioning/dashboards/, and point `path` at the dashboards.
apiVersion: 1
providers:
  - name: slurm-exporter
    folder: Slurm
    type: file
    options:
      path: /usr/share/slurm-exporter/monitoring/dashboards
