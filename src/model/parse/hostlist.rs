//! Host lists, such as `n[01-04,7],rack[1-2]-gpu[1-8]-ib`.

use std::ops::RangeInclusive;

use crate::model::parse::text::split_outside_brackets;
use crate::model::parse::unparsed::{Syntax, Unparsed};

/// Slurm cannot hold more nodes than this, so a longer list is a misreading.
const MAX_HOSTS: u64 = 1 << 16;
/// The longest name in the DNS.
const MAX_NAME_BYTES: usize = 253;
/// Room for as many nodes as Slurm can hold, each with the longest host name that Linux allows.
const MAX_BYTES: u64 = MAX_HOSTS * 64;

/// The hosts in order. A list is measured first, so one that is too large costs next to nothing.
pub fn expand(list: &str) -> Result<Vec<String>, Unparsed> {
    let patterns = patterns(list).ok_or_else(|| Syntax::Hostlist.rejects(list))?;
    let mut hosts = Vec::new();
    for pattern in patterns {
        spell(&pattern, &mut String::new(), &mut hosts);
    }
    Ok(hosts)
}

/// Whether [`expand`] would take the list.
pub fn is_valid(list: &str) -> bool {
    patterns(list).is_some()
}

/// A piece of a name, and the numbers in the bracket after it, if there is one.
struct Part<'a> {
    literal: &'a str,
    ranges: Vec<Range>,
}

struct Range {
    numbers: RangeInclusive<u64>,
    width: usize,
}

fn patterns(list: &str) -> Option<Vec<Vec<Part<'_>>>> {
    let (mut hosts, mut bytes) = (0, 0);
    split_outside_brackets(list, |c| c == ',')
        .map(|pattern| {
            let (parts, count, longest) = measure(pattern)?;
            hosts += count;
            bytes += count * longest as u64;
            (hosts <= MAX_HOSTS && bytes <= MAX_BYTES).then_some(parts)
        })
        .collect()
}

/// A pattern's parts, the number of its hosts, and the length of the longest.
fn measure(mut pattern: &str) -> Option<(Vec<Part<'_>>, u64, usize)> {
    let (mut parts, mut count, mut longest) = (Vec::new(), 1, 0);
    while !pattern.is_empty() {
        let (literal, rest) = pattern.split_at(pattern.find('[').unwrap_or(pattern.len()));
        let (mut ranges, mut choices, mut digits) = (Vec::new(), 0, 0);
        pattern = rest;
        if let Some(rest) = rest.strip_prefix('[') {
            let bracket;
            (bracket, pattern) = rest.split_once(']')?;
            for text in bracket.split(',') {
                let range = range(text)?;
                let (&low, &high) = (range.numbers.start(), range.numbers.end());
                choices += high.checked_sub(low)?.min(MAX_HOSTS) + 1;
                digits = (digits.max(range.width)).max(high.to_string().len());
                ranges.push(Some(range).filter(|_| choices <= MAX_HOSTS)?);
            }
            count *= choices;
        }
        longest += literal.len() + digits;
        if literal.contains([']', ',']) || count > MAX_HOSTS || longest > MAX_NAME_BYTES {
            return None;
        }
        parts.push(Part { literal, ranges });
    }
    Some((parts, count, longest))
}

fn range(text: &str) -> Option<Range> {
    let number = |text: &str| text.parse().ok().filter(|_| !text.starts_with('+'));
    let (low, high) = text.split_once('-').unwrap_or((text, text));
    Some(Range {
        numbers: number(low)?..=number(high)?,
        width: low.len(),
    })
}

/// Adds each host that begins with `name` and goes on as `parts` say.
fn spell(parts: &[Part<'_>], name: &mut String, hosts: &mut Vec<String>) {
    let Some((part, rest)) = parts.split_first() else {
        return hosts.push(name.clone());
    };
    name.push_str(part.literal);
    if part.ranges.is_empty() {
        return spell(rest, name, hosts);
    }
    let stem = name.len();
    for Range { numbers, width } in &part.ranges {
        for number in numbers.clone() {
            name.truncate(stem);
            name.push_str(&format!("{number:0width$}"));
            spell(rest, name, hosts);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn padding_suffixes_and_several_brackets() {
        assert_eq!(expand("").unwrap(), [""; 0]);
        assert_eq!(
            expand("n[08-10,7],login").unwrap(),
            ["n08", "n09", "n10", "n7", "login"]
        );
        assert_eq!(
            expand("r[1-2]g[9-10]-ib").unwrap(),
            ["r1g9-ib", "r1g10-ib", "r2g9-ib", "r2g10-ib"]
        );
    }

    #[test]
    fn nonsense_is_refused() {
        for list in [
            "n[1-",
            "n1]",
            "n[]",
            "n[3-1]",
            "n[a]",
            "n[0-99999999999]",
            "a[0-999]b[0-999]",
        ] {
            assert_eq!(expand(list), Err(Syntax::Hostlist.rejects(list)));
        }
    }

    #[test]
    fn the_largest_real_lists_pass_and_larger_ones_do_not() {
        let count = |list: String| expand(&list).map(|hosts| hosts.len()).ok();
        let letters = |count| "a".repeat(count);
        assert_eq!(count(letters(59) + "[00000-65535]"), Some(65_536));
        assert_eq!(count(letters(252) + "[1-9]"), Some(9));
        for list in [
            letters(7900) + "[1-65535]",
            letters(60) + "[00000-65535]",
            letters(254),
            format!("n[1-65535]{}", "[1]".repeat(100)),
            format!("n[{}1-9]", "0".repeat(300)),
            format!("{0}[1-15000],{0}[1-15000]", letters(200)),
            "n[0-65535],login".to_owned(),
            "n[0-18446744073709551615]".to_owned(),
        ] {
            assert_eq!(count(list), None);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn ranges_give_each_host_in_order(
            ranges in prop::collection::vec((0..2000_u64, 0..9_u64, 1..5_usize), 1..5),
            prefix in "[a-z][a-z0-9-]{0,4}",
            suffix in "[a-z.-]{0,4}",
        ) {
            let spelt: Vec<String> = ranges.iter().map(|&(low, more, w)| format!("{low:0w$}-{:0w$}", low + more)).collect();
            let expected: Vec<String> = ranges.iter()
                .flat_map(|&(low, more, w)| (low..=low + more).map(move |n| format!("{n:0w$}")))
                .map(|number| format!("{prefix}{number}{suffix}"))
                .collect();
            prop_assert_eq!(expand(&format!("{prefix}[{}]{suffix}", spelt.join(","))), Ok(expected));
        }

        #[test]
        fn no_host_keeps_the_syntax(list in r"[né0-9,\[\]-]{0,14}") {
            prop_assert!(expand(&list).unwrap_or_default().iter().all(|host| !host.contains(['[', ']', ','])));
        }
    }
}
