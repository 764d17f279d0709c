//! Questions for the host's directory, asked on a thread of their own so that a slow directory holds
//! up no refresh.

use std::hash::Hash;
use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

/// How long a refresh waits for the answers to questions that it has not asked before.
const PATIENCE: Duration = Duration::from_millis(500);
const RETRY_UNKNOWN: Duration = Duration::from_secs(60);

/// `Err` is a directory that could not be asked, which says nothing of the entry.
pub type Answer<V> = Result<Option<V>, ()>;

pub struct Lookup<K, V> {
    questions: Sender<K>,
    answers: Receiver<(K, Answer<V>)>,
    open: HashSet<K>,
    known: HashMap<K, (Option<V>, Instant)>,
    lifetime: Duration,
}

impl<K: Clone + Eq + Hash + Send + 'static, V: Send + 'static> Lookup<K, V> {
    /// An answer is trusted for `lifetime`.
    pub fn new(
        thread_name: &str,
        lifetime: Duration,
        look_up: impl Fn(&K) -> Answer<V> + Send + 'static,
    ) -> io::Result<Self> {
        let (questions, asked) = mpsc::channel();
        let (reply, answers) = mpsc::channel();
        let answer = move |key| {
            let answer = look_up(&key);
            reply.send((key, answer)).ok()
        };
        thread::Builder::new()
            .name(thread_name.to_owned())
            .spawn(move || asked.iter().try_for_each(answer))?;
        Ok(Self {
            questions,
            answers,
            open: HashSet::default(),
            known: HashMap::default(),
            lifetime,
        })
    }

    /// The entries of `keys` as far as they are known. Others are forgotten once they expire.
    pub fn entries(&mut self, keys: &HashSet<K>) -> impl Iterator<Item = (&K, &V)> + Clone {
        self.receive(Instant::now());
        let (keeping_up, lifetime) = (self.open.is_empty(), self.lifetime);
        let expired = |(entry, asked): &(Option<V>, Instant)| {
            asked.elapsed() > entry.as_ref().map_or(RETRY_UNKNOWN, |_| lifetime)
        };
        self.known
            .retain(|key, entry| keys.contains(key) || !expired(entry));

        // A directory that hangs gets no more questions, so that they do not pile up.
        if keeping_up {
            let is_due = |key: &&K| self.known.get(key).is_none_or(expired);
            self.open = keys.iter().filter(is_due).cloned().collect();
            self.open
                .retain(|key| self.questions.send(key.clone()).is_ok());
            if self.open.iter().any(|key| !self.known.contains_key(key)) {
                self.receive(Instant::now() + PATIENCE);
            }
        }
        (self.known.iter()).filter_map(|(key, (entry, _))| Some((key, entry.as_ref()?)))
    }

    /// One entry, which is not kept. `None` if there is no answer within `patience`.
    pub fn ask(&mut self, key: K, patience: Duration) -> Option<V> {
        self.receive(Instant::now());
        self.known.clear();
        self.open.is_empty().then_some(())?;
        self.questions.send(key.clone()).ok()?;
        self.open.insert(key.clone());
        self.receive(Instant::now() + patience);
        self.known.remove(&key)?.0
    }

    fn receive(&mut self, deadline: Instant) {
        while !self.open.is_empty() {
            let Ok((key, answer)) = self
                .answers
                .recv_timeout(deadline.saturating_duration_since(Instant::now()))
            else {
                return;
            };
            self.open.remove(&key);
            let earlier = self.known.remove(&key).and_then(|(entry, _)| entry);
            self.known
                .insert(key, (answer.unwrap_or(earlier), Instant::now()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_that_hangs_leaves_the_entry_unknown_until_it_answers() {
        let (release, gate) = mpsc::channel();
        let mut lookup = Lookup::new("test", Duration::MAX, move |_| Ok(gate.recv().ok())).unwrap();
        let keys = [7].into_iter().collect();
        let mut name = || lookup.entries(&keys).next().map(|(_, name)| *name);
        assert_eq!(name(), None);
        release.send("user7").unwrap();
        slurm_lab::eventually("the name arrives", || name() == Some("user7"));
        // A second question would find the gate closed, and lose the name.
        drop(release);
        assert_eq!(name(), Some("user7"));
    }
}
