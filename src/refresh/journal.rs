//! Logs each trouble once, and its end.

use foldhash::HashSet;

use crate::model::parse::unparsed::Unparsed;

/// Past this many distinct strings, only the self-metric tells of more.
const MAX_UNPARSED: usize = 100;

/// Something that is wrong in one refresh.
pub struct Incident {
    /// Equal for the same cause, although the words may differ from one refresh to the next.
    pub key: String,
    pub level: log::Level,
    pub message: String,
}

#[derive(Default)]
pub struct Journal {
    ongoing: HashSet<String>,
    /// As last logged; `None` in an outage.
    state: Option<String>,
    unparsed: HashSet<Unparsed>,
    mistake: Option<String>,
}

impl Journal {
    /// `state` describes the controller that answered, if one did.
    pub fn record(&mut self, incidents: Vec<Incident>, state: Option<String>) {
        // An outage hides lesser troubles and can show its own cause in several ways by turns, so
        // nothing is over until the controller answers.
        if let Some(state) = &state {
            let before = self.ongoing.len();
            self.ongoing
                .retain(|key| incidents.iter().any(|incident| incident.key == *key));
            if self.ongoing.len() < before {
                log::info!("recovered: {state}");
            } else if self.state.as_ref() != Some(state) {
                log::info!("{state}");
            }
        }
        self.state = state;
        for incident in incidents {
            if self.ongoing.insert(incident.key) {
                log::log!(incident.level, "{}", incident.message);
            }
        }
    }

    /// Something in the flags that only the cluster could show to be wrong.
    pub fn mistake(&mut self, mistake: Option<String>) {
        if let Some(message) = mistake.as_ref().filter(|_| mistake != self.mistake) {
            log::error!("{message}");
        }
        self.mistake = mistake;
    }

    pub fn unparsed(&mut self, unparsed: Unparsed) {
        if self.unparsed.len() < MAX_UNPARSED && !self.unparsed.contains(&unparsed) {
            log::warn!(
                "cannot parse the {} string {:?}; what it holds is left out",
                unparsed.syntax.label(),
                unparsed.text
            );
            self.unparsed.insert(unparsed);
        }
    }
}
