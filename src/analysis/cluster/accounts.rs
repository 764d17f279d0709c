//! Associations and QOS, by their ids.

use std::sync::Arc;

use foldhash::HashMap;

use crate::analysis::ids::{AssociationId, QosId};
use crate::analysis::view::{Derived, View};
use crate::model::accounting::{Accounting, Association, Qos};

#[derive(Clone)]
pub struct Accounts<'a> {
    pub all: &'a Accounting,
    index: Arc<Index>,
}

struct Index {
    associations: HashMap<u32, usize>,
    qos: HashMap<u32, usize>,
    /// In lower case.
    qos_names: HashMap<String, QosId>,
}

impl Derived for Index {
    fn derive(view: &View<'_>) -> Option<Self> {
        let Accounting {
            associations, qos, ..
        } = view.accounting()?;
        Some(Self {
            associations: associations.iter().map(|each| each.id).zip(0..).collect(),
            qos: qos.iter().map(|each| each.id).zip(0..).collect(),
            qos_names: (qos
                .iter()
                .map(|each| (each.name.to_lowercase(), QosId(each.id))))
            .collect(),
        })
    }
}

impl<'a> Accounts<'a> {
    /// `None` if they could not be read. Without slurmdbd they are read, and there are none.
    pub fn of(view: &View<'a>) -> Option<Self> {
        Some(Self {
            all: view.accounting()?,
            index: view.derived()?,
        })
    }

    pub fn association(&self, id: AssociationId) -> Option<&'a Association> {
        Some(&self.all.associations[*self.index.associations.get(&id.0)?])
    }

    pub fn qos(&self, id: QosId) -> Option<&'a Qos> {
        Some(&self.all.qos[*self.index.qos.get(&id.0)?])
    }

    /// Slurm ignores the case of a QOS's name.
    pub fn qos_named(&self, name: &str) -> Option<QosId> {
        (!name.is_empty()).then_some(())?;
        let known = |name: &str| self.index.qos_names.get(name).copied();
        known(name).or_else(|| known(&name.to_lowercase()))
    }

    /// The QOS of a job that names none.
    pub fn default_qos(&self, association: &Association) -> Option<QosId> {
        (association.default_qos.map(QosId)).or_else(|| self.qos_named("normal"))
    }

    /// An association and its parents, up to the root.
    pub fn lineage(&self, id: AssociationId) -> impl Iterator<Item = &'a Association> + Clone {
        let parent = |child: &&'a Association| self.association(AssociationId(child.parent_id));
        // A damaged database can hold a loop.
        std::iter::successors(self.association(id), parent).take(self.all.associations.len())
    }
}
