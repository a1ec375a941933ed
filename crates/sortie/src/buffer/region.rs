//! A buffer's memory, without the type of its elements.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::backend::{Place, Visible};
use crate::device::Card;
use crate::launch::{Access, Binding};
use crate::pool::Block;
use crate::queue::History;
use crate::{Device, Result};

/// The size of a block of host memory that kernels can write.
const VISIBLE_BYTES: usize = 64 << 10;

/// Gives such a block back to its card.
struct Loan(&'static Card, Visible);

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.visible.lock().push(self.1);
    }
}

/// The memory of one buffer.
pub(crate) struct Allocation {
    pub device: Device,
    pub history: Mutex<History>,
    block: Block,
    /// What counts against the handle's limit.
    charged: usize,
    /// What keeps the memory alive, if it is not from the pool.
    owner: Option<Box<dyn Any + Send + Sync>>,
    /// Its address, if it is host memory, which needs no download.
    pub visible: Option<usize>,
}

impl Allocation {
    pub fn new(device: &Device, len: usize, stride: usize) -> Result<Arc<Self>> {
        let card = device.card();
        let no_room = || card.out_of_memory(len as u128 * stride as u128);
        let charged = len
            .checked_mul(stride)
            .filter(|&bytes| device.charge(bytes));
        let charged = charged.ok_or_else(no_room)?;
        let taken = card.pool.take(charged, device.queue());
        let taken = taken.and_then(|taken| taken.ok_or_else(no_room));
        let (block, users) = taken.inspect_err(|_| device.refund(charged))?;
        Ok(Arc::new(Self {
            device: device.clone(),
            history: Mutex::new(History::after(users)),
            block,
            charged,
            owner: None,
            visible: None,
        }))
    }

    /// Host memory that kernels can write, if the device has such and so many bytes fit.
    pub fn visible(device: &Device, bytes: usize) -> Option<Arc<Self>> {
        if bytes > VISIBLE_BYTES {
            return None;
        }
        let (card, bytes) = (device.card(), VISIBLE_BYTES);
        let free = card.visible.lock().pop();
        let memory = free.or_else(|| device.queue().backend.allocate_visible(bytes))?;
        let (base, loan) = (memory.base, Box::new(Loan(card, memory)));
        Some(Self::adopted(device, Block { base, bytes }, loan))
    }

    pub fn adopted(device: &Device, block: Block, owner: Box<dyn Any + Send + Sync>) -> Arc<Self> {
        Arc::new(Self {
            device: device.clone(),
            history: Mutex::default(),
            block,
            charged: 0,
            visible: owner.downcast_ref().map(|loan: &Loan| loan.1.address),
            owner: Some(owner),
        })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let (queue, users) = (self.device.queue(), &mut self.history.get_mut().users);
        if self.owner.is_some() {
            // If the wait fails the driver has given up, and runs nothing more.
            let _ = users.wait();
            if self.visible.is_none() {
                // SAFETY: its owner is dropped after this.
                unsafe { queue.backend.disown(self.block.base) };
            }
            return;
        }
        (queue.card.pool).give(queue.backend, self.block, std::mem::take(users));
        self.device.refund(self.charged);
    }
}

/// The bytes of a buffer or slice, which a launch can bind.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub(crate) allocation: &'a Arc<Allocation>,
    pub(crate) offset: usize,
    pub(crate) bytes: usize,
    /// Whether it is all of its buffer.
    pub(crate) whole: bool,
}

impl<'a> Region<'a> {
    /// The device of its buffer.
    #[inline]
    pub fn device(&self) -> &'a Device {
        &self.allocation.device
    }

    /// Its distance in bytes from the start of its buffer, which is aligned to 128.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Its size.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether both are parts of one buffer.
    #[inline]
    pub fn same_buffer(&self, other: &Region) -> bool {
        Arc::ptr_eq(self.allocation, other.allocation)
    }

    /// Its address, on `cpu` and `cpu:ir`. Use it inside [`Device::run_native`].
    #[inline]
    pub fn host_ptr(&self) -> Option<*mut u8> {
        (self.device().card().on_host).then(|| self.place().address() as *mut u8)
    }

    /// It as a buffer of a launch.
    #[inline]
    pub fn bind(self, access: Access) -> Binding<'a> {
        Binding {
            region: self,
            access,
        }
    }

    #[inline]
    pub(crate) fn place(&self) -> Place {
        Place::start(self.allocation.block.base).add(self.offset)
    }
}

impl fmt::Debug for Region<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (device, base) = (self.device().name(), self.allocation.block.base);
        let (start, end) = (self.offset, self.offset + self.bytes);
        write!(f, "bytes {start}..{end} of {base:#x} on {device}")
    }
}
