//! Describing a cluster.

use crate::cluster::Cluster;
use crate::config::Config;
use crate::site::Port;

/// What [`Cluster::builder`] returns.
#[must_use]
pub struct ClusterBuilder {
    pub(crate) config: Config,
    pub(crate) real_nodes: Vec<(String, Port)>,
    pub(crate) accounting: bool,
    pub(crate) backup: bool,
    pub(crate) own_clock: bool,
    pub(crate) users: u32,
}

impl ClusterBuilder {
    pub(crate) fn new() -> Self {
        Self {
            config: Config::new(),
            real_nodes: Vec::new(),
            accounting: false,
            backup: false,
            own_clock: false,
            users: 0,
        }
    }

    /// Makes up so many users, whom only the cluster's programs know. `user0` has the uid
    /// [`FIRST_MADE_UP_UID`](crate::FIRST_MADE_UP_UID), and so on.
    pub fn users(mut self, count: u32) -> Self {
        self.users = count;
        self
    }

    /// Adds simulated nodes: a node line without its `NodeName=`, such as `n[1-4] Gres=gpu:2`.
    /// They have `CPUs=8 RealMemory=16000 State=IDLE` unless the line says otherwise.
    /// `State=CLOUD` turns on [`power_saving`](Self::power_saving).
    ///
    /// A cluster that is given no node has `n[1-2]`.
    pub fn nodes(mut self, spec: &str) -> Self {
        self.config.nodes(spec);
        if spec.to_uppercase().contains("STATE=CLOUD") {
            self.power_saving()
        } else {
            self
        }
    }

    /// Adds one node with a real slurmd, where jobs run, complete, fail and time out.
    /// `spec` is as for [`nodes`](Self::nodes), and may claim any hardware.
    pub fn slurmd(mut self, spec: &str) -> Self {
        let name = spec.split_whitespace().next().expect("a node needs a name");
        let port = Port::reserve();
        self.config
            .nodes(&format!("{spec} Port={} State=UNKNOWN", port.number));
        self.real_nodes.push((name.to_owned(), port));
        self
    }

    /// Adds a partition line without its `PartitionName=`, such as `a Nodes=n[1-2] Default=YES`.
    ///
    /// A cluster that is given no partition has `main`, with every node.
    pub fn partition(mut self, spec: &str) -> Self {
        self.config.partition(spec);
        self
    }

    /// Adds slurm.conf lines, which replace the lab's own lines with the same keys.
    pub fn conf(mut self, lines: &str) -> Self {
        self.config.set(lines);
        self
    }

    /// Removes one of the lab's own slurm.conf lines, such as `DefMemPerCPU`.
    #[track_caller]
    pub fn without(mut self, key: &str) -> Self {
        self.config.remove(key);
        self
    }

    /// Adds a file beside slurm.conf, such as `resources.yaml`.
    pub fn file(mut self, name: &str, text: &str) -> Self {
        self.config.file(name, text);
        self
    }

    /// Adds a gres.conf line, such as `NodeName=g1 Name=gpu Type=a100 File=$DEVICES/gpu[0-3]`.
    /// It applies at once to a `State=CLOUD` node, and to a simulated one after
    /// [`Cluster::register`]. `$DEVICES` is a folder with the stand-ins `gpu0` to `gpu7`.
    pub fn gres(mut self, line: &str) -> Self {
        self.config.gres(line);
        self
    }

    /// Power saving with programs that do nothing. Nodes power down only when told to, and stay
    /// `POWERING_UP` or `POWERING_DOWN` for hours unless the timeouts are set with `conf`.
    pub fn power_saving(mut self) -> Self {
        self.config.set_defaults(
            "SuspendProgram=/bin/true
             ResumeProgram=/bin/true
             SuspendTime=1000000
             SuspendTimeout=20000
             ResumeTimeout=20000",
        );
        self
    }

    /// The `MessageTimeout` of tools and the exporter, in seconds. The default is 30.
    pub fn message_timeout(mut self, seconds: u32) -> Self {
        self.config.client_message_timeout = seconds;
        self
    }

    /// Adds slurmdbd on a private MariaDB, and fair share. Limits bind only with
    /// `conf("AccountingStorageEnforce=limits,qos")`; then every user but root needs an account.
    pub fn accounting(mut self) -> Self {
        self.accounting = true;
        self.config.set_defaults(
            "PriorityType=priority/multifactor
             PriorityWeightFairshare=10000
             PriorityCalcPeriod=1",
        );
        self
    }

    /// [`accounting`](Self::accounting) that also tracks GPUs, in all and for these models.
    pub fn gpu_accounting(self, models: &[&str]) -> Self {
        let typed: String = models
            .iter()
            .map(|model| format!(",gres/gpu:{model}"))
            .collect();
        self.accounting()
            .conf(&format!("AccountingStorageTRES=gres/gpu{typed}"))
    }

    /// Adds a backup controller. The hosts are then `ctl0` at 127.0.0.1 and `ctl1` at 127.0.0.2.
    /// The backup takes over after `SlurmctldTimeout`, 10 seconds.
    pub fn backup(mut self) -> Self {
        self.backup = true;
        self
    }

    /// Gives all of the cluster's programs a wall clock that [`Cluster::set_clock`] steps.
    pub fn own_clock(mut self) -> Self {
        self.own_clock = true;
        self
    }

    /// Starts the daemons, and returns when the cluster takes jobs.
    pub fn start(self) -> Cluster {
        Cluster::launch(self.completed())
    }

    pub(crate) fn completed(mut self) -> Self {
        if !self.config.has_key("NodeName") {
            self.config.nodes("n[1-2]");
        }
        if !self.config.has_key("PartitionName") {
            self.config.partition("main Nodes=ALL Default=YES");
        }
        self
    }
}
