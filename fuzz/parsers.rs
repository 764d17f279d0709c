//! Feeds any bytes to the parser that `PARSER` names, as a job's record would.

#![no_main]

#[allow(dead_code, unused_imports, reason = "only the parsers are used")]
#[path = "../src/model/mod.rs"]
mod model;

use std::sync::LazyLock;

use fixedbitset::FixedBitSet;
use model::job::shape::{Request, Shape, ShapeRecord, Sizes};
use model::parse::constraint::{Constraint, FeatureSets};
use model::parse::unparsed::ParseErrors;
use model::parse::{hostlist, sbatch, text};
use model::resource::ResourceTable;

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("set PARSER"));

/// A cluster of one node that has every feature.
struct EveryFeature;

impl FeatureSets for EveryFeature {
    fn size(&self) -> usize {
        1
    }

    fn add(&self, _: &str, nodes: &mut FixedBitSet) {
        nodes.insert(0);
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut record = ShapeRecord::default();
    match PARSER.as_str() {
        "gres" => {
            record.gres = bytes;
            record.tres = b"cpu=4,mem=1G,node=3";
            record.request = Some(Request {
                gres_per_job: bytes,
                gres_per_node: bytes,
                gres_per_socket: bytes,
                gres_per_task: bytes,
                cpus_per_gres: bytes,
                memory_per_gres: bytes,
                sizes: Sizes {
                    tasks: 7,
                    ..Sizes::default()
                },
                ..Request::default()
            });
        }
        "tres" => (record.tres, record.request) = (bytes, Some(Request::default())),
        "license" => record.licenses = bytes,
        "hostlist" => {
            // The job table keeps hosts apart by commas.
            let hosts = hostlist::expand(&text::lossy(bytes)).unwrap_or_default();
            assert!(
                hosts
                    .iter()
                    .all(|host| !host.is_empty() && !host.contains(','))
            );
        }
        "constraint" => {
            if let Ok(constraint) = Constraint::parse(&text::lossy(bytes)) {
                assert!(constraint.select(&EveryFeature, 2).allowed.contains(0));
            }
        }
        "sbatch" => {
            let parse = |text: &str| sbatch::parse(text, sbatch::Release(26, 5));
            if let Ok(parsed) = parse(&text::lossy(bytes)) {
                let again = parse(&parsed.submission.to_args()).expect("printed options parse");
                assert_eq!(again.submission, parsed.submission);
            }
        }
        other => panic!("there is no parser {other}"),
    }
    Shape::new(
        &record,
        &mut ResourceTable::default(),
        &mut ParseErrors::default(),
    );
});
