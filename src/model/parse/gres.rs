//! GRES lists, as nodes (`gpu:a100:4(S:0-1)`) and jobs (`gres/gpu:a100=2`) spell them.

use crate::model::parse::text::{MAX_LABEL_BYTES, is_overlong, split_outside_brackets};
use crate::model::parse::unparsed::{Syntax, Unparsed};
use crate::model::resource::Resource;

pub type Item = Result<(Resource, u64), Unparsed>;

/// A node's `Gres` or `GresUsed`, or what a job holds. A bad item does not spoil the others.
pub fn parse(list: &str) -> impl Iterator<Item = Item> {
    parse_with_spelling(list).map(|(item, _)| item)
}

/// [`parse`], with the text of each item.
pub fn parse_with_spelling(list: &str) -> impl Iterator<Item = (Item, &str)> {
    let (list, refusal) = within_limits(list, Syntax::Gres);
    let items = items(list).map(|item| (parse_item(item), item));
    items.chain(refusal.map(|refusal| (refusal, "")))
}

/// The list, or else nothing and the one error that stands for all its items.
pub fn within_limits(list: &str, syntax: Syntax) -> (&str, Option<Item>) {
    match is_overlong(list) {
        true => ("", Some(Err(syntax.rejects(list)))),
        false => (list, None),
    }
}

/// The shares in use and in all on each GPU, from an item such as `shard:3(3/4,0/4,-/4)`.
pub fn shares_by_device(item: &str) -> Vec<(u64, u64)> {
    let detail = item.rsplit_once('(').map_or("", |(_, detail)| detail);
    let device = |text: &str| {
        let (used, all) = text.split_once('/')?;
        // A dash stands for a GPU that is held whole.
        Some((
            if used == "-" { 0 } else { used.parse().ok()? },
            all.parse().ok()?,
        ))
    };
    let devices = detail.trim_end_matches(')').split(',').map(device);
    devices.collect::<Option<_>>().unwrap_or_default()
}

/// The GRES in one of a job's `TresPer…` fields, which may also name CPUs and licences.
pub fn parse_request(list: &str) -> impl Iterator<Item = Item> {
    let (list, refusal) = within_limits(list, Syntax::Gres);
    items(list)
        .filter(|item| {
            !["cpu=", "cpu:", "license/", "license:"]
                .iter()
                .any(|p| item.starts_with(p))
        })
        .map(|item| {
            ["gres/", "gres:"]
                .iter()
                .find_map(|p| item.strip_prefix(p))
                .unwrap_or(item)
        })
        .filter(|item| *item != "none")
        .map(parse_item)
        .chain(refusal)
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    split_outside_brackets(list, |c| c == ',').filter(|item| !["N/A", "(null)"].contains(item))
}

fn parse_item(item: &str) -> Item {
    // Some releases print a missing model as C's null pointer.
    let plain = item.replacen(":(null):", ":", 1);
    fields(&plain).ok_or_else(|| Syntax::Gres.rejects(item))
}

fn fields(item: &str) -> Option<(Resource, u64)> {
    let item = match item.split_once('(') {
        Some((before, detail)) => detail.ends_with(')').then_some(before)?,
        None => item,
    };
    let fields: Vec<&str> = item
        .split([':', '='])
        .filter(|field| *field != "no_consume")
        .collect();
    if fields.iter().any(|field| {
        field.is_empty() || field.len() > MAX_LABEL_BYTES || field.contains([')', '[', ']', ','])
    }) {
        return None;
    }
    let (name, model, count) = match fields[..] {
        [name] => (name, "", 1),
        [name, last] if looks_like_count(last) || item.contains('=') => (name, "", count(last)?),
        [name, model] => (name, model, 1),
        [name, model, last] => (name, model, count(last)?),
        _ => return None,
    };
    Some((Resource::gres(name, model), count))
}

/// `4` and `4G` are counts; `1g.5gb` and `2080ti` are models.
fn looks_like_count(field: &str) -> bool {
    let (digits, suffix) = split_digits(field);
    !digits.is_empty() && multiplier(suffix).is_some()
}

fn count(field: &str) -> Option<u64> {
    let (digits, suffix) = split_digits(field);
    digits.parse::<u64>().ok()?.checked_mul(multiplier(suffix)?)
}

fn split_digits(field: &str) -> (&str, &str) {
    field.split_at(
        field
            .find(|c: char| !c.is_ascii_digit())
            .unwrap_or(field.len()),
    )
}

