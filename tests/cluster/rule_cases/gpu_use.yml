# The DCGM series have the names and labels that dcgm-exporter writes, as in its
# internal/pkg/rendermetrics/render_metrics.go: `Hostname` up to 4.8.2, and `hostname` since.
rule_files:
  - ../../../monitoring/rules/slurm-recording.yml
  - ../../../monitoring/rules/slurm-alerts.yml
tests:
  - name: use by job, user and account weighs each GPU alike
    interval: 1m
    input_series:
      - { series: 'slurm_node_resource_capacity{cluster="hpc", instance="ctl1", node_name="g1", resource="gpu", model="a100"}', values: 4x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", slurm_gpu_order="bus", instance="g1:9400", gpu="0", UUID="GPU-01", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="g1", DCGM_FI_DRIVER_VERSION="550.54.15"}', values: 100x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", slurm_gpu_order="bus", instance="g1:9400", gpu="1", UUID="GPU-02", pci_bus_id="00000000:02:00.0", device="nvidia1", modelName="NVIDIA A100", Hostname="g1", DCGM_FI_DRIVER_VERSION="550.54.15"}', values: 50x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", slurm_gpu_order="bus", instance="g1:9400", gpu="2", UUID="GPU-03", pci_bus_id="00000000:03:00.0", device="nvidia2", modelName="NVIDIA A100", Hostname="g1", DCGM_FI_DRIVER_VERSION="550.54.15"}', values: 0x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", slurm_gpu_order="bus", instance="g1:9400", gpu="3", UUID="GPU-04", pci_bus_id="00000000:04:00.0", device="nvidia3", modelName="NVIDIA A100", Hostname="g1", DCGM_FI_DRIVER_VERSION="550.54.15"}', values: 90x5 }
      - { series: 'slurm_node_resource_capacity{cluster="hpc", instance="ctl1", node_name="g2", resource="gpu", model="a100"}', values: 2x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", slurm_gpu_order="bus", instance="g2:9400", gpu="0", UUID="GPU-05", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", hostname="g2"}', values: 25x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", slurm_gpu_order="bus", instance="g2:9400", gpu="1", UUID="GPU-06", pci_bus_id="00000000:02:00.0", device="nvidia1", modelName="NVIDIA A100", hostname="g2"}', values: 75x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="1", node_name="g1", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="1", node_name="g1", gpu="1", model="a100"}', values: 1x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="2", node_name="g1", gpu="2", model="a100"}', values: 1x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="3", node_name="g2", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'slurm_job_info{cluster="hpc", instance="ctl1", job_id="1", job_state="RUNNING", user_name="user1", account="physics"}', values: 1x5 }
      - { series: 'slurm_job_info{cluster="hpc", instance="ctl1", job_id="2", job_state="RUNNING", user_name="user1", account="arts"}', values: 1x5 }
      - { series: 'slurm_job_info{cluster="hpc", instance="ctl1", job_id="3", job_state="RUNNING", user_name="user2", account="arts"}', values: 1x5 }
      # This job is past the job limit, and the next one's node has no dcgm-exporter.
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="4", node_name="g2", gpu="1", model="a100"}', values: 1x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="5", node_name="g3", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'slurm_job_info{cluster="hpc", instance="ctl1", job_id="5", job_state="RUNNING", user_name="user2", account="arts"}', values: 1x5 }
    promql_expr_test:
      - expr: 1 * cluster_job:slurm_gpu_utilization:avg
        eval_time: 3m
        exp_samples:
          - { labels: '{cluster="hpc", job_id="1", user="user1", account="physics"}', value: 0.75 }
          - { labels: '{cluster="hpc", job_id="2", user="user1", account="arts"}', value: 0 }
          - { labels: '{cluster="hpc", job_id="3", user="user2", account="arts"}', value: 0.25 }
          - { labels: '{cluster="hpc", job_id="4"}', value: 0.75 }
      - expr: 1 * cluster_user:slurm_gpu_utilization:avg
        eval_time: 3m
        exp_samples:
          - { labels: '{cluster="hpc", user="user1"}', value: 0.5 }
          - { labels: '{cluster="hpc", user="user2"}', value: 0.25 }
          - { labels: '{cluster="hpc"}', value: 0.75 }
      - expr: 1 * cluster_account:slurm_gpu_utilization:avg
        eval_time: 3m
        exp_samples:
          - { labels: '{cluster="hpc", account="physics"}', value: 0.75 }
          - { labels: '{cluster="hpc", account="arts"}', value: 0.125 }
          - { labels: '{cluster="hpc"}', value: 0.75 }
      - expr: sum(cluster_account_user:slurm_gpus_measured:count)
        eval_time: 3m
        exp_samples:
          - { labels: '{}', value: 5 }
      - expr: sum(cluster_account_user:slurm_gpus_busy:sum)
        eval_time: 3m
        exp_samples:
          - { labels: '{}', value: 2.5 }

  - name: a host is found under each name that it may have
    interval: 1m
    input_series:
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="1", node_name="short", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="10.0.0.1:9400", gpu="0", UUID="GPU-07", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="short"}', values: 10x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="2", node_name="qualified", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="10.0.0.2:9400", gpu="0", UUID="GPU-08", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="qualified.hpc.example.org"}', values: 20x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="3", node_name="lower", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="10.0.0.3:9400", gpu="0", UUID="GPU-09", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", hostname="lower.example.org"}', values: 30x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="4", node_name="in-slurm.example.org", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="10.0.0.4:9400", gpu="0", UUID="GPU-10", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", hostname="in-slurm"}', values: 40x5 }
      # --no-hostname, and --remote-hostengine-info=localhost:5555
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="5", node_name="nameless", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="nameless.example.org:9400", gpu="0", UUID="GPU-11", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100"}', values: 50x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="6", node_name="local", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="local:9400", gpu="0", UUID="GPU-12", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="localhost"}', values: 60x5 }
      # The scrape configuration names the node.
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="7", node_name="renamed", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="10.0.0.7:9400", gpu="0", UUID="GPU-13", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="3f2a9c", node_name="renamed"}', values: 70x5 }
      # --hpc-job-mapping-dir repeats a GPU for each job in its file.
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="8", node_name="mapped", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="mapped:9400", gpu="0", UUID="GPU-80", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="mapped", hpc_job="8"}', values: 80x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="mapped:9400", gpu="0", UUID="GPU-80", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="mapped", hpc_job="3"}', values: 80x5 }
      - { series: 'slurm_node_resource_capacity{cluster="hpc", instance="ctl1", node_name="mapped", resource="gpu", model="a100"}', values: 1x5 }
    promql_expr_test:
      - expr: sum by (node_name) (cluster_job_node_gpu:slurm_gpu_utilization:ratio)
        eval_time: 3m
        exp_samples:
          - { labels: '{node_name="short"}', value: 0.1 }
          - { labels: '{node_name="qualified"}', value: 0.2 }
          - { labels: '{node_name="lower"}', value: 0.3 }
          - { labels: '{node_name="in-slurm.example.org"}', value: 0.4 }
          - { labels: '{node_name="nameless"}', value: 0.5 }
          - { labels: '{node_name="local"}', value: 0.6 }
          - { labels: '{node_name="renamed"}', value: 0.7 }
          - { labels: '{node_name="mapped"}', value: 0.8 }

  - name: clusters that share a node name stay apart
    interval: 1m
    input_series:
      - { series: 'slurm_node_resource_capacity{cluster="hpc", instance="ctl1", node_name="g1", resource="gpu", model="a100"}', values: 1x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="1", node_name="g1", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="g1.hpc:9400", gpu="0", UUID="GPU-16", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="g1"}', values: 10x5 }
      - { series: 'slurm_node_resource_capacity{cluster="test", instance="ctl1", node_name="g1", resource="gpu", model="a100"}', values: 1x5 }
      - { series: 'slurm_job_gpu{cluster="test", instance="ctl1", job_id="1", node_name="g1", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="test", job="dcgm", instance="g1.test:9400", gpu="0", UUID="GPU-17", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="g1"}', values: 20x5 }
      # These targets have no cluster. Only one cluster has a g2, but both have a g3.
      - { series: 'slurm_node_resource_capacity{cluster="hpc", instance="ctl1", node_name="g2", resource="gpu", model="a100"}', values: 1x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="2", node_name="g2", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{job="dcgm", instance="g2:9400", gpu="0", UUID="GPU-18", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="g2"}', values: 30x5 }
      - { series: 'slurm_node_resource_capacity{cluster="hpc", instance="ctl1", node_name="g3", resource="gpu", model="a100"}', values: 1x5 }
      - { series: 'slurm_node_resource_capacity{cluster="test", instance="ctl1", node_name="g3", resource="gpu", model="a100"}', values: 1x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="3", node_name="g3", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{job="dcgm", instance="g3:9400", gpu="0", UUID="GPU-19", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="g3"}', values: 40x5 }
    promql_expr_test:
      - expr: sum by (cluster, node_name) (cluster_job_node_gpu:slurm_gpu_utilization:ratio)
        eval_time: 3m
        exp_samples:
          - { labels: '{cluster="hpc", node_name="g1"}', value: 0.1 }
          - { labels: '{cluster="test", node_name="g1"}', value: 0.2 }
          - { labels: '{cluster="hpc", node_name="g2"}', value: 0.3 }

  - name: a site with one cluster needs no cluster label
    interval: 1m
    input_series:
      - { series: 'slurm_node_resource_capacity{instance="ctl1", node_name="g1", resource="gpu", model="a100"}', values: 1x5 }
      - { series: 'slurm_job_gpu{instance="ctl1", job_id="1", node_name="g1", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{job="dcgm", instance="g1:9400", gpu="0", UUID="GPU-20", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="g1"}', values: 10x5 }
    promql_expr_test:
      - expr: 1 * cluster_job_node_gpu:slurm_gpu_utilization:ratio
        eval_time: 3m
        exp_samples:
          - { labels: '{job_id="1", node_name="g1", gpu="0", model="a100"}', value: 0.1 }

  - name: a GPU that may be another one is left out
    interval: 1m
    input_series:
      - { series: 'slurm_node_resource_capacity{cluster="hpc", instance="ctl1", node_name="whole", resource="gpu", model="a100"}', values: 1x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="1", node_name="whole", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="whole:9400", gpu="0", UUID="GPU-21", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="whole"}', values: 10x5 }
      # Slurm has only the second GPU, and calls it 0.
      - { series: 'slurm_node_resource_capacity{cluster="hpc", instance="ctl1", node_name="subset", resource="gpu", model="a100"}', values: 1x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="2", node_name="subset", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", slurm_gpu_order="bus", instance="subset:9400", gpu="0", UUID="GPU-22", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="subset"}', values: 0x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", slurm_gpu_order="bus", instance="subset:9400", gpu="1", UUID="GPU-23", pci_bus_id="00000000:02:00.0", device="nvidia1", modelName="NVIDIA A100", Hostname="subset"}', values: 90x5 }
      # Slurm's GPU 1 is an instance of DCGM's GPU 0.
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="3", node_name="mig", gpu="1", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_FB_USED{cluster="hpc", job="dcgm", instance="mig:9400", gpu="0", UUID="GPU-24", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", GPU_I_PROFILE="3g.40gb", GPU_I_ID="2", Hostname="mig"}', values: 9000x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", slurm_gpu_order="bus", instance="mig:9400", gpu="1", UUID="GPU-25", pci_bus_id="00000000:02:00.0", device="nvidia1", modelName="NVIDIA A100", Hostname="mig"}', values: 0x5 }
      # Two hosts have one short name.
      - { series: 'slurm_node_resource_capacity{cluster="hpc", instance="ctl1", node_name="twin", resource="gpu", model="a100"}', values: 1x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="4", node_name="twin", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", slurm_gpu_order="bus", instance="twin.a:9400", gpu="0", UUID="GPU-26", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="twin.a"}', values: 0x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", slurm_gpu_order="bus", instance="twin.b:9400", gpu="0", UUID="GPU-27", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="twin.b"}', values: 90x5 }
      # DCGM's mark for a value that it does not have.
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="5", node_name="blank", gpu="0", model="a100"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="blank:9400", gpu="0", UUID="GPU-28", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="blank"}', values: 2147483632x5 }
    promql_expr_test:
      - expr: sum by (node_name) (cluster_job_node_gpu:slurm_gpu_utilization:ratio)
        eval_time: 3m
        exp_samples:
          - { labels: '{node_name="whole"}', value: 0.1 }

  - name: where device files are not in the order of the bus, a job never gets the use of another
    interval: 1m
    input_series:
      # On each node, the first two GPUs on the bus are /dev/nvidia1 and /dev/nvidia0.
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="unknown:9400", gpu="0", UUID="GPU-unknown-0", device="nvidia0", Hostname="unknown"}', values: 10x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="unknown:9400", gpu="1", UUID="GPU-unknown-1", device="nvidia1", Hostname="unknown"}', values: 50x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="unknown:9400", gpu="2", UUID="GPU-unknown-2", device="nvidia2", Hostname="unknown"}', values: 90x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="1", node_name="unknown", gpu="0"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="minor:9400", gpu="0", UUID="GPU-minor-0", device="nvidia0", Hostname="minor", DCGM_FI_DEV_MINOR_NUMBER="1"}', values: 10x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="minor:9400", gpu="1", UUID="GPU-minor-1", device="nvidia1", Hostname="minor", DCGM_FI_DEV_MINOR_NUMBER="0"}', values: 50x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="minor:9400", gpu="2", UUID="GPU-minor-2", device="nvidia2", Hostname="minor", DCGM_FI_DEV_MINOR_NUMBER="2"}', values: 90x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="2", node_name="minor", gpu="0"}', values: 1x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="2", node_name="minor", gpu="2"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="file:9400", gpu="0", UUID="GPU-file-0", device="nvidia0", Hostname="file", slurm_gpu_order="file", DCGM_FI_DEV_MINOR_NUMBER="1"}', values: 10x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="file:9400", gpu="1", UUID="GPU-file-1", device="nvidia1", Hostname="file", slurm_gpu_order="file", DCGM_FI_DEV_MINOR_NUMBER="0"}', values: 50x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="file:9400", gpu="2", UUID="GPU-file-2", device="nvidia2", Hostname="file", slurm_gpu_order="file", DCGM_FI_DEV_MINOR_NUMBER="2"}', values: 90x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="3", node_name="file", gpu="0"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="file-alone:9400", gpu="0", UUID="GPU-file-alone-0", device="nvidia0", Hostname="file-alone", slurm_gpu_order="file"}', values: 10x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="file-alone:9400", gpu="1", UUID="GPU-file-alone-1", device="nvidia1", Hostname="file-alone", slurm_gpu_order="file"}', values: 50x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="file-alone:9400", gpu="2", UUID="GPU-file-alone-2", device="nvidia2", Hostname="file-alone", slurm_gpu_order="file"}', values: 90x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="4", node_name="file-alone", gpu="0"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="bus:9400", gpu="0", UUID="GPU-bus-0", device="nvidia0", Hostname="bus", slurm_gpu_order="bus", DCGM_FI_DEV_MINOR_NUMBER="1"}', values: 10x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="bus:9400", gpu="1", UUID="GPU-bus-1", device="nvidia1", Hostname="bus", slurm_gpu_order="bus", DCGM_FI_DEV_MINOR_NUMBER="0"}', values: 50x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="bus:9400", gpu="2", UUID="GPU-bus-2", device="nvidia2", Hostname="bus", slurm_gpu_order="bus", DCGM_FI_DEV_MINOR_NUMBER="2"}', values: 90x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="5", node_name="bus", gpu="0"}', values: 1x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="whole:9400", gpu="0", UUID="GPU-whole-0", device="nvidia0", Hostname="whole"}', values: 10x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="whole:9400", gpu="1", UUID="GPU-whole-1", device="nvidia1", Hostname="whole"}', values: 50x5 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="whole:9400", gpu="2", UUID="GPU-whole-2", device="nvidia2", Hostname="whole"}', values: 90x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="6", node_name="whole", gpu="0"}', values: 1x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="6", node_name="whole", gpu="1"}', values: 1x5 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="6", node_name="whole", gpu="2"}', values: 1x5 }
    promql_expr_test:
      - expr: sum by (node_name) (cluster_job_node_gpu:slurm_gpu_utilization:ratio)
        eval_time: 3m
        exp_samples:
          - { labels: '{node_name="minor"}', value: 0.9 }
          - { labels: '{node_name="file"}', value: 0.5 }
          - { labels: '{node_name="bus"}', value: 0.1 }
          - { labels: '{node_name="whole"}', value: 1.5 }

  - name: a GPU is held and idle for an hour
    interval: 1m
    input_series:
      - { series: 'slurm_up{cluster="hpc", instance="ctl1"}', values: 1x80 }
      # It uses one GPU of three.
      - { series: 'slurm_job_info{cluster="hpc", instance="ctl1", job_id="1", job_state="RUNNING", user_name="user1", account="physics"}', values: 1x70 stale }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="1", node_name="g1", gpu="0", model="a100"}', values: 1x70 stale }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="g1:9400", gpu="0", UUID="GPU-29", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="g1.example.org"}', values: 0x80 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="1", node_name="g1", gpu="1", model="a100"}', values: 1x70 stale }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="g1:9400", gpu="1", UUID="GPU-30", pci_bus_id="00000000:02:00.0", device="nvidia1", modelName="NVIDIA A100", Hostname="g1.example.org"}', values: 2x80 }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="1", node_name="g1", gpu="2", model="a100"}', values: 1x70 stale }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="g1:9400", gpu="2", UUID="GPU-31", pci_bus_id="00000000:03:00.0", device="nvidia2", modelName="NVIDIA A100", Hostname="g1.example.org"}', values: 95x80 }
      # The same user's second job adds no alert.
      - { series: 'slurm_job_info{cluster="hpc", instance="ctl1", job_id="6", job_state="RUNNING", user_name="user1", account="physics"}', values: 1x70 stale }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="6", node_name="g6", gpu="0"}', values: 1x70 stale }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", instance="g6:9400", gpu="0", UUID="GPU-g6-0", device="nvidia0", Hostname="g6"}', values: 0x80 }
      # It pauses between bursts.
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="2", node_name="g2", gpu="0", model="a100"}', values: 1x80 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="g2:9400", gpu="0", UUID="GPU-32", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="g2"}', values: 0x29 80 0x49 }
      # Two jobs hold an idle GPU in turn.
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="3", node_name="g3", gpu="0", model="a100"}', values: 1x35 stale }
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="4", node_name="g3", gpu="0", model="a100"}', values: _x36 1x44 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="g3:9400", gpu="0", UUID="GPU-33", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="g3"}', values: 0x80 }
      # Nobody saw what it did for half an hour.
      - { series: 'slurm_job_gpu{cluster="hpc", instance="ctl1", job_id="5", node_name="g4", gpu="0", model="a100"}', values: 1x80 }
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="g4:9400", gpu="0", UUID="GPU-34", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="g4"}', values: 0x20 stale _x29 0x30 }
      # No job holds this one.
      - { series: 'DCGM_FI_DEV_GPU_UTIL{cluster="hpc", job="dcgm", instance="g5:9400", gpu="0", UUID="GPU-35", pci_bus_id="00000000:01:00.0", device="nvidia0", modelName="NVIDIA A100", Hostname="g5"}', values: 0x80 }
    alert_rule_test:
      - { alertname: SlurmGpusIdle, eval_time: 59m, exp_alerts: [] }
      - alertname: SlurmGpusIdle
        eval_time: 65m
        exp_alerts:
          - exp_labels: { cluster: hpc, job_id: "1", user: user1, account: physics, severity: info }
            exp_annotations:
              summary: Job 1 of user1 has left 2 of its GPUs idle for an hour.
              runbook: runbook.md#slurmgpusidle
      # The job has ended.
      - { alertname: SlurmGpusIdle, eval_time: 73m, exp_alerts: [] }
