//! Converts buffers between a device's layout and Rust's, where their element type is forgotten.

use std::mem::MaybeUninit;

use super::Binder;
use crate::launch::{Access, Binding};
use crate::{Data, Result};

/// What is remembered of an element type.
pub(super) struct Element {
    pub name: fn() -> &'static str,
    /// Its size in Rust.
    pub size: usize,
    /// Its size on a device that runs IR.
    pub stride: usize,
    /// Absent if both forms are the same.
    codec: Option<Codec>,
}

#[derive(Clone, Copy)]
struct Codec {
    encode: unsafe fn(*const u8, &mut [u8]),
    decode: unsafe fn(&[u8], *mut u8),
}

impl Element {
    pub const fn of<T: Data>() -> Self {
        let codec = Codec {
            // SAFETY: `Element::encode` passes a `T`.
            encode: |from, to| unsafe { (*from.cast::<T>()).encode(to) },
            // SAFETY: `Element::decode` passes room for one.
            decode: |from, to| unsafe { to.cast::<T>().write(T::decode(from)) },
        };
        Self {
            name: std::any::type_name::<T>,
            size: size_of::<T>(),
            stride: T::SIZE,
            codec: if T::NATIVE { None } else { Some(codec) },
        }
    }

    /// The device's form of `len` elements, which must be at `from`.
    unsafe fn encode(&self, codec: Codec, from: *const u8, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len * self.stride];
        for (index, to) in bytes.chunks_mut(self.stride.max(1)).enumerate() {
            // SAFETY: the caller vouches for the elements.
            unsafe { (codec.encode)(from.add(index * self.size), to) }
        }
        bytes
    }

    /// Writes Rust's form of the elements in `bytes` to `to`, which must have room.
    unsafe fn decode(&self, codec: Codec, bytes: &[u8], to: *mut u8) {
        for (index, from) in bytes.chunks(self.stride.max(1)).enumerate() {
            // SAFETY: the caller vouches for the room.
            unsafe { (codec.decode)(from, to.add(index * self.size)) }
        }
    }
}

/// Memory as aligned as a buffer's.
#[repr(align(128))]
struct Line(#[expect(dead_code)] [u8; 128]);

/// Elements on the host, in Rust's layout, that stand in for those on a device.
pub(super) struct HostCopy {
    lines: Box<[MaybeUninit<Line>]>,
    len: usize,
    element: &'static Element,
}

impl HostCopy {
    /// Room for `len` elements.
    pub fn uninit(element: &'static Element, len: usize) -> Self {
        let lines = Box::new_uninit_slice((len * element.size).div_ceil(size_of::<Line>()));
        Self {
            lines,
            len,
            element,
        }
    }

    /// Waits for a binding's elements, and copies them.
    pub fn download(element: &'static Element, from: crate::Slice<u8>) -> Result<Self> {
        let mut copy = Self::uninit(element, from.len() / element.stride.max(1));
        // SAFETY: there is room for as many elements.
        unsafe {
            match element.codec {
                Some(codec) => element.decode(codec, &from.to_vec()?, copy.start()),
                None => from
                    .device()
                    .queue()
                    .read(from.region()?, copy.start(), false)?,
            }
        }
        Ok(copy)
    }

    pub fn start(&mut self) -> *mut u8 {
        self.lines.as_mut_ptr().cast()
    }

    /// Overwrites a region of as many elements.
    ///
    /// # Safety
    ///
    /// Every element must be valid, or never be used; and the region must be the caller's to write.
    pub unsafe fn upload(&mut self, to: crate::launch::Region) -> Result<()> {
        let (element, start) = (self.element, self.start());
        // SAFETY: the caller vouches for the elements and the region.
        unsafe {
            let bytes = (element.codec).map(|codec| element.encode(codec, start, self.len));
            let from = bytes.as_ref().map_or(start.cast_const(), Vec::as_ptr);
            to.device().queue().write(to, from)
        }
    }
}

/// Interprets a launch on `cpu`, whose buffers are in Rust's layout: those that hold enums are
/// encoded for the interpreter, and decoded afterwards.
#[cold]
pub(super) fn launch_encoded(
    binder: &Binder,
    launch: &dyn Fn(&[Binding]) -> Result<()>,
) -> Result<()> {
    let device = binder.device;
    device.run_native(&binder.bindings, || {
        let mut copies = Vec::new();
        for (index, (binding, (_, element))) in binder.bindings.iter().zip(&binder.uses).enumerate()
        {
            let Some(codec) = element.codec else { continue };
            let start = binding.region.host_ptr().expect("it is on the host");
            let len = binding.region.bytes() / element.size.max(1);
            // SAFETY: the region holds that many elements.
            let bytes = unsafe { element.encode(codec, start, len) };
            copies.push((index, codec, start, device.upload(&bytes)?));
        }
        let mut bindings = binder.bindings.to_vec();
        for (index, .., copy) in &copies {
            bindings[*index].region = copy.region();
        }
        launch(&bindings)?;
        device.synchronize()?;
        for (index, codec, start, copy) in &copies {
            if bindings[*index].access != Access::Read {
                // SAFETY: they came from there, and the launch may write to it.
                unsafe { (binder.uses[*index].1).decode(*codec, &copy.to_vec()?, *start) }
            }
        }
        Ok(())
    })
}