fn multiplier(suffix: &str) -> Option<u64> {
    let suffix = suffix.to_ascii_lowercase();
    if suffix.is_empty() {
        return Some(1);
    }
    let power = "kmgtp".find(suffix.get(..1)?)? as u32 + 1;
    match &suffix[1..] {
        "" | "ib" => Some(1024_u64.pow(power)),
        "b" => Some(1000_u64.pow(power)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn show(items: impl Iterator<Item = Item>) -> String {
        let shown: Vec<String> = items
            .map(|item| match item {
                Ok((resource, count)) => format!("{}/{}={count}", resource.name, resource.model),
                Err(unparsed) => format!("!{}", unparsed.text),
            })
            .collect();
        shown.join(" ")
    }

    #[test]
    fn node_lists() {
        for (list, expected) in [
            ("", ""),
            ("gpu:4", "gpu/=4"),
            (
                "gpu:1080:3,gpu:rtx-6000_ada:1",
                "gpu/1080=3 gpu/rtx-6000_ada=1",
            ),
            (
                "gpu:a100:3(IDX:0-1,3),gpu:1g.5gb:0(IDX:N/A)",
                "gpu/a100=3 gpu/1g.5gb=0",
            ),
            ("gpu:(null):2(IDX:0-1),shard:3(3/4,0/4)", "gpu/=2 shard/=3"),
            (
                "bandwidth:lustre:no_consume:4G",
                "bandwidth/lustre=4294967296",
            ),
            ("memory:2", "gres/memory/=2"),
            ("gpu:a:b,nic:1,gpu:2(S:0", "!gpu:a:b nic/=1 !gpu:2(S:0"),
            ("gpu:99999999999999999999", "!gpu:99999999999999999999"),
        ] {
            assert_eq!(show(parse(list)), expected, "{list}");
        }
    }

    #[test]
    fn shares_are_read_for_each_device() {
        assert_eq!(
            shares_by_device("shard:a100:3(3/4,0/4,-/2)"),
            [(3, 4), (0, 4), (0, 2)]
        );
        assert_eq!(
            shares_by_device("shard:(null):1(0/4,1/4)"),
            [(0, 4), (1, 4)]
        );
        assert_eq!(shares_by_device("shard:a100:0(IDX:N/A)"), []);
        assert_eq!(shares_by_device("shard:3"), []);
    }

    #[test]
    fn a_list_past_the_limits_is_one_short_error() {
        assert_eq!(parse(&"gpu:a:1,".repeat(256)).flatten().count(), 256);
        for list in [
            "?:,".repeat(257),
            format!("gpu:{}:1", "m".repeat(257)),
            format!("gpu:1({})", "0".repeat(20_000)),
        ] {
            for items in [
                Vec::from_iter(parse(&list)),
                Vec::from_iter(parse_request(&list)),
            ] {
                assert_eq!(items, [Err(Syntax::Gres.rejects(&list))]);
            }
        }
    }

    #[test]
    fn requests() {
        for (list, expected) in [
            ("gres:gpu", "gpu/=1"),
            ("gres/gpu:2080ti", "gpu/2080ti=1"),
            ("gres/gpu:1g.5gb", "gpu/1g.5gb=1"),
            ("cpu=3,gres/gpu:a100=2,license/x=1", "gpu/a100=2"),
            ("gres:none", ""),
            ("gres/gpu=many", "!gpu=many"),
        ] {
            assert_eq!(show(parse_request(list)), expected, "{list}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn every_spelling_gives_the_same_items(
            items in prop::collection::vec(("g[a-z]{1,5}", "([a-z0-9][a-z0-9._-]{0,8})?", any::<u32>()), 0..5),
            prefix in "(gres[:/])?",
            separator in "[:=]",
            detail in r"(\((S|IDX):[0-9]-[0-9],[0-9]\))?",
        ) {
            let spelt: Vec<String> = items.iter().map(|(name, model, count)| {
                let colon = if model.is_empty() { "" } else { ":" };
                format!("{prefix}{name}{colon}{model}{separator}{count}{detail}")
            }).collect();
            let expected: Vec<Item> = items.iter()
                .map(|(name, model, count)| Ok((Resource::gres(name, model), u64::from(*count))))
                .collect();
            prop_assert_eq!(parse_request(&spelt.join(",")).collect::<Vec<_>>(), expected);
        }

        #[test]
        fn noise_does_not_spoil_the_item_before_it(noise in r"[a-z0-9:=,()\[\]é]{0,24}") {
            let list = format!("gpu:2,{noise}");
            prop_assert_eq!(parse(&list).collect::<Vec<_>>().remove(0), Ok((Resource::gres("gpu", ""), 2)));
        }
    }
}
