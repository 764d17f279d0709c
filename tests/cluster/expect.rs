//! Expected values, one a line: `slurm_cluster_capacity{resource=gpu,state=available} 6`.
//!
//! The value is the sum of the series that match, of which there must be one. `2000M` is so many
//! MiB in bytes, and `absent` means that no series matches.

use slurm_lab::{Exporter, Page, eventually};

pub const MIB: f64 = 1_048_576.0;

#[track_caller]
pub fn expect(page: &Page, lines: impl AsRef<str>) {
    let wrong = mismatches(page, lines.as_ref());
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

/// The first page that has these values.
#[track_caller]
pub fn settles(exporter: &Exporter, lines: impl AsRef<str>) -> Page {
    eventually("the expected page", || {
        let page = exporter.scrape();
        let wrong = mismatches(&page, lines.as_ref());
        if wrong.is_empty() {
            Ok(page)
        } else {
            Err(wrong)
        }
    })
}

/// The sum of the series that match, or `None` if none does.
pub fn sum(page: &Page, selector: &str) -> Option<f64> {
    let (name, labels) = selector.split_once('{').unwrap_or((selector, "}"));
    let labels = labels
        .strip_suffix('}')
        .expect("a selector ends in a brace");
    let labels: Vec<_> = (labels.split_terminator(','))
        .map(|pair| pair.split_once('=').expect("a label has a value"))
        .collect();
    page.has(name, &labels).then(|| page.sum(name, &labels))
}

pub fn mismatches(page: &Page, lines: &str) -> Vec<String> {
    let check = |line: &str| {
        let (selector, wanted) = line.rsplit_once(' ').expect("a line ends in a value");
        let (wanted, unit) = wanted
            .strip_suffix('M')
            .map_or((wanted, 1.0), |mib| (mib, MIB));
        let wanted = (wanted != "absent").then(|| wanted.parse::<f64>().unwrap());
        let found = sum(page, selector).map(|sum| sum / unit);
        (found != wanted).then(|| format!("expected {line}, found {found:?}"))
    };
    let lines = lines.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.filter_map(check).collect()
}

/// The `slurm_` families of one type, but for the exporter's own.
pub fn cluster_families<'a>(page: &'a Page, kind: &str) -> Vec<&'a str> {
    let own = |name: &str| name == "slurm_up" || name.starts_with("slurm_exporter_");
    let families = page.families().into_iter();
    families
        .filter(|name| name.starts_with("slurm_") && !own(name) && page.kind(name) == Some(kind))
        .collect()
}

/// No counter or histogram has left the page or gone down.
#[track_caller]
pub fn counters_held(before: &Page, after: &Page) {
    let kept = [
        cluster_families(before, "counter"),
        cluster_families(before, "histogram"),
    ]
    .concat();
    assert!(!kept.is_empty());
    for sample in before.samples() {
        let family = sample.name.strip_suffix("_count").unwrap_or(&sample.name);
        if kept.contains(&family) {
            let mut namesakes = after.series(&sample.name, &[]).into_iter();
            let later = namesakes.find(|later| later.labels == sample.labels);
            assert!(
                later.is_some_and(|later| later.value >= sample.value),
                "{sample:?} became {later:?}"
            );
        }
    }
}
