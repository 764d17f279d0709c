//! Slurm's scheduling rules, one to a file. `CONTRIBUTING.md` shows how to add one.

pub mod access;
mod candidates;
mod complete_wait;
mod components;
pub mod constraint;
pub mod exclusive_topology;
mod gpu_binding;
mod hardware;
mod hidden_exclusive;
mod insistent_arrays;
mod jobs_ahead;
mod licenses;
pub mod limits;
mod node_list;
mod node_state;
mod partition_limits;
mod partition_state;
pub mod preemption;
pub mod reservations;
mod shared_cpus;
mod tmp_disk;
pub mod topology;
mod whole_cores;

pub use self::candidates::{Admission, Candidates};
use super::trial::Trial;
use super::verdict::{Grant, Obstacle};

/// In the order of a funnel. [`preemption`] is not here, because it gives room and takes none.
pub const RULES: &[Rule] = &[
    partition_state::RULE,
    access::RULE,
    partition_limits::RULE,
    constraint::RULE,
    hardware::RULE,
    tmp_disk::RULE,
    topology::RULE,
    node_list::RULE,
    node_state::RULE,
    exclusive_topology::RULE,
    reservations::RULE,
    complete_wait::RULE,
    jobs_ahead::RULE,
    licenses::RULE,
    limits::RULE,
    gpu_binding::RULE,
    whole_cores::RULE,
    shared_cpus::RULE,
    hidden_exclusive::RULE,
    insistent_arrays::RULE,
    components::RULE,
];

/// A rule fills in the steps of an evaluation in which it has a say.
pub struct Rule {
    pub name: &'static str,
    /// Refuses the whole request.
    pub admit: fn(&Trial<'_>, &mut Vec<Obstacle>),
    /// Removes the nodes that could never serve it. The result is kept, so this may read only the
    /// inventory and the request's needs.
    pub suit: fn(&Trial<'_>, &mut Candidates),
    /// Removes the nodes that it cannot have at the horizon, or says how its nodes must lie.
    pub narrow: fn(&Trial<'_>, &mut Candidates),
    /// Counts what it would be given on the nodes that were chosen.
    pub charge: fn(&Trial<'_>, &[Grant], &mut Admission),
    /// Whether Slurm may refuse those nodes for a reason that a client cannot see.
    pub doubts: fn(&Trial<'_>, &[Grant]) -> bool,
}

impl Rule {
    const NONE: Self = Self {
        name: "",
        admit: |_, _| {},
        suit: |_, _| {},
        narrow: |_, _| {},
        charge: |_, _, _| {},
        doubts: |_, _| false,
    };
}
