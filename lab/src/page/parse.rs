//! A strict parser of the text format. It shares no code with the exporter's writer.

use std::collections::{BTreeMap, HashSet};

use super::{Labels, Page, Sample};

type Parsed<T> = Result<T, &'static str>;

pub(super) fn page(text: &str) -> Result<Page, String> {
    if !text.is_empty() && !text.ends_with('\n') {
        return Err("the last line has no line end".to_owned());
    }
    let mut parser = Parser {
        page: Page {
            text: text.to_owned(),
            families: BTreeMap::new(),
            samples: BTreeMap::new(),
        },
        family: String::new(),
        seen: HashSet::new(),
    };
    for (index, line) in text.split_terminator('\n').enumerate() {
        parser
            .line(line)
            .map_err(|fault| format!("line {}: {fault}: {line}", index + 1))?;
    }
    Ok(parser.page)
}

struct Parser {
    page: Page,
    /// The family that the last `HELP` or `TYPE` named.
    family: String,
    seen: HashSet<String>,
}

impl Parser {
    fn line(&mut self, line: &str) -> Parsed<()> {
        if let Some(rest) = line.strip_prefix("# HELP ") {
            let (name, help) = rest.split_once(' ').ok_or("HELP without text")?;
            let (help, _) = unescape(help, None)?;
            set_once(&mut self.declare(name)?.help, help)
        } else if let Some(rest) = line.strip_prefix("# TYPE ") {
            let (name, kind) = rest.split_once(' ').ok_or("TYPE without a type")?;
            if !["counter", "gauge", "histogram", "summary", "untyped"].contains(&kind) {
                return Err("unknown type");
            }
            set_once(&mut self.declare(name)?.kind, kind.to_owned())
        } else if line.is_empty() || line.starts_with('#') {
            Ok(())
        } else {
            self.add(sample(line)?)
        }
    }

    fn declare(&mut self, name: &str) -> Parsed<&mut super::Family> {
        check_name(name, &['_', ':'])?;
        if name != self.family && self.page.families.contains_key(name) {
            return Err("the family was declared before");
        }
        name.clone_into(&mut self.family);
        let family = self.page.families.entry(name.to_owned()).or_default();
        if family.has_samples {
            Err("declared after its samples")
        } else {
            Ok(family)
        }
    }

    fn add(&mut self, sample: Sample) -> Parsed<()> {
        const UNTYPED: &str = "the sample does not follow its family's TYPE";
        let family = self.page.families.get_mut(&self.family).ok_or(UNTYPED)?;
        let suffix = sample.name.strip_prefix(&self.family).ok_or(UNTYPED)?;
        match (family.kind.as_deref().ok_or(UNTYPED)?, suffix) {
            ("histogram", "_bucket") => {
                sample
                    .label("le")
                    .parse::<f64>()
                    .map_err(|_| "a bucket needs a numeric le")?;
            }
            ("histogram" | "summary", "_sum" | "_count") => {}
            ("counter", "") if sample.value < 0.0 => return Err("a negative counter"),
            (kind, "") if kind != "histogram" => {}
            _ => return Err(UNTYPED),
        }
        family.has_samples = true;
        // To Prometheus an empty label is no label.
        let labels: Vec<_> = sample
            .labels
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .collect();
        if !self.seen.insert(format!("{}{labels:?}", sample.name)) {
            return Err("duplicate series");
        }
        self.page
            .samples
            .entry(sample.name.clone())
            .or_default()
            .push(sample);
        Ok(())
    }
}

fn set_once(slot: &mut Option<String>, text: String) -> Parsed<()> {
    slot.replace(text).map_or(Ok(()), |_| Err("declared twice"))
}

fn sample(line: &str) -> Parsed<Sample> {
    let (name, rest) = line.split_at(line.find(['{', ' ']).ok_or("no value")?);
    check_name(name, &['_', ':'])?;
    let (labels, rest) = match rest.strip_prefix('{') {
        Some(rest) => labels(rest)?,
        None => (Labels::new(), rest),
    };
    let value = rest.strip_prefix(' ').and_then(|value| value.parse().ok());
    Ok(Sample {
        name: name.to_owned(),
        labels,
        value: value.ok_or("bad value")?,
    })
}

/// Reads up to and past the closing brace.
fn labels(mut rest: &str) -> Parsed<(Labels, &str)> {
    let mut labels = Labels::new();
    loop {
        if let Some(rest) = rest.strip_prefix('}') {
            return Ok((labels, rest));
        }
        if !labels.is_empty() {
            rest = rest.strip_prefix(',').ok_or("no comma between labels")?;
        }
        let (name, quoted) = rest.split_once("=\"").ok_or("a label without a value")?;
        check_name(name, &['_'])?;
        let value;
        (value, rest) = unescape(quoted, Some('"'))?;
        if labels.insert(name.to_owned(), value).is_some() {
            return Err("duplicate label");
        }
    }
}

/// Reads up to and past `quote`, or to the end if there is none.
fn unescape(text: &str, quote: Option<char>) -> Parsed<(String, &str)> {
    let mut plain = String::new();
    let mut chars = text.chars();
    loop {
        match chars.next() {
            end if end == quote => return Ok((plain, chars.as_str())),
            None => return Err("no closing quote"),
            Some('\\') => plain.push(match chars.next() {
                Some('n') => '\n',
                Some(c) if c == '\\' || Some(c) == quote => c,
                _ => return Err("bad escape"),
            }),
            Some(c) => plain.push(c),
        }
    }
}

fn check_name(name: &str, punctuation: &[char]) -> Parsed<()> {
    let valid = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(&c))
        && name.starts_with(|c: char| !c.is_ascii_digit());
    if valid { Ok(()) } else { Err("bad name") }
}
