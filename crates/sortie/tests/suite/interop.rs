//! Working beside other libraries: raw handles, futures and timers.

use std::ptr::null;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sortie::launch::Access;
use sortie::{Error, raw};

use crate::hand_built::{Step, Twist, assert_fault};
use crate::on_each_device;

/// Queues the setting of some words, as another library would.
unsafe fn fill(queue: raw::Queue, memory: usize, len: usize, word: u32) {
    // SAFETY: the caller vouches for the memory.
    unsafe {
        match queue {
            raw::Queue::Cuda { stream, .. } => {
                let set = cudarc::driver::sys::cuMemsetD32Async;
                set(memory as _, word, len, stream.cast()).result().unwrap();
            }
            raw::Queue::OpenCl { queue, .. } => {
                let (fill, word) = (cl3::command_queue::enqueue_fill_buffer, &raw const word);
                let event = fill(queue, memory as _, word.cast(), 4, 0, 4 * len, 0, null());
                cl3::event::release_event(event.unwrap()).unwrap();
            }
            #[cfg(feature = "wgpu")]
            raw::Queue::Wgpu { queue, .. } => {
                let buffer = &*(memory as *const sortie::wgpu::Buffer);
                queue.write_buffer(buffer, 0, &word.to_le_bytes().repeat(len));
            }
            _ => std::slice::from_raw_parts_mut(memory as *mut u32, len).fill(word),
        }
    }
}

#[test]
fn raw_handles_go_out_and_come_in() {
    on_each_device(|device| {
        if device.with_raw(&[], drop).is_err() {
            assert!(device.info().languages.is_empty());
            return Ok(());
        }
        let step = Step::new(device, Twist::Fault)?;
        let xs = step.collect(&device.upload(&[1; 4])?, 1)?;
        let (memory, write) = (xs.region().raw(), [xs.region().bind(Access::Write)]);
        // SAFETY: the buffer has more words than that.
        device.with_raw(&write, |queue| unsafe { fill(queue, memory, 2, 7) })?;
        assert_eq!(step.collect(&xs, 1)?.to_vec()?, [8, 8, 3, 3]);

        let xs = Arc::new(xs);
        // SAFETY: the memory is this device's, holds four words, and is idle.
        let mut adopted = unsafe { device.adopt::<u32>(memory, 4, xs.clone())? };
        step.run(&mut adopted, &device.upload(&[1, 2, 3, 4])?, 10)?;
        assert_eq!(Arc::strong_count(&xs), 2);
        drop(adopted);
        assert_eq!(Arc::strong_count(&xs), 1);
        assert_eq!(xs.to_vec()?, [11, 12, 13, 14]);
        // SAFETY: it is refused.
        assert!(unsafe { device.adopt::<u32>(0, 4, ()) }.is_err());

        let spoilt = step.collect(&device.upload(&[0])?, 3)?;
        let read = [spoilt.region().bind(Access::Read)];
        assert_fault(device.with_raw(&read, |_| unreachable!()), 0, 3);
        Ok(())
    });
}

#[test]
fn a_wait_can_be_awaited() {
    on_each_device(|device| {
        let step = Step::new(device, Twist::Fault)?;
        step.collect(&device.upload(&[1, 0])?, 6)?;
        assert_fault(pollster::block_on(device.synchronized()), 1, 6);
        let xs = step.collect(&device.upload(&[1])?, 6)?;
        drop(device.synchronized());
        pollster::block_on(device.synchronized())?;
        assert_eq!(xs.to_vec()?, [7]);
        Ok(())
    });
}

#[test]
fn work_is_timed_by_the_device() {
    on_each_device(|device| {
        let (from, mut to) = (device.zeros::<u8>(16 << 20)?, device.zeros(16 << 20)?);
        let start = Instant::now();
        let time = device.time(|| to.copy_from(&from))?;
        assert!(
            (Duration::from_micros(1)..=start.elapsed()).contains(&time),
            "{time:?}"
        );
        let error = Error::InvalidArgument("no".into());
        assert_eq!(device.time(|| Err(error.clone())), Err(error));
        Ok(())
    });
}
