//! Sharing a wgpu device, and buffers on it, with an application that draws.

use parking_lot::Mutex;

use super::{Card, Device};
use crate::launch::Region;
use crate::{Error, Result, backend};

impl Device {
    /// Opens an application's own wgpu device, with the features and limits that it was made with.
    ///
    /// Its name is `wgpu:given`, and the same device gives the same kernels and pool each time. It
    /// is kept as long as the process lives. Its error handlers are left as they are.
    pub fn from_wgpu(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        static GIVEN: Mutex<Vec<(wgpu::Device, &Card)>> = Mutex::new(Vec::new());
        let mut given = GIVEN.lock();
        if let Some((_, card)) = given.iter().find(|(known, _)| known == device) {
            return Self::new(card);
        }
        let name = match given.len() {
            0 => "wgpu:given".into(),
            earlier => format!("wgpu:given{}", earlier + 1),
        };
        let found = backend::wgpu::given(name, device.clone(), queue.clone());
        let card = Box::leak(Box::new(Card::new(found)));
        given.push((device.clone(), card));
        Self::new(card)
    }
}

impl<'a> Region<'a> {
    /// Its bytes as wgpu knows them, to draw from with no copy. They may be vertices, indices,
    /// indirect arguments, or a storage or uniform binding. It is an error on other devices.
    ///
    /// # Safety
    ///
    /// Commands that use it must be submitted inside a [`Device::with_raw`] that binds it, and
    /// must leave valid elements there. Its buffer must not be destroyed.
    pub unsafe fn as_wgpu(&self) -> Result<wgpu::BufferSlice<'a>> {
        let device = self.device();
        if !matches!(device.target().dialect, sortie_ir::Dialect::Wgsl(_)) {
            let problem = format!("a buffer on {} is not wgpu's", device.name());
            return Err(Error::InvalidArgument(problem));
        }
        let start = self.offset() as u64;
        // SAFETY: the region keeps its buffer alive.
        let buffer = unsafe { backend::wgpu::buffer(self.raw()) };
        Ok(buffer.slice(start..start + self.bytes() as u64))
    }
}
