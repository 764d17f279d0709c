//! A private, real Slurm cluster on loopback, for tests, the demo and the benchmark.
//!
//! ```no_run
//! use slurm_lab::{Cluster, Exporter};
//!
//! let cluster = Cluster::builder()
//!     .nodes("n[1-4] Gres=gpu:2")
//!     .partition("main Nodes=ALL Default=YES")
//!     .start();
//! let job = cluster.allocate("-c2 --gres=gpu:1");
//! assert_eq!(cluster.job_state(job), "RUNNING");
//!
//! let exporter = Exporter::builder("target/debug/slurm-exporter", &cluster).start();
//! let running = exporter.fresh().value("slurm_cluster_queue_jobs", &[("state", "running")]);
//! assert_eq!(running, Some(1.0));
//! ```
//!
//! This is test support: whatever goes wrong panics with the cause, unless the method's name
//! begins with `try_`.

mod accounting;
mod browser;
mod builder;
mod client;
mod clock;
mod cluster;
mod config;
mod daemon;
pub mod demo;
mod exporter;
mod http;
mod munge;
mod nginx;
mod page;
mod program;
mod prometheus;
mod release;
mod sandbox;
mod simulated;
mod site;
mod tools;
mod wait;

pub use browser::Browser;
pub use builder::ClusterBuilder;
pub use client::{Client, MAIL, NAMELESS, NOBODY};
pub use cluster::Cluster;
pub use config::Config;
pub use daemon::Daemon;
pub use exporter::{Exporter, ExporterBuilder};
pub use http::{Response, get, get_with};
pub use nginx::Nginx;
pub use page::{Labels, Page, Sample};
pub use program::{Args, Finished, program};
pub use prometheus::{Prometheus, PrometheusBuilder, promtool};
pub use release::Release;
pub use sandbox::Sandbox;
pub use site::{FIRST_MADE_UP_UID, Host};
pub use tools::{JobId, RpcCounts};
pub use wait::{Outcome, eventually, eventually_within};
