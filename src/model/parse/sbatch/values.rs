//! How the value of each kind of option is read and written.

use std::ops::RangeInclusive;
use std::str::FromStr;

use super::{Array, Exclusive, Gres, GresFlag, Hint, NodeRange, Switches, TimeLimit, When};
use crate::model::parse::{gres, hostlist};

/// sbatch keeps counts and seconds in a C `int`.
const MAX_INT: u32 = i32::MAX as u32 - 1;
/// The most that `MaxArraySize` allows.
const MAX_TASK_ID: u32 = 4_000_000;
/// The largest size in a list such as `--nodes=2,4,8`.
const MAX_LISTED_NODES: u32 = 16_383;
/// Slurm keeps a flag in the top bit of a memory size.
const MAX_MIB: u64 = i64::MAX as u64;

/// `T` is the type of the field. An option that has no value is read from, and written as, "".
pub struct Syntax<T> {
    pub expected: &'static str,
    pub read: fn(&str) -> Option<T>,
    pub write: fn(&T) -> String,
}

pub const FLAG: Syntax<bool> = Syntax {
    expected: "no value",
    read: |_| Some(true),
    write: |_| String::new(),
};

pub const TEXT: Syntax<Option<String>> = Syntax {
    expected: "any text",
    read: |text| Some((!text.is_empty()).then(|| text.to_owned())),
    write: |text| joined(text),
};

pub const NAMES: Syntax<Vec<String>> = Syntax {
    expected: "names with commas between them",
    read: list,
    write: |names| joined(names),
};

pub const COUNT: Syntax<Option<u32>> = Syntax {
    expected: "a whole number above 0",
    read: |text| count(text).map(Some),
    write: |count| joined(count),
};

pub const NICE: Syntax<Option<i32>> = Syntax {
    expected: "a whole number",
    read: |text| {
        let nice: i32 = if text.is_empty() {
            100
        } else {
            text.parse().ok()?
        };
        (nice.unsigned_abs() < MAX_INT).then_some(Some(nice))
    },
    write: |nice| joined(nice),
};

pub const MEMORY: Syntax<Option<u64>> = Syntax {
    expected: "a whole number with K, M, G or T, such as 1500M",
    read: |text| mebibytes(text).map(Some),
    write: |mib| {
        joined(mib.map(|mib| match mib {
            0 => "0".to_owned(),
            _ if mib % 1024 == 0 => format!("{}G", mib / 1024),
            _ => format!("{mib}M"),
        }))
    },
};

pub const TIME: Syntax<Option<TimeLimit>> = Syntax {
    expected: "minutes, MM:SS, HH:MM:SS, D-HH, D-HH:MM or D-HH:MM:SS",
    read: |text| {
        let is_unlimited = ["-1", "infinite", "unlimited"].contains(&&*text.to_ascii_lowercase());
        Some(Some(match if is_unlimited { 0 } else { seconds(text)? } {
            0 => TimeLimit::Unlimited,
            seconds => TimeLimit::Minutes(seconds.div_ceil(60)),
        }))
    },
    write: |limit| {
        joined(limit.map(|limit| match limit {
            TimeLimit::Minutes(minutes) => duration(u64::from(minutes) * 60),
            TimeLimit::Unlimited => "UNLIMITED".to_owned(),
        }))
    },
};

pub const WHEN: Syntax<Option<When>> = Syntax {
    expected: "a time such as 16:00, now+1hour, tomorrow or 2030-01-20T12:34",
    read: |text| When::parse(text).map(Some),
    write: |when| joined(when),
};

pub const NODES: Syntax<Option<NodeRange>> = Syntax {
    expected: "a number, or a range such as 2-4",
    read: |text| node_range(text).map(Some),
    write: |nodes| {
        joined(nodes.as_ref().map(|nodes| match &nodes.sizes[..] {
            [] => span(&(nodes.min..=nodes.max)),
            sizes => joined(sizes),
        }))
    },
};

pub const HOSTS: Syntax<Option<String>> = Syntax {
    expected: "a list of nodes such as n[01-04],gpu1",
    read: |text| {
        let names = text.split(|c: char| c == ',' || c.is_whitespace());
        let list = joined(names.filter(|name| !name.is_empty()));
        // With a slash it names a file, which only sbatch can read.
        (hostlist::is_valid(&list) && !list.contains('/')).then(|| (TEXT.read)(&list))?
    },
    write: TEXT.write,
};

