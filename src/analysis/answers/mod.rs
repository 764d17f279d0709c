//! The questions that the metrics and the pages answer.

pub mod capacity;
pub mod causes;
pub mod demand;
pub mod dry_run;
pub mod fairshare;
pub mod options;
pub mod pending;
pub mod plan;
pub mod preemptible;
pub mod reservation_use;
pub mod shortfall;
pub mod startable;
pub mod totals;
