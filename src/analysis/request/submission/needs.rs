//! The record that sbatch and the controller would make of some options. It is then read as any
//! other record is.

use std::sync::Arc;

use super::{Rejection, Submissions, minutes};
use crate::analysis::ids::PartitionId;
use crate::model::config::PartitionLimits;
use crate::model::job::shape::{Memory, Needs, Request, Shape, ShapeRecord, Sizes};
use crate::model::parse::constraint::FeatureSets;
use crate::model::parse::sbatch::{Exclusive, Gres, GresFlag, Options};
use crate::model::parse::unparsed::ParseErrors;
use crate::model::resource::ResourceTable;

/// What was given or follows from the rest.
struct Counts {
    min_nodes: Option<u64>,
    max_nodes: Option<u64>,
    tasks: Option<u64>,
    tasks_per_node: Option<u64>,
}

impl Submissions<'_> {
    pub(super) fn needs(
        &self,
        options: &Options,
        partitions: &[PartitionId],
        account: &str,
    ) -> Result<Needs, Rejection> {
        let (o, config) = (options, self.scheduler.config);
        let (required, excluded) = (
            self.places(o.nodelist.as_ref())?,
            self.places(o.exclude.as_ref())?,
        );
        let named = required.chunks(2).map(|range| range[1] + 1 - range[0]);
        let mut counts = Counts::new(o, named.sum::<i32>() as u64)?;
        let least = partitions
            .iter()
            .map(|&id| self.inventory.partitions[id].record.min_nodes);
        let least = least.min().unwrap_or(1).max(1);
        let is_open = counts.min_nodes.is_none() && !config.release.one_node_is_implied;
        let may_rise = is_open || config.enforces_partition_limits == PartitionLimits::No;
        if may_rise && counts.max_nodes.is_none_or(|most| most >= least) {
            counts.min_nodes = counts.min_nodes.max(Some(least));
        }
        if config.release.is_strict_on_tasks {
            counts.check_tasks(o)?;
        }
        let has_size = o.ntasks.is_some() || o.nodes.is_some() || !o.gpus.is_empty();
        require(
            !config.release.gpus_per_task_need_a_size || has_size || o.gpus_per_task.is_empty(),
            "--gpus-per-task needs --ntasks, --nodes or --gpus",
        )?;
        let per_node = [&o.gres[..], &o.gpus_per_node].concat();
        counts.heed_gpus(o, &per_node)?;

        let (nodes, cpus_per_task) = (counts.min_nodes.unwrap_or(1), o.cpus_per_task.unwrap_or(1));
        let tasks = counts.tasks.unwrap_or(nodes);
        let small = |count: u64| u16::try_from(count).unwrap_or(u16::MAX);
        let given = |count: Option<u32>| small(count.unwrap_or(0).into());
        // Slurm wants room for all of them on a node, even if the job has fewer tasks.
        let packed = counts.tasks_per_node.filter(|_| !o.overcommit);
        let memory = match (o.mem, o.mem_per_cpu) {
            (Some(mib @ 1..), _) => Memory::PerNode(mib),
            (_, Some(mib @ 1..)) => Memory::PerCpu(mib),
            _ => Memory::All,
        };
        // No user has a name with a space.
        let user = self.person.map_or("ordinary user", |person| &person.name);
        let sizes = Sizes {
            max_nodes: counts.max_nodes.unwrap_or(0) as u32,
            tasks: u32::try_from(tasks).unwrap_or(u32::MAX),
            tasks_given: counts.tasks.is_some(),
            tasks_per_node: small(counts.tasks_per_node.unwrap_or(0)),
            tasks_per_socket: given(o.ntasks_per_socket),
            tasks_per_core: given(o.ntasks_per_core),
            tasks_per_gpu: given(o.ntasks_per_gpu),
            cpus_per_task: small(cpus_per_task.into()),
            cpus_given: o.cpus_per_task.is_some(),
            cpus_per_node: given(o.mincpus).max(small(
                packed.unwrap_or(1).saturating_mul(cpus_per_task.into()),
            )),
            threads_per_core: given(o.threads()),
            sockets_per_node: given(o.sockets_per_node),
            memory,
            memory_given: o.mem.or(o.mem_per_cpu).is_some(),
            tmp_disk: u32::try_from(o.tmp.unwrap_or(0)).unwrap_or(u32::MAX),
            min_minutes: o.time_min.map_or(0, minutes),
            switches: o.switches.map_or(0, |switches| switches.count),
            switch_wait: o.switches.map_or(0, |switches| {
                (switches.wait_seconds.unwrap_or(u32::MAX)).min(config.max_switch_wait as u32)
            }),
            segment: given(o.segment),
            binds_gres: o.gres_flags.contains(&GresFlag::EnforceBinding),
            contiguous: o.contiguous,
            mcs_label: config
                .mcs
                .label(o.exclusive == Some(Exclusive::Mcs), user, account),
            ..Sizes::default()
        };
        let cpus = match o.overcommit {
            true => nodes,
            false => tasks.saturating_mul(sizes.cpus_per_task.into()),
        };
        let tres = format!("cpu={},node={nodes}", cpus.min(u32::MAX.into()));
        let lists = [&o.gpus, &per_node, &o.gpus_per_socket, &o.gpus_per_task].map(|all| list(all));
        let for_each_gpu = [o.cpus_per_gpu.map(u64::from), o.mem_per_gpu]
            .map(|amount| amount.map_or_else(String::new, |amount| format!("gpu:{amount}")));
        let [licenses, features, prefer, reservation] =
            [&o.licenses, &o.constraint, &o.prefer, &o.reservation]
                .map(|text| text.as_deref().unwrap_or_default().as_bytes());
        let record = ShapeRecord {
            tres: tres.as_bytes(),
            gres: b"",
            licenses,
            features,
            reservation,
            request: Some(Request {
                gres_per_job: lists[0].as_bytes(),
                gres_per_node: lists[1].as_bytes(),
                gres_per_socket: lists[2].as_bytes(),
                gres_per_task: lists[3].as_bytes(),
                cpus_per_gres: for_each_gpu[0].as_bytes(),
                memory_per_gres: for_each_gpu[1].as_bytes(),
                prefer,
                required_nodes: &required,
                excluded_nodes: &excluded,
                sizes,
            }),
        };
        let mut errors = ParseErrors::default();
        let shape = Shape::new(&record, &mut ResourceTable::default(), &mut errors);
        let Some(needs) = shape.needs.map(Arc::unwrap_or_clone) else {
            return Err(Rejection::Malformed(errors.0.swap_remove(0).text));
        };
        self.check(o, &needs)?;
        Ok(needs)
    }

    fn check(&self, options: &Options, needs: &Needs) -> Result<(), Rejection> {
        let (table, inventory) = (self.scheduler.table, self.inventory);
        let [required, excluded] =
            [&needs.required, &needs.excluded].map(|ranges| inventory.ranges(table, ranges));
        require(
            !required.overlaps(&excluded),
            "it excludes a node that it names",
        )?;
        require(
            options.mem_per_gpu.is_none() || needs.has_gpus(),
            "--mem-per-gpu needs a GPU",
        )?;
        for any in needs.gres.iter().map(|gres| &gres.resource) {
            let mut others = needs.gres.iter().map(|gres| &gres.resource);
            require(
                !others.any(|other| other != any && any.accepts(other)),
                "it asks for the same GRES both with and without a model",
            )?;
        }
        let names = needs.features.split(['&', '|', ',', '[', ']', '(', ')']);
        let names = names.filter_map(|term| term.split('*').next());
        for name in names.filter(|name| !name.is_empty() && !table.may_hide_cloud_nodes) {
            let mut nodes = fixedbitset::FixedBitSet::with_capacity(table.all.len());
            inventory.features(table).add(name, &mut nodes);
            if nodes.is_clear() {
                return Err(Rejection::UnknownFeature(name.to_owned()));
            }
        }
        let Some(pools) = self.scheduler.view.licenses() else {
            return Ok(());
        };
        for (license, count) in &needs.licenses {
            let name = license.name.trim_start_matches("license/");
            let pool = pools.iter().find(|pool| pool.name == name);
            let total = pool.map_or(0, |pool| pool.total);
            if *count > total {
                let name = name.to_owned();
                return Err(Rejection::License { name, total });
            }
        }
        Ok(())
    }
}

