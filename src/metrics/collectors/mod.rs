//! One file for each collector, which declares its families and fills them.

mod blocked;
mod capacity;
mod controller;
mod efficiency;
mod fairshare;
mod job;
mod job_gpu;
mod job_times;
mod license;
mod lifecycle;
mod limits;
mod node;
mod node_history;
mod partition;
mod priority;
mod queue;
mod reservation;
mod scheduler;
mod startable;

use super::Collector;

/// In the order of the page. The flags and the catalogue follow from this list.
pub const COLLECTORS: &[&Collector] = &[
    &node::COLLECTOR,
    &node_history::COLLECTOR,
    &partition::COLLECTOR,
    &capacity::COLLECTOR,
    &startable::COLLECTOR,
    &job::COLLECTOR,
    &job_times::COLLECTOR,
    &job_gpu::COLLECTOR,
    &queue::COLLECTOR,
    &blocked::COLLECTOR,
    &lifecycle::COLLECTOR,
    &efficiency::COLLECTOR,
    &controller::COLLECTOR,
    &scheduler::COLLECTOR,
    &limits::COLLECTOR,
    &fairshare::COLLECTOR,
    &priority::COLLECTOR,
    &license::COLLECTOR,
    &reservation::COLLECTOR,
];
