//! The devices that a connection uses, each with its store.

use sortie::{Device, Info};

use crate::Result;
use crate::error::decline;
use crate::store::Store;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// `cpu`, which is quick to open and to compile for.
    Host,
    /// The device that was asked for or is best, if it is any other.
    Driver,
}

impl Place {
    pub const ALL: [Self; 2] = [Self::Host, Self::Driver];

    pub fn open(self) -> Result<Device> {
        let best = (self == Self::Driver).then(|| Device::best_where(is_able));
        Ok((best.transpose()?.flatten()).map_or_else(|| Device::open("cpu"), Ok)?)
    }
}

pub(crate) struct Places {
    stores: [Option<Store>; 2],
    /// Where the device that was asked for, or the best, is taken to be.
    pub best: Place,
    /// Whether the user has named a device, so that no other may be used.
    is_pinned: bool,
    budget: Option<usize>,
}

impl Places {
    pub fn new() -> Self {
        let named = std::env::var_os("SORTIE_DEVICE").filter(|name| !name.is_empty());
        Self {
            stores: [None, None],
            is_pinned: named.is_some(),
            best: named
                .filter(|name| name == "cpu")
                .map_or(Place::Driver, |_| Place::Host),
            budget: None,
        }
    }

    pub fn pin(&mut self, device: Device) {
        self.best = if device.runs_native() {
            Place::Host
        } else {
            Place::Driver
        };
        (self.stores, self.is_pinned) = ([None, None], true);
        self.stores[self.best as usize] = Some(Store::new(device, self.budget));
    }

    pub fn set_budget(&mut self, bytes: usize) {
        self.budget = Some(bytes);
        self.stores().for_each(|store| store.set_budget(bytes));
    }

    pub fn allows(&self, place: Place) -> bool {
        place == self.best || place == Place::Host && !self.is_pinned
    }

    pub fn store(&self, place: Place) -> Option<&Store> {
        self.stores[place as usize].as_ref()
    }

    pub fn stores(&mut self) -> impl Iterator<Item = &mut Store> {
        self.stores.iter_mut().flatten()
    }

    /// Gives a store to the device that was opened for a place, and says where that is. `cpu`
    /// stands in for a device that is no better.
    pub fn adopt(&mut self, mut place: Place, device: Device) -> Place {
        if place == Place::Driver && device.runs_native() {
            (self.best, place) = (Place::Host, Place::Host);
        }
        self.stores[place as usize].get_or_insert_with(|| Store::new(device, self.budget));
        place
    }

    /// The store of a place, or of the one that stands in for it.
    pub fn open(&mut self, mut place: Place) -> Result<(Place, &mut Store)> {
        if self.store(place).is_none() {
            place = self.adopt(place, place.open()?);
        }
        let store = self.stores[place as usize].as_mut().expect("it is open");
        match is_able(store.device.info()) {
            true => Ok((place, store)),
            false => decline(format!(
                "{} lacks exact f64 or 64-bit atomics",
                store.device.name()
            )),
        }
    }
}

/// Whether a device can give SQLite's answers.
fn is_able(info: &Info) -> bool {
    info.exact_f64 && info.atomics64
}