impl Counts {
    /// As sbatch works them out. `named` is the number of nodes in `--nodelist`.
    fn new(o: &Options, named: u64) -> Result<Self, Rejection> {
        let range = o.nodes.as_ref();
        let mut min_nodes = range.map(|range| u64::from(range.min));
        let mut max_nodes = range.map(|range| u64::from(range.max));
        require(max_nodes != Some(0), "it asks for no node")?;
        require(
            max_nodes.is_none_or(|most| most >= named),
            "it names more nodes than --nodes allows",
        )?;
        min_nodes = min_nodes.max((named > 0).then_some(named));
        let tasks_per_node = o.ntasks_per_node.map(u64::from);
        let mut tasks = o.ntasks.map(u64::from);
        if let Some(tasks) = tasks {
            (min_nodes, max_nodes) = (
                min_nodes.map(|nodes| nodes.min(tasks)),
                max_nodes.map(|nodes| nodes.min(tasks)),
            );
        } else if max_nodes.is_none() || max_nodes == min_nodes {
            let factors = [o.sockets_per_node, o.cores_per_socket, o.threads()];
            let factors = (factors.into_iter().flatten().map(u64::from))
                .reduce(u64::saturating_mul)
                .filter(|_| min_nodes.is_some());
            tasks = (tasks_per_node.or(factors))
                .map(|each| each.saturating_mul(min_nodes.unwrap_or(1)));
        }
        let room = (max_nodes.zip(tasks_per_node)).map(|(nodes, each)| nodes * each);
        require(
            room.is_none_or(|room| tasks <= Some(room)),
            "its tasks do not fit in --nodes times --ntasks-per-node",
        )?;
        Ok(Self {
            min_nodes,
            max_nodes,
            tasks,
            tasks_per_node,
        })
    }

