//! Numbers, amounts and lists as people read them.

use crate::model::resource::Resource;

/// `5,011`
pub fn number(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

/// `1 node`, `2 nodes`
pub fn count(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), plural(count))
}

pub fn plural(count: u64) -> &'static str {
    if count == 1 { "" } else { "s" }
}

pub fn is_or_are(count: u64) -> &'static str {
    if count == 1 { "is" } else { "are" }
}

/// To three digits: `500 MiB`, `5.37 GiB`, `15.6 GiB`, `1.46 TiB`.
pub fn memory(mib: u64) -> String {
    let units = [(1 << 30, "PiB"), (1 << 20, "TiB"), (1 << 10, "GiB")];
    let Some((size, unit)) = units.into_iter().find(|&(size, _)| mib >= size) else {
        return format!("{} MiB", number(mib));
    };
    let figure = mib as f64 / size as f64;
    let scale = match mib / size {
        ..10 => 100.0,
        10..100 => 10.0,
        _ => 1.0,
    };
    format!("{} {unit}", (figure * scale).round() / scale)
}

/// One of it: `CPU`, `h100 GPU`, `solver licence`.
pub fn noun(resource: &Resource) -> String {
    let kind = match &*resource.name {
        "cpu" => "CPU".to_owned(),
        "gpu" => "GPU".to_owned(),
        "memory" => "MiB".to_owned(),
        "node" | "shard" => resource.name.to_string(),
        name => match name.strip_prefix("license/") {
            Some(license) => format!("{license} licence"),
            None => format!("{name} unit"),
        },
    };
    format!("{} {kind}", resource.model).trim_start().to_owned()
}

/// `16 CPUs`, `4 GiB of memory`
pub fn amount(resource: &Resource, amount: u64) -> String {
    if *resource == Resource::MEMORY {
        format!("{} of memory", memory(amount))
    } else {
        count(amount, &noun(resource))
    }
}

/// An [`amount`] where the resource has been named already: `16`, `4 GiB`.
pub fn figure(resource: &Resource, amount: u64) -> String {
    if *resource == Resource::MEMORY {
        memory(amount)
    } else {
        number(amount)
    }
}

/// `a`, `a and b`, `a, b and c`
pub fn list(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [first @ .., last] => format!("{} and {last}", first.join(", ")),
    }
}

/// A [`list`] that names `most` items, and counts the rest.
pub fn short_list(mut items: Vec<String>, most: usize) -> String {
    if items.len() > most {
        let rest = items.split_off(most).len();
        items.push(format!("{} more", number(rest as u64)));
    }
    list(&items)
}

/// Seconds, rounded to the largest unit of which there are at least two.
pub fn duration(seconds: i64) -> String {
    let (size, unit) = [(86_400, "days"), (3600, "h"), (60, "min")]
        .into_iter()
        .find(|(size, _)| seconds >= 2 * size)
        .unwrap_or((1, "s"));
    format!("{} {unit}", (seconds.max(0) + size / 2) / size)
}

/// A time limit, exactly: `90 minutes`, `8 h 20 min`, `7 days`.
pub fn minutes(minutes: u64) -> String {
    if minutes < 120 {
        return count(minutes, "minute");
    }
    let days = Some(minutes / 1440)
        .filter(|&days| days >= 2 || minutes == 1440)
        .unwrap_or(0);
    let (hours, rest) = (minutes / 60 - 24 * days, minutes % 60);
    let parts = [
        (days, count(days, "day")),
        (hours, format!("{hours} h")),
        (rest, format!("{rest} min")),
    ];
    Vec::from_iter(
        parts
            .into_iter()
            .filter(|(amount, _)| *amount > 0)
            .map(|(_, text)| text),
    )
    .join(" ")
}

/// One word of a command that runs as it is printed.
pub fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "=,/:._-+@".contains(c);
    match text.chars().all(is_plain) {
        true => text.to_owned(),
        false => shlex::try_quote(&text.replace('`', "'"))
            .unwrap_or_default()
            .into_owned(),
    }
}

/// Someone's free text within a sentence: short, on one line, and unable to reverse what follows.
pub fn quoted(text: &str) -> String {
    const MOST_CHARACTERS: usize = 80;
    let is_control =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    // A backtick marks a command.
    let plain = |c| {
        if is_control(c) {
            ' '
        } else if c == '`' {
            '\''
        } else {
            c
        }
    };
    let mut characters = text.trim().chars().map(plain);
    let start: String = characters.by_ref().take(MOST_CHARACTERS).collect();
    if characters.next().is_some() {
        start + "…"
    } else {
        start
    }
}

pub fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().map_or_else(String::new, |first| {
        first.to_uppercase().chain(chars).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_durations() {
        assert_eq!(
            [0, 999, 5011, 1_000_002].map(number),
            ["0", "999", "5,011", "1,000,002"]
        );
        assert_eq!(
            [-1, 119, 120, 200_000].map(duration),
            ["0 s", "119 s", "2 min", "2 days"]
        );
        assert_eq!(duration(72 * 3600 - 36), "3 days");
        assert_eq!(
            [1, 90, 500, 1440, 1500, 10_080, 2941].map(minutes),
            [
                "1 minute",
                "90 minutes",
                "8 h 20 min",
                "1 day",
                "25 h",
                "7 days",
                "2 days 1 h 1 min"
            ]
        );
        assert_eq!(
            [500, 1024, 1500, 16_000, 1 << 20, 1_534_259].map(memory),
            [
                "500 MiB", "1 GiB", "1.46 GiB", "15.6 GiB", "1 TiB", "1.46 TiB"
            ]
        );
    }

    #[test]
    fn amounts_and_lists() {
        let amounts = [
            amount(&Resource::CPU, 1),
            amount(&Resource::gres("gpu", "h100"), 8),
            amount(&Resource::license("solver"), 2),
            amount(&Resource::MEMORY, 2048),
        ];
        assert_eq!(
            list(&amounts),
            "1 CPU, 8 h100 GPUs, 2 solver licences and 2 GiB of memory"
        );
        assert_eq!(short_list(amounts.into(), 1), "1 CPU and 3 more");
    }
}
