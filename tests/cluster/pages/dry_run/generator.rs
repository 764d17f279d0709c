//! Seeded clusters, and requests as people write them.

use fastrand::Rng;
use slurm_lab::Cluster;

use crate::answers::scheduler;
use crate::pages::limits::await_accounting;

pub const USERS: [&str; 2] = ["mail", "daemon"];
const PARTITIONS: [&str; 3] = ["main", "gpu", "short"];

pub struct Site {
    pub cluster: Cluster,
    /// For `sacctmgr`. Empty without accounting.
    pub limits: Vec<String>,
    pub description: String,
}

/// Each option with its value, which is empty for a flag.
pub type Request = Vec<(&'static str, String)>;

fn one_of(rng: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[rng.usize(..choices.len())]
}

/// One of `choices` in so many cases of a hundred, and else nothing.
fn maybe(rng: &mut Rng, percent: u8, choices: &[&'static str]) -> &'static str {
    match rng.u8(..100) < percent {
        true => one_of(rng, choices),
        false => "",
    }
}

impl Site {
    pub fn start(rng: &mut Rng) -> Self {
        let settings = |rng: &mut Rng| {
            let all = [
                maybe(rng, 40, &["MaxTime=120", "MaxTime=600 DefaultTime=60"]),
                maybe(rng, 20, &["MaxNodes=1", "MaxNodes=2", "MinNodes=2"]),
                maybe(
                    rng,
                    30,
                    &[
                        "DefMemPerCPU=1500",
                        "MaxMemPerCPU=2000",
                        "MaxMemPerNode=8000",
                    ],
                ),
                maybe(rng, 12, &["OverSubscribe=EXCLUSIVE", "AllowGroups=mail"]),
            ];
            all.join(" ")
        };
        let gpu_defaults = maybe(rng, 30, &["DefCpuPerGPU=2", "DefMemPerGPU=3000"]);
        let tier = maybe(rng, 40, &["PriorityTier=2"]);
        let partitions = [
            format!("main Nodes=c[1-3],t1 Default=YES {}", settings(rng)),
            format!("gpu Nodes=g[1-2] {gpu_defaults} {}", settings(rng)),
            format!("short Nodes=c[2-3],g2 {tier} {}", settings(rng)),
        ];
        let conf = [
            "Licenses=solver:3",
            maybe(rng, 40, &["EnforcePartLimits=ALL", "EnforcePartLimits=ANY"]),
            maybe(
                rng,
                25,
                &["PreemptType=preempt/partition_prio\nPreemptMode=CANCEL"],
            ),
        ]
        .join("\n");
        let mut builder = (scheduler::cluster().nodes("c[1-2] Features=ib"))
            .nodes("c3 CPUs=16 RealMemory=32000 Features=ib,big")
            .nodes("t1 CPUs=8 Sockets=1 CoresPerSocket=4 ThreadsPerCore=2")
            .nodes("g[1-2] Gres=gpu:a100:4")
            .gres("NodeName=g[1-2] Name=gpu Type=a100 File=$DEVICES/gpu[0-3]")
            .conf(&conf);
        for partition in &partitions {
            builder = builder.partition(partition);
        }
        let has_accounting = rng.u8(..100) < 40;
        if has_accounting {
            builder =
                (builder.gpu_accounting(&["a100"])).conf("AccountingStorageEnforce=limits,qos");
        }
        let cluster = builder.start();
        ["g1", "g2"].iter().for_each(|node| cluster.register(node));
        let limits = Vec::from_iter((0..3).filter(|_| has_accounting).map(|_| limit(rng)));
        if has_accounting {
            let people =
                "add qos high\nadd account lab\nadd user mail,daemon Account=lab QOS=normal,high";
            cluster.run_lines("sacctmgr", people);
        }
        let mut site = Self {
            cluster,
            description: format!("{}\n{conf}\n{}", partitions.join("\n"), limits.join("\n")),
            limits,
        };
        site.set_limits();
        site.load(rng);
        site
    }

    pub fn set_limits(&self) {
        // sacctmgr fails if a limit already has the value.
        for limit in &self.limits {
            self.cluster.try_run("sacctmgr", format!("-i {limit}"));
        }
        if !self.limits.is_empty() {
            await_accounting(&self.cluster, &format!("m{:x}", fastrand::u64(..)));
        }
    }

    fn load(&mut self, rng: &mut Rng) {
        let maintenance = "create Reservation=work StartTime=now+90minutes Duration=60 Flags=MAINT Users=root Nodes=c[1-2],g1";
        let drains = [
            "update NodeName=c2 State=DRAIN Reason=fan",
            "update NodeName=g1 State=DRAIN Reason=fan",
        ];
        for change in [maybe(rng, 30, &[maintenance]), maybe(rng, 30, &drains)] {
            if !change.is_empty() {
                self.cluster.scontrol(change);
                self.description += &format!("\n{change}");
            }
        }
        for _ in 0..rng.usize(3..12) {
            let (user, args) = (one_of(rng, &USERS), line(&self.request(rng)));
            let shell = scheduler::user(&self.cluster, user);
            if let Ok(id) = shell.try_sbatch(super::words(&args)) {
                self.description += &format!("\njob {id} of {user}: {args}");
            }
        }
    }

    /// Takes away all that passes: jobs, maintenance and failures.
    pub fn clear(&self) {
        let ids = Vec::from_iter(
            scheduler::tasks(&self.cluster)
                .iter()
                .map(|task| task.record),
        );
        scheduler::cancel(&self.cluster, &ids);
        self.cluster.try_run("scontrol", "delete Reservation=work");
        for node in self.cluster.run("sinfo", "-h -t drain -o %n").lines() {
            scheduler::repair(&self.cluster, node);
        }
    }

    pub fn request(&self, rng: &mut Rng) -> Request {
        let has_gpus = rng.u8(..100) < 35;
        let partition = match has_gpus {
            true => maybe(rng, 95, &["gpu", "gpu", "gpu", "short", "gpu,short"]),
            false => maybe(rng, 55, &["main", "short", "short", "gpu", "main,short"]),
        };
        let mut all = vec![
            ("--partition=", partition),
            (
                "--time=",
                maybe(rng, 85, &["20", "45", "150", "300", "1000"]),
            ),
            (
                "--nodes=",
                maybe(rng, 35, &["1", "1", "2", "2", "3", "1-2"]),
            ),
            (
                "--ntasks=",
                maybe(rng, 40, &["1", "2", "4", "6", "12", "20"]),
            ),
            ("--ntasks-per-node=", maybe(rng, 10, &["1", "2", "4"])),
            (
                "--cpus-per-task=",
                maybe(rng, 40, &["2", "2", "4", "6", "12"]),
            ),
            (
                one_of(rng, &["--mem=", "--mem=", "--mem-per-cpu="]),
                maybe(rng, 45, &["500", "1000", "2000", "6000", "12000", "20000"]),
            ),
            ("--constraint=", maybe(rng, 8, &["ib", "big", "'ib|big'"])),
            ("--nodelist=", maybe(rng, 5, &["c2", "c3", "g2"])),
            ("--exclude=", maybe(rng, 5, &["c1", "c3", "g2"])),
            ("--licenses=solver:", maybe(rng, 8, &["1", "2", "4"])),
            ("--exclusive", maybe(rng, 10, &[" "])),
        ];
        if has_gpus {
            let ways = [
                "--gres=gpu:",
                "--gres=gpu:",
                "--gres=gpu:a100:",
                "--gpus=",
                "--gpus-per-node=",
                "--gpus-per-task=",
            ];
            all.push((
                one_of(rng, &ways),
                one_of(rng, &["1", "1", "2", "3", "4", "6"]),
            ));
        }
        if !self.limits.is_empty() {
            all.push(("--qos=", maybe(rng, 25, &["high", "normal"])));
        }
        let given = all.into_iter().filter(|(_, value)| !value.is_empty());
        given
            .map(|(name, value)| (name, value.trim().to_owned()))
            .collect()
    }

    /// The request with each figure lowered in turn, and in each other partition and QOS.
    pub fn variants(&self, request: &Request) -> Vec<Request> {
        let mut changes = Vec::from_iter(PARTITIONS.map(|name| ("--partition=", name.to_owned())));
        let qos = ["high", "normal"]
            .into_iter()
            .filter(|_| !self.limits.is_empty());
        changes.extend(qos.map(|name| ("--qos=", name.to_owned())));
        changes.push(("--time=", "2".to_owned()));
        for (name, value) in request.iter().filter(|(name, _)| *name != "--time=") {
            if let Ok(value @ 2..) = value.parse::<u32>() {
                changes.extend([1, value / 2].map(|lower| (*name, lower.to_string())));
            }
        }
        changes.dedup();
        changes.retain(|change| !request.contains(change));
        let changed = |change: (&'static str, String)| {
            let mut others = request.clone();
            others.retain(|(name, _)| *name != change.0);
            others.push(change);
            others
        };
        changes.into_iter().map(changed).collect()
    }
}

fn limit(rng: &mut Rng) -> String {
    let choices = [
        "account lab set GrpTRES=cpu=16",
        "account lab set GrpTRES=gres/gpu=4",
        "account lab set GrpJobs=4",
        "user mail set MaxJobs=2",
        "user mail set MaxSubmitJobs=4",
        "user daemon set MaxWall=100",
        "qos normal set MaxTRESPerUser=cpu=10",
        "qos normal set MaxTRES=node=1",
        "qos normal set MaxTRES=mem=10000 Flags=DenyOnLimit",
        "qos normal set MaxWall=200",
        "qos high set MaxJobsPerUser=1",
        "qos high set MinTRES=cpu=2",
    ];
    format!("modify {}", one_of(rng, &choices))
}

pub fn line(request: &Request) -> String {
    Vec::from_iter(request.iter().map(|(name, value)| format!("{name}{value}"))).join(" ")
}
