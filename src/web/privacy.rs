//! Who is reading, and which private data each answer carries.

use super::answers::account::{AccountAnswer, Member};
use super::answers::capacity::CapacityAnswer;
use super::answers::dry_run::DryRunAnswer;
use super::answers::ended_job::EndedJobAnswer;
use super::answers::failures::FailedNode;
use super::answers::holdings::Holder;
use super::answers::job::{JobAnswer, LimitAnswer};
use super::answers::job_list::{JobList, JobRow, StateRow};
use super::answers::job_story::{Efficiency, PriorityFactors, RunRow, Story};
use super::answers::node::NodeAnswer;
use super::answers::node_list::{NodeList, NodeRow};
use super::answers::partition::{AccessAnswer, NeededNodes, PartitionAnswer, StartableRow};
use super::answers::reservations::ReservationRow;
use super::answers::search::Matches;
use super::answers::standing::{FairShareRow, LimitRow};
use super::answers::status::{CollectorAnswer, PartitionSummary, Status};
use super::answers::user::UserAnswer;
use super::answers::waiting::{CauseRow, ReasonRow, Waiting};
use super::answers::{Amount, Listing, capacity};
use super::explain::{Advice, FunnelRow};
use crate::model::privacy::PrivateData;
use crate::publish::{Clearance, Page};
use crate::server::Reader;

/// The administrator's flags on who gets private data.
pub struct Policy {
    pub expose_private_data: bool,
    pub user_header: Option<String>,
}

/// What one request may see.
pub struct Rights {
    pub clearance: Clearance,
    /// The user whom a proxy has logged in. They see what is their own, whatever their clearance.
    pub user: Option<String>,
}

impl Policy {
    pub fn rights(&self, reader: &Reader<'_>) -> Rights {
        let named = (self.user_header.as_deref()).map_or_else(Vec::new, |name| reader.header(name));
        let (clearance, user) = match named[..] {
            _ if self.expose_private_data => (Clearance::Everything, None),
            _ if !reader.has_credentials => (Clearance::Public, None),
            [] => (Clearance::Everything, None),
            [name] => (Clearance::Public, std::str::from_utf8(name).ok()),
            // One of them may be the visitor's own, and we cannot tell which.
            _ => (Clearance::Public, None),
        };
        let user = user.map(str::trim).filter(|name| !name.is_empty());
        Rights {
            clearance,
            user: user.map(str::to_owned),
        }
    }
}

impl Rights {
    /// Slurm hides nothing from root, the SlurmUser and operators.
    pub fn on(mut self, page: &Page) -> Self {
        let view = page.view();
        let is_privileged = |name: &String| {
            let mut operators = view.accounting().into_iter().flat_map(|all| &all.operators);
            name == "root"
                || (view.config()).is_some_and(|config| config.slurm_user_name == *name)
                || operators.any(|uid| view.users().names.get(uid) == Some(name))
        };
        if self.user.as_ref().is_some_and(is_privileged) {
            self.clearance = Clearance::Everything;
        }
        self
    }
}

/// Every page and every type of the JSON has this: a route does not compile without it, and a test
/// demands it of the parts. A part that carries more than its whole is an `Option`, which is filled
/// through `Scene::unless_private`.
pub trait Carries {
    /// Any one of these withholds it.
    const PRIVATE: PrivateData;
}

impl<T: Carries> Carries for Vec<T> {
    const PRIVATE: PrivateData = T::PRIVATE;
}

macro_rules! declare {
    ($($kinds:ident: $($answer:ty),+;)+) => {
        $($(impl Carries for $answer {
            const PRIVATE: PrivateData = PrivateData::$kinds;
        })+)+
    };
}

declare! {
    JOBS: JobAnswer, JobList, JobRow, UserAnswer, StateRow, Holder;
    JOBS: EndedJobAnswer, Story, RunRow, Efficiency, PriorityFactors;
    NODES: NodeAnswer, NodeList, NodeRow, FailedNode, NeededNodes;
    PARTITIONS: PartitionAnswer, PartitionSummary, StartableRow, AccessAnswer;
    PLACES: DryRunAnswer, FunnelRow, Advice;
    RESERVATIONS: ReservationRow;
    ASSOCIATIONS: LimitAnswer, LimitRow, FairShareRow;
    OWNERS: AccountAnswer, Member;
    JOBS: Listing<JobList>;
    NODES: Listing<NodeList>;
    // A search looks only in the tables that the scene gives it.
    NONE: Matches;
    NONE: Status, CollectorAnswer, Amount, CapacityAnswer, capacity::Row;
    NONE: Waiting, CauseRow, ReasonRow;
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    /// The names of the types that derive `Serialize`, in a file or below a folder.
    fn json_types(path: &Path) -> Vec<String> {
        if let Ok(entries) = fs::read_dir(path) {
            return (entries.flat_map(|entry| json_types(&entry.unwrap().path()))).collect();
        }
        let code = fs::read_to_string(path).unwrap();
        let derives = code.split("#[derive(").skip(1);
        let items = derives.filter_map(|rest| rest.split_once(")]"));
        let name = |item: &str| {
            let mut words = item.split(|c: char| !c.is_alphanumeric());
            words.find(|word| ["struct", "enum"].contains(word))?;
            words.next().map(str::to_owned)
        };
        (items.filter(|(traits, _)| traits.contains("Serialize")))
            .filter_map(|(_, item)| name(item))
            .collect()
    }

    #[test]
    fn each_type_of_the_json_says_which_private_data_it_carries() {
        let (_, table) = include_str!("privacy.rs")
            .split_once("\ndeclare! {")
            .unwrap();
        let (table, _) = table.split_once('}').unwrap();
        let declared: Vec<&str> = table.split(|c: char| !c.is_alphanumeric()).collect();
        let answers = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/web");
        let folders = ["answers", "explain"].map(|folder| json_types(&answers.join(folder)));
        let mut types = folders.concat();
        assert!(types.contains(&"JobAnswer".to_owned()));
        types.retain(|name| !declared.contains(&name.as_str()));
        assert!(types.is_empty(), "declare {types:?} in src/web/privacy.rs");
    }
}