    fn check_tasks(&self, o: &Options) -> Result<(), Rejection> {
        require(
            o.ntasks.is_none() || self.tasks >= self.min_nodes,
            "it has fewer tasks than its partition's MinNodes",
        )?;
        require(
            o.ntasks != Some(1) || o.ntasks_per_node <= Some(1) || o.overcommit,
            "it has one task, and --ntasks-per-node asks for more",
        )
    }

    /// As Slurm's `gres_job_state_validate` does.
    fn heed_gpus(&mut self, o: &Options, per_node: &[Gres]) -> Result<(), Rejection> {
        let gpus = |list: &[Gres]| {
            let counts = list.iter().filter(|gres| gres.name == "gpu");
            (counts.map(|gres| gres.count).reduce(u64::saturating_add)).filter(|&count| count > 0)
        };
        let (job, node, task) = (gpus(&o.gpus), gpus(per_node), gpus(&o.gpus_per_task));
        require(
            o.gpus_per_socket.is_empty() || o.sockets_per_node.is_some(),
            "--gpus-per-socket needs --sockets-per-node",
        )?;
        if let Some((job, node)) = job.zip(node) {
            let range = self.min_nodes.unwrap_or(1)..=self.max_nodes.unwrap_or(u32::MAX.into());
            require(
                job % node == 0 && range.contains(&(job / node)),
                "--gpus is not its GPUs for each node times its nodes",
            )?;
            (self.min_nodes, self.max_nodes) = (Some(job / node), Some(job / node));
        }
        if let Some(task) = task {
            if self.min_nodes == self.max_nodes && o.cpus_per_task.is_none() {
                self.tasks = self.tasks.or(self.min_nodes);
            }
            let clause = "--gpus-per-task does not agree with its other counts of GPUs and tasks";
            for (all, tasks) in [(job, &mut self.tasks), (node, &mut self.tasks_per_node)] {
                if let Some(all) = all {
                    require(
                        all % task == 0 && *tasks.get_or_insert(all / task) == all / task,
                        clause,
                    )?;
                }
            }
            require(
                self.tasks.is_some(),
                "--gpus-per-task needs --ntasks or --gpus",
            )?;
        }
        if let Some(each) = o.ntasks_per_gpu.map(u64::from) {
            let on_nodes = node.map(|node| node.saturating_mul(self.min_nodes.unwrap_or(1)));
            let tasks = job.or(on_nodes).map(|gpus| gpus.saturating_mul(each));
            self.tasks = tasks.or(self.tasks);
            require(
                self.tasks.is_some_and(|tasks| tasks % each == 0),
                "--ntasks-per-gpu needs GPUs, or a number of tasks that it divides",
            )?;
        }
        require(
            job.is_none() || job >= self.min_nodes,
            "it asks for fewer GPUs than nodes",
        )
    }
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), Rejection> {
    (holds.then_some(())).ok_or(Rejection::Inconsistent(otherwise))
}

fn list(all: &[Gres]) -> String {
    Vec::from_iter(all.iter().map(Gres::to_string)).join(",")
}
