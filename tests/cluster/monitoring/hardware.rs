//! Stand-ins for readings that come from real hardware: GPU utilisation and power.

use std::sync::Arc;
use std::thread;

use slurm_lab::ClusterBuilder;
use tiny_http::{Header, Response, Server};

/// Adds the node `t1`, whose two GPUs have indexes, as the partition `measured`.
pub fn with_measured_node(cluster: ClusterBuilder) -> ClusterBuilder {
    cluster
        .slurmd("t1 Gres=gpu:t4:2")
        .gres("NodeName=t1 Name=gpu Type=t4 File=/dev/null")
        .gres("NodeName=t1 Name=gpu Type=t4 File=/dev/zero")
        .partition("measured Nodes=t1")
}

/// Serves one page on loopback.
pub struct StandIn(Arc<Server>);

impl StandIn {
    /// dcgm-exporter, with the utilisation of each GPU of these hosts, in percent.
    /// It tells their minor numbers, which are in the order of the bus.
    pub fn dcgm(hosts: &[(&str, &[u8])]) -> Self {
        let mut page = String::new();
        for (host, percents) in hosts {
            for (gpu, percent) in percents.iter().enumerate() {
                page += &format!(
                    "DCGM_FI_DEV_GPU_UTIL{{gpu=\"{gpu}\",UUID=\"GPU-{host}-{gpu}\",\
                     pci_bus_id=\"00000000:0{gpu}:00.0\",device=\"nvidia{gpu}\",\
                     DCGM_FI_DEV_MINOR_NUMBER=\"{gpu}\",\
                     modelName=\"Tesla T4\",Hostname=\"{host}.example.org\"}} {percent}\n"
                );
            }
        }
        Self::serve(page)
    }

    /// The family that the exporter adds when Slurm has an energy plugin.
    pub fn power(watts: &[(&str, u32)]) -> Self {
        let series = |node| format!("slurm_node_power_watts{{node_name=\"{node}\"}}");
        let golden = super::read("tests/golden/node.txt");
        assert!(golden.contains("\nslurm_node_power_watts{node_name="));
        let lines = watts
            .iter()
            .map(|(node, watts)| format!("{} {watts}\n", series(node)));
        Self::serve(lines.collect())
    }

    pub fn serve(page: String) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let serving = Arc::clone(&server);
        let format = Header::from_bytes("Content-Type", "text/plain; version=0.0.4").unwrap();
        thread::spawn(move || {
            for request in serving.incoming_requests() {
                let _ = request.respond(Response::from_data(&*page).with_header(format.clone()));
            }
        });
        Self(server)
    }

    pub fn address(&self) -> String {
        self.0.server_addr().to_string()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.0.unblock();
    }
}
