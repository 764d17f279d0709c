//! `slurm_load_assoc_mgr_info`: slurmctld's own copy, which it serves even while slurmdbd is down.

mod association;
mod counts;
mod qos;

use slurm_sys as sys;

use crate::model::accounting::Accounting;
use crate::model::parse::{text, tres};
use crate::slurm::ffi::reply::{Reply, c_bytes};
use crate::slurm::{Client, Error};

impl Client {
    pub fn accounting(&self, with_operators: bool) -> Result<Accounting, Error> {
        let users = if with_operators {
            sys::ASSOC_MGR_INFO_FLAG_USERS
        } else {
            0
        };
        let flags = (sys::ASSOC_MGR_INFO_FLAG_ASSOC | sys::ASSOC_MGR_INFO_FLAG_QOS | users) as u32;
        let mut request = sys::assoc_mgr_info_request_msg_t {
            flags,
            ..Default::default()
        };
        // SAFETY: the request outlives the call, and the free function is the one for this message.
        let reply = unsafe {
            Reply::load(
                |out| sys::slurm_load_assoc_mgr_info(&raw mut request, out),
                sys::slurm_free_assoc_mgr_info_msg,
            )
        }?;
        let all = reply.view();
        // SAFETY: these are the item types that slurm.h gives for the lists, and the names are
        // strings of the reply.
        let (associations, qos, users, resources) = unsafe {
            let names = all.slice(all.tres_names, all.tres_cnt).iter();
            (
                all.list::<sys::slurmdb_assoc_rec_t>(all.assoc_list),
                all.list::<sys::slurmdb_qos_rec_t>(all.qos_list),
                all.list::<sys::slurmdb_user_rec_t>(all.user_list),
                names
                    .map(|&name| tres::resource(&text::label(c_bytes(name))))
                    .collect::<Vec<_>>(),
            )
        };
        let operators = users
            .iter()
            .filter(|user| u64::from(user.admin_level) >= sys::SLURMDB_ADMIN_OPERATOR);
        let coordinators = users.iter().flat_map(|&user| {
            // SAFETY: it is the user's list of the accounts that they coordinate.
            let accounts = unsafe { user.list::<sys::slurmdb_coord_rec_t>(user.coord_accts) };
            (accounts.into_iter()).map(move |account| (label!(user.name), label!(account.name)))
        });
        Ok(Accounting {
            associations: associations
                .into_iter()
                .filter_map(|record| association::read(record, &resources))
                .collect(),
            qos: qos
                .into_iter()
                .filter_map(|record| qos::read(record, &resources))
                .collect(),
            operators: operators.map(|user| user.uid).collect(),
            coordinators: coordinators.collect(),
        })
    }
}
