//! A connection to slurmdbd, and the lists that go to it and come back.
//!
//! Any call here can block for a quarter of an hour, or end the process.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

use nix::errno::Errno;
use slurm_sys as sys;

use super::client::Client;
use super::library_log;
use super::release::{List, runs};
use super::reply::{Borrowed, c_bytes};
use crate::model::parse::text;

/// It connects when it is first asked for records, and disconnects with the process.
pub struct Slurmdbd<'a> {
    connection: *mut c_void,
    _client: &'a Client,
}

impl<'a> Slurmdbd<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self {
            connection: ptr::null_mut(),
            _client: client,
        }
    }

    /// Succeeds if the primary or the backup slurmdbd answers.
    pub fn ping(&self) -> Result<(), String> {
        // SAFETY: the client has loaded the configuration, whose hosts are null or C strings.
        let answered = unsafe {
            let config = &raw const sys::slurm_conf;
            let primary = (*config).accounting_storage_host;
            let hosts = [primary, (*config).accounting_storage_backup_host];
            (hosts.into_iter()).any(|host| !host.is_null() && runs::ping_slurmdbd(host) == 0)
        };
        answered.then_some(()).ok_or_else(last_error)
    }

    /// `PrivateData` of slurmdbd.conf, such as `jobs,usage` or `none`, if slurmdbd tells it.
    pub fn private_data(&mut self) -> Result<Option<String>, String> {
        // SAFETY: the connection is libslurm's own.
        let Some(list) = (unsafe { runs::slurmdbd_settings(self.connection()) }) else {
            return Ok(None);
        };
        if list.is_null() {
            return Err(last_error());
        }
        // SAFETY: the list is ours and holds settings, whose strings are copied before it is freed.
        unsafe {
            let settings = Borrowed::new(&list).list::<sys::slurmdb_setting_t>(list);
            let value = (settings.into_iter())
                .find(|setting| setting.string(setting.name) == b"PrivateData")
                .map(|setting| text::lossy(setting.string(setting.value)).into_owned());
            sys::slurm_list_destroy(list);
            Ok(value)
        }
    }

    fn connection(&mut self) -> *mut c_void {
        if self.connection.is_null() {
            // SAFETY: the client has loaded the configuration.
            self.connection = unsafe { sys::slurmdb_connection_get(&mut 0) };
        }
        self.connection
    }

    /// This cluster's runs that meet `condition`.
    ///
    /// # Safety
    /// The lists in `condition` must be null or live, with items of the types that Slurm expects.
    pub(in crate::slurm) unsafe fn jobs(
        &mut self,
        mut condition: sys::slurmdb_job_cond_t,
    ) -> Result<JobRecords, String> {
        // SAFETY: the client has loaded the configuration, which is never freed. The list of
        // clusters outlives the call, and the caller vouches for the other lists.
        let records = unsafe {
            let connection = self.connection();
            let clusters = LentList::of_pointers([sys::slurm_conf.cluster_name.cast_const()]);
            condition.cluster_list = clusters.as_ptr();
            Errno::clear();
            sys::slurmdb_jobs_get(connection, &raw mut condition)
        };
        match records.is_null() {
            true => Err(last_error()),
            false => Ok(JobRecords(records)),
        }
    }
}

fn last_error() -> String {
    let code = Errno::last_raw();
    match library_log::take() {
        logged if !logged.is_empty() => logged,
        _ if code <= 0 => "it does not answer".to_owned(),
        // SAFETY: slurm_strerror returns a static string for any number.
        _ => text::lossy(unsafe { c_bytes(sys::slurm_strerror(code)) }).into_owned(),
    }
}

/// slurmdbd's answer, freed on drop.
pub struct JobRecords(List);

impl JobRecords {
    pub fn all(&self) -> Vec<Borrowed<'_, sys::slurmdb_job_rec_t>> {
        // SAFETY: the list holds job records, which live unchanged until `self` is dropped.
        unsafe { Borrowed::new(self).list(self.0) }
    }
}

impl Drop for JobRecords {
    fn drop(&mut self) {
        // SAFETY: the list is ours, and frees its own items.
        unsafe { sys::slurm_list_destroy(self.0) }
    }
}

/// One of Slurm's lists, whose items stay ours.
pub struct LentList<'a>(List, PhantomData<&'a ()>);

impl<'a> LentList<'a> {
    pub fn new<T: ?Sized + 'a>(items: impl IntoIterator<Item = &'a T>) -> Self {
        Self::of_pointers(
            items
                .into_iter()
                .map(|item| ptr::from_ref(item).cast::<c_void>()),
        )
    }

    fn of_pointers<T>(items: impl IntoIterator<Item = *const T>) -> Self {
        // SAFETY: a list without a destructor only stores its pointers.
        unsafe {
            let list = sys::slurm_list_create(None);
            for item in items {
                sys::slurm_list_append(list, item.cast_mut().cast());
            }
            Self(list, PhantomData)
        }
    }

    pub fn as_ptr(&self) -> List {
        self.0
    }
}

impl Drop for LentList<'_> {
    fn drop(&mut self) {
        // SAFETY: the list is ours, and does not touch its items.
        unsafe { sys::slurm_list_destroy(self.0) }
    }
}
