//! From a command line or a script to the words that sbatch reads as options.

use super::{Error, MAX_OPTION_BYTES, MAX_TEXT_BYTES, shown};

const MOST_IGNORED: usize = 20;

#[derive(Default)]
pub struct Words {
    /// A script's components. A command line is one, with its `:` among the words.
    pub components: Vec<Vec<String>>,
    pub is_script: bool,
    pub ignored: Vec<Ignored>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ignored {
    pub text: String,
    pub why: Why,
}

/// Lines count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    AfterFirstCommand {
        line: usize,
    },
    /// The line is indented, or its `#SBATCH` is not in capitals, so it is a comment.
    Comment {
        line: usize,
    },
    /// On a command line, what follows the script's name goes to the script.
    AfterScriptName,
}

impl Ignored {
    pub(super) fn after_script(arguments: &[String]) -> Option<Self> {
        (arguments.iter().any(|word| word.starts_with('-'))).then(|| Self {
            text: shown(&arguments.join(" ")),
            why: Why::AfterScriptName,
        })
    }
}

pub fn split(text: &str) -> Result<Words, Error> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Error::TooLarge(MAX_TEXT_BYTES, "bytes of text"));
    }
    // Editors, browsers and web pages add these, and the person who pastes cannot see them.
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let text = text.replace('\r', "\n").replace('\u{a0}', " ");
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let has_directives = lines.clone().any(is_like_directive);
    let first = lines
        .find(|line| !line.starts_with('#') || line.starts_with("#!") || is_like_directive(line));
    let words = match first {
        Some(line) if line.starts_with('#') || (has_directives && !begins_command(line)) => {
            script(&text)?
        }
        _ => command_line(&text)?,
    };
    // They would act on the terminal into which the options are pasted again.
    let characters = words
        .components
        .iter()
        .flatten()
        .flat_map(|word| word.chars());
    match characters
        .into_iter()
        .find(|&c| c.is_control() && c != '\n' && c != '\t')
    {
        Some(control) => Err(Error::Control(control)),
        None => Ok(words),
    }
}

fn is_like_directive(line: &str) -> bool {
    (line.trim_start().get(..7)).is_some_and(|start| start.eq_ignore_ascii_case("#SBATCH"))
}

fn is_sbatch(word: &str) -> bool {
    word.rsplit('/').next() == Some("sbatch")
}

fn begins_command(line: &str) -> bool {
    let first = line.split_whitespace().find(|word| *word != "$");
    first.is_some_and(|word| word.starts_with(['-', ':']) || is_sbatch(word))
}

fn too_many_options() -> Error {
    Error::TooLarge(MAX_OPTION_BYTES, "bytes of options")
}

fn command_line(text: &str) -> Result<Words, Error> {
    if text.len() > MAX_OPTION_BYTES {
        return Err(too_many_options());
    }
    // shlex takes a continuation between two spaces for an empty word.
    let joined = text.replace(" \\\n", " ");
    let mut words = shlex::split(&joined).ok_or_else(|| Error::Unclosed(shown(text.trim())))?;
    let prompt = usize::from(words.first().is_some_and(|word| word == "$"));
    let program = usize::from(
        words
            .get(prompt)
            .is_some_and(|word| !word.starts_with('-') && is_sbatch(word)),
    );
    words.drain(..prompt + program);
    let directives = text
        .lines()
        .zip(1..)
        .filter(|(text, _)| is_like_directive(text));
    let ignored = directives.take(MOST_IGNORED).map(|(text, line)| Ignored {
        text: shown(text.trim()),
        why: Why::AfterFirstCommand { line },
    });
    Ok(Words {
        components: vec![words],
        is_script: false,
        ignored: ignored.collect(),
    })
}

fn script(text: &str) -> Result<Words, Error> {
    // A script that is copied from a manual is often indented as a whole.
    let first = text
        .lines()
        .find(|line| !line.trim().is_empty())
        .unwrap_or("");
    let indent = &first[..first.len() - first.trim_start().len()];

    let mut words = Words {
        is_script: true,
        ..Words::default()
    };
    let (mut component, mut room) = (Vec::new(), MAX_OPTION_BYTES);
    let (mut in_header, mut foreign) = (true, None);
    for (text, line) in text.lines().zip(1..) {
        let text = text.strip_prefix(indent).unwrap_or(text);
        in_header &= text.trim().is_empty() || text.trim_start().starts_with('#');
        let directive = text.strip_prefix("#SBATCH").or(text.strip_prefix("#SLURM"));
        if let Some(directive) = directive.filter(|_| in_header) {
            room = room.checked_sub(text.len()).ok_or_else(too_many_options)?;
            let mut found =
                directive_words(directive).ok_or_else(|| Error::Unclosed(shown(text)))?;
            let separates =
                |word: &String| ["hetjob", "packjob"].contains(&&*word.to_ascii_lowercase());
            if found.first().is_some_and(separates) {
                found.remove(0);
                words.components.push(std::mem::take(&mut component));
            }
            component.extend(found);
        } else if is_like_directive(text) && words.ignored.len() < MOST_IGNORED {
            let why = if in_header {
                Why::Comment { line }
            } else {
                Why::AfterFirstCommand { line }
            };
            words.ignored.push(Ignored {
                text: shown(text.trim()),
                why,
            });
        } else if in_header {
            foreign = foreign.or(["#PBS", "#BSUB"]
                .into_iter()
                .find(|mark| text.starts_with(mark)));
        }
    }
    words.components.push(component);
    let ignores_foreign = words
        .components
        .iter()
        .flatten()
        .any(|word| word == "--ignore-pbs");
    match foreign.filter(|_| !ignores_foreign) {
        Some(mark) => Err(Error::Foreign(mark)),
        None => Ok(words),
    }
}

/// sbatch's rules are not a shell's: `#` begins a comment even within a word, and a backslash works
/// even within single quotes. `None` if a quote is not closed.
fn directive_words(line: &str) -> Option<Vec<String>> {
    let (mut words, mut quote) = (vec![String::new()], None);
    let mut characters = line.chars();
    while let Some(c) = characters.next() {
        match (c, quote) {
            ('\\', _) => words.last_mut()?.extend(characters.next()),
            (_, Some(open)) if c == open => quote = None,
            ('"' | '\'', None) => quote = Some(c),
            ('#', None) => break,
            (_, None) if c.is_ascii_whitespace() => words.push(String::new()),
            _ => words.last_mut()?.push(c),
        }
    }
    words.retain(|word| !word.is_empty());
    quote.is_none().then_some(words)
}