pub const GRES: Syntax<Vec<Gres>> = Syntax {
    expected: "a list such as gpu:2 or gpu:a100:2",
    read: |text| match text.eq_ignore_ascii_case("none") {
        true => Some(Vec::new()),
        false => items(text).map(one_gres).collect(),
    },
    write: |list| joined(list),
};

pub const GPUS: Syntax<Vec<Gres>> = Syntax {
    expected: "a number, or a model and a number such as a100:2",
    read: |text| {
        items(text)
            .map(|item| one_gres(&format!("gpu:{item}")))
            .collect()
    },
    write: |list| joined(list.iter().map(amount)),
};

pub const GRES_FLAGS: Syntax<Vec<GresFlag>> = Syntax {
    expected: "enforce-binding, disable-binding, one-task-per-sharing or multiple-tasks-per-sharing",
    read: list,
    write: |flags| joined(flags),
};

pub const HINTS: Syntax<Vec<Hint>> = Syntax {
    expected: "compute_bound, memory_bound, multithread or nomultithread",
    read: list,
    write: |hints| joined(hints),
};

pub const EXCLUSIVE: Syntax<Option<Exclusive>> = Syntax {
    expected: "user, mcs, topo or no value",
    read: |text| text.parse().ok().map(Some),
    write: |exclusive| joined(exclusive),
};

pub const SWITCHES: Syntax<Option<Switches>> = Syntax {
    expected: "a number, and perhaps a time to wait such as 1@30:00",
    read: |text| {
        let (switches, wait_seconds) = with_suffix(text, '@', seconds)?;
        Some(Some(Switches {
            count: count(switches)?,
            wait_seconds,
        }))
    },
    write: |switches| {
        joined(switches.map(|switches| match switches.wait_seconds {
            Some(seconds) => format!("{}@{}", switches.count, duration(seconds.into())),
            None => switches.count.to_string(),
        }))
    },
};

pub const ARRAY: Syntax<Option<Array>> = Syntax {
    expected: "task ids up to 4000000, such as 0-15, 1,3,5-9:2 or 1-100%4",
    read: |text| {
        let (ids, at_once) = with_suffix(text, '%', |limit| limit.parse::<u32>().ok())?;
        let ids = ids.trim_start_matches('[').trim_end_matches(']');
        let ranges = stepped_ranges(ids, MAX_TASK_ID)?;
        Some(Some(Array {
            ranges,
            at_once: at_once.filter(|&limit| limit > 0),
        }))
    },
    write: |array| {
        joined(array.as_ref().map(|array| {
            let ranges = array.ranges.iter().map(|(ids, step)| match step {
                1 => span(ids),
                _ => format!("{}:{step}", span(ids)),
            });
            joined(ranges) + &joined(array.at_once.map(|limit| format!("%{limit}")))
        }))
    },
};

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

fn list<T: FromStr>(text: &str) -> Option<Vec<T>> {
    items(text).map(|item| item.parse().ok()).collect()
}

fn joined(items: impl IntoIterator<Item: ToString>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(",")
}

/// The text before `mark`, and what follows it if it is there.
fn with_suffix<T>(
    text: &str,
    mark: char,
    read: fn(&str) -> Option<T>,
) -> Option<(&str, Option<T>)> {
    match text.split_once(mark) {
        Some((before, after)) => Some((before, Some(read(after)?))),
        None => Some((text, None)),
    }
}

fn count(text: &str) -> Option<u32> {
    text.parse()
        .ok()
        .filter(|count| (1..=MAX_INT).contains(count))
}

fn number_and_unit(text: &str) -> Option<(u64, String)> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    Some((
        number.parse().ok()?,
        text[number.len()..].to_ascii_uppercase(),
    ))
}

fn mebibytes(text: &str) -> Option<u64> {
    let (number, unit) = number_and_unit(text)?;
    match &*unit {
        "K" | "KB" => Some(number.div_ceil(1024)),
        "" | "M" | "MB" => Some(number),
        "G" | "GB" => number.checked_mul(1 << 10),
        "T" | "TB" => number.checked_mul(1 << 20),
        _ => None,
    }
    .filter(|&mib| mib <= MAX_MIB)
}

