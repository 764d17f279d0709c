//! Reads the config and the files that it names, and later tells if any changed.
//!
//! Contents are compared rather than times, so a swapped symlink, a restored
//! copy and a corrected permission all count.

use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Default)]
pub struct Files {
    /// `None` for a file that could not be read.
    seen: Vec<(PathBuf, Option<String>)>,
}

impl Files {
    pub fn read(&mut self, path: &Path) -> Result<String, String> {
        let text = read_text(path);
        self.seen
            .push((path.to_owned(), text.as_ref().ok().cloned()));
        text.map_err(|error| {
            let fix = match error.kind() {
                io::ErrorKind::InvalidData => {
                    "save it as UTF-8 text (PEM, for a certificate or key)"
                }
                io::ErrorKind::PermissionDenied => "let the exporter's user read it",
                _ => "correct the path",
            };
            format!("cannot read {}: {error}; {fix}", path.display())
        })
    }

    pub fn changed(&self) -> bool {
        self.seen
            .iter()
            .any(|(path, before)| match read_text(path) {
                // Running out of descriptors says nothing about the file.
                Err(error) if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) => {
                    false
                }
                now => now.ok() != *before,
            })
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    // A pipe or a device might never end, and could not be read again.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok(fs::read_to_string(path)?
        .trim_start_matches('\u{feff}')
        .to_owned())
}
