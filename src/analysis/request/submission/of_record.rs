//! The options with which a waiting job could have been submitted.

use crate::analysis::evaluate::Scheduler;
use crate::analysis::request::Component;
use crate::model::job::shape::{Memory, Needs};
use crate::model::job::table::Jobs;
use crate::model::job::{Job, Sharing};
use crate::model::parse::sbatch::{
    Exclusive, Gres, GresFlag, NodeRange, Options, Switches, TimeLimit,
};

/// `component` is the request of `job`. What a partition filled in is left to the partition again.
pub fn options_of(
    scheduler: &Scheduler<'_>,
    jobs: &Jobs,
    job: &Job,
    component: &Component,
    host_list: impl Fn(&[(usize, usize)]) -> String,
) -> Options {
    let needs = &*component.needs;
    let all = &scheduler.cluster.inventory.partitions;
    let partitions = || component.partitions.iter().map(|&id| &all[id]);
    let given = |count: u64| u32::try_from(count).ok().filter(|&count| count > 0);
    let text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let (min, max) = jobs.shape(job).node_range;
    let cpus_per_task = given(needs.cpus_per_task).filter(|&cpus| needs.cpus_given || cpus > 1);
    let of_tasks = needs.cpus_per_task.max(1) * needs.tasks_per_node.max(1);
    let may_be_for_memory = partitions().any(|rules| rules.defaults.max_memory.is_some());
    let licenses = (needs.licenses.iter())
        .map(|(license, count)| format!("{}:{count}", license.name.trim_start_matches("license/")));
    let is_imposed = partitions().any(|rules| rules.imposes(component.sharing));
    Options {
        partitions: partitions()
            .map(|rules| rules.record.name.clone())
            .collect(),
        account: text(&component.submitter.account),
        qos: text(&jobs.qos[job.links.qos as usize]),
        reservation: text(&needs.reservation),
        nodes: (max > 0).then(|| NodeRange {
            min: min.clamp(1, max),
            max,
            sizes: Vec::new(),
        }),
        ntasks: given(needs.tasks).filter(|_| has_own_task_count(needs, max > 0)),
        ntasks_per_node: given(needs.tasks_per_node),
        ntasks_per_socket: given(needs.tasks_per_socket.into()),
        ntasks_per_core: given(needs.tasks_per_core),
        sockets_per_node: given(needs.sockets),
        threads_per_core: given(needs.threads_per_core),
        cpus_per_task,
        mincpus: given(needs.cpus_per_node)
            .filter(|_| needs.cpus_per_node > of_tasks && !may_be_for_memory),
        mem: match needs.memory {
            Memory::PerNode(mib) if needs.memory_given => Some(mib),
            Memory::All if needs.memory_given => Some(0),
            _ => None,
        },
        mem_per_cpu: match needs.memory {
            Memory::PerCpu(mib) if needs.memory_given => Some(mib),
            _ => None,
        },
        mem_per_gpu: Some(needs.memory_per_gpu).filter(|&mib| {
            mib > 0
                && needs.memory_goes_by_gpu
                && partitions().all(|rules| rules.defaults.memory_per_gpu != Some(mib))
        }),
        tmp: Some(needs.tmp_disk).filter(|&mib| mib > 0),
        gres: gres(needs, 0),
        gpus: gres(needs, 1),
        gpus_per_task: gres(needs, 2),
        cpus_per_gpu: given(needs.cpus_per_gpu).filter(|&cpus| {
            cpus_per_task.is_none()
                && partitions().all(|rules| rules.defaults.cpus_per_gpu != Some(cpus.into()))
        }),
        gres_flags: Vec::from_iter(needs.binds_gres.then_some(GresFlag::EnforceBinding)),
        constraint: text(&needs.features),
        prefer: needs.prefer.as_deref().map(str::to_owned),
        nodelist: text(&host_list(&needs.required)),
        exclude: text(&host_list(&needs.excluded)),
        exclusive: match component.sharing {
            _ if is_imposed => None,
            Sharing::Exclusive => Some(Exclusive::Node),
            Sharing::User => Some(Exclusive::User),
            Sharing::Mcs => Some(Exclusive::Mcs),
            Sharing::Topology => Some(Exclusive::Topo),
            Sharing::Default | Sharing::Oversubscribe => None,
        },
        oversubscribe: component.sharing == Sharing::Oversubscribe,
        overcommit: needs.cpus_per_task == 0,
        contiguous: needs.contiguous,
        switches: component.waits_for_switches.then_some(Switches {
            count: needs.switches,
            wait_seconds: Some(needs.switch_wait),
        }),
        segment: given(needs.segment.into()),
        time: job.time_limit.map(TimeLimit::Minutes),
        time_min: needs.min_minutes.map(TimeLimit::Minutes),
        licenses: text(&Vec::from_iter(licenses).join(if needs.any_license { "|" } else { "," })),
        ..Options::default()
    }
}

/// Whether leaving out `--ntasks` would make it another job.
fn has_own_task_count(needs: &Needs, has_node_count: bool) -> bool {
    let is_for_each_task = needs.gres.iter().any(|gres| gres.per_task > 0);
    is_for_each_task
        || match has_node_count {
            true => {
                needs.tasks != needs.nodes * needs.tasks_per_node.max(1)
                    || needs.threads_per_core.max(needs.sockets) > 1
            }
            false => needs.tasks > 1 || needs.max_nodes < needs.gres_per_job(),
        }
}

/// Those that it asks for by the node, by the job or by the task.
fn gres(needs: &Needs, place: usize) -> Vec<Gres> {
    let all = needs.gres.iter().map(|gres| Gres {
        name: gres.resource.name.trim_start_matches("gres/").to_owned(),
        model: gres.resource.model.to_string(),
        count: [gres.per_node, gres.per_job, gres.per_task][place],
    });
    all.filter(|gres| gres.count > 0).collect()
}
