//! The caps on open connections, in all and for each address.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::limits;

#[derive(Clone, Default)]
pub struct Admission(Arc<Mutex<HashMap<IpAddr, usize>>>);

#[derive(Debug, PartialEq, Eq)]
pub enum Full {
    Address,
    Server,
}

/// One connection's place, given back on drop.
pub struct Slot {
    admission: Admission,
    peer: IpAddr,
}

impl Admission {
    pub fn admit(&self, peer: IpAddr) -> Result<Slot, Full> {
        let mut open = self.open();
        if open
            .get(&peer)
            .is_some_and(|&count| count >= limits::CONNECTIONS_PER_ADDRESS)
        {
            return Err(Full::Address);
        }
        if open.values().sum::<usize>() >= limits::CONNECTIONS {
            return Err(Full::Server);
        }
        *open.entry(peer).or_default() += 1;
        Ok(Slot {
            admission: self.clone(),
            peer,
        })
    }

    fn open(&self) -> MutexGuard<'_, HashMap<IpAddr, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut open = self.admission.open();
        match open.get_mut(&self.peer) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(open.remove(&self.peer)),
        }
    }
}
