//! What follows from one snapshot. One function, [`Scheduler::evaluate`], decides whether a request
//! can start. Everything in [`answers`] reads its verdicts.
//!
//! [`Scheduler::evaluate`]: evaluate::Scheduler::evaluate

pub mod answers;
pub mod cluster;
pub mod evaluate;
pub mod ids;
pub mod place;
pub mod queue;
pub mod request;
pub mod rules;
pub mod trial;
pub mod verdict;
pub mod view;