fn seconds(text: &str) -> Option<u32> {
    let number = |text: &str| {
        text.parse::<u32>()
            .ok()
            .filter(|_| !text.starts_with('+'))
            .map(u64::from)
    };
    let clock = |text: &str| text.split(':').map(number).collect::<Option<Vec<_>>>();
    let (days, parts) = match text.split_once('-') {
        Some((days, "")) => (Some(number(days)?), vec![0]),
        Some((days, rest)) => (Some(number(days)?), clock(rest)?),
        None => (None, clock(text)?),
    };
    let (hours, minutes, seconds) = match (days, &parts[..]) {
        (_, &[hours, minutes, seconds]) => (hours, minutes, seconds),
        (Some(_), &[hours, minutes]) => (hours, minutes, 0),
        (Some(_), &[hours]) => (hours, 0, 0),
        (None, &[minutes, seconds]) => (0, minutes, seconds),
        (None, &[minutes]) => (0, minutes, 0),
        _ => return None,
    };
    let all = ((days.unwrap_or(0) * 24 + hours) * 60 + minutes) * 60 + seconds;
    // It must still fit when it is rounded up to a minute.
    u32::try_from(all)
        .ok()
        .filter(|&all| all <= MAX_INT / 60 * 60)
}

fn duration(seconds: u64) -> String {
    let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
    let clock = format!("{:02}:{minutes:02}:{:02}", hours % 24, seconds % 60);
    match hours / 24 {
        0 => clock,
        days => format!("{days}-{clock}"),
    }
}

fn node_range(text: &str) -> Option<NodeRange> {
    if text.contains([',', ':']) {
        let ranges = stepped_ranges(text, MAX_LISTED_NODES)?.into_iter();
        let mut sizes =
            Vec::from_iter(ranges.flat_map(|(sizes, step)| sizes.step_by(step as usize)));
        sizes.sort_unstable();
        sizes.dedup();
        let (min, max) = (*sizes.first()?, *sizes.last()?);
        if sizes.len() as u32 == max - min + 1 {
            sizes.clear();
        }
        return Some(NodeRange { min, max, sizes });
    }
    let nodes = |text| {
        let (number, unit) = number_and_unit(text)?;
        let power = ["", "K", "M"].iter().position(|known| *known == unit)?;
        u32::try_from(number.checked_mul(1 << (10 * power))?)
            .ok()
            .filter(|&nodes| nodes <= MAX_INT)
    };
    let (min, max) = text.split_once('-').unwrap_or((text, text));
    let (min, max) = (nodes(min)?, nodes(max)?);
    (min <= max).then_some(NodeRange {
        min,
        max,
        sizes: Vec::new(),
    })
}

/// A list such as `1,3,5-9:2`. Ranges may overlap, but not so much that walking them is dear.
fn stepped_ranges(text: &str, highest: u32) -> Option<Vec<(RangeInclusive<u32>, u32)>> {
    let mut room = 2 * (highest + 1);
    let range = |item| {
        let (ids, step) = with_suffix(item, ':', count)?;
        let (first, last) = ids.split_once('-').unwrap_or((ids, ids));
        let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
        let step = step.unwrap_or(1);
        let more = Some(last)
            .filter(|&last| last <= highest)?
            .checked_sub(first)?
            / step;
        room = room.checked_sub(more + 1)?;
        Some((
            first..=first + more * step,
            if more == 0 { 1 } else { step },
        ))
    };
    let ranges: Vec<_> = items(text).map(range).collect::<Option<_>>()?;
    (!ranges.is_empty()).then_some(ranges)
}

fn span(range: &RangeInclusive<u32>) -> String {
    match (range.start(), range.end()) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    }
}

fn one_gres(item: &str) -> Option<Gres> {
    let is_plain = |c: char| c.is_alphanumeric() || "_.:=/+-".contains(c);
    let item = Some(item.trim_start_matches("gres/")).filter(|item| item.chars().all(is_plain))?;
    let (resource, count) = gres::parse(item).next()?.ok()?;
    let (name, model) = (resource.name.trim_start_matches("gres/"), &*resource.model);
    // `-1` and `0.5` are bad counts, and no models.
    let is_number =
        model.parse::<f64>().is_ok() && !model.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (!is_number && !name.is_empty()).then(|| Gres {
        name: name.to_owned(),
        model: model.to_owned(),
        count,
    })
}

fn amount(gres: &Gres) -> String {
    match &*gres.model {
        "" => gres.count.to_string(),
        model => format!("{model}:{}", gres.count),
    }
}
