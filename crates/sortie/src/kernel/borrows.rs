//! Safe code can neither alias a buffer that is being written, nor outlive one.
//!
//! Two sources cannot write one buffer:
//!
//! ```compile_fail,E0499
//! # use sortie::prelude::*;
//! # fn check(mut numbers: Buffer<u32>) {
//! numbers.iter_mut().zip(numbers.chunks_mut(2));
//! # }
//! ```
//!
//! A chain that writes cannot be run twice at once, by a copy or from inside a kernel:
//!
//! ```compile_fail,E0382
//! # use sortie::prelude::*;
//! # fn check(mut numbers: Buffer<u32>) {
//! let slots = numbers.iter_mut();
//! slots.zip(slots);
//! # }
//! ```
//!
//! ```compile_fail,E0133
//! # use sortie::prelude::*;
//! # fn check(device: Device, mut numbers: Buffer<u32>) {
//! let slots = &numbers.iter_mut();
//! device.groups(2).for_each(kernel!(|group| *group.item(&slots, 0).unwrap() = 1));
//! # }
//! ```
//!
//! A chain cannot be collected into what it reads:
//!
//! ```compile_fail,E0502
//! # use sortie::prelude::*;
//! # fn check(device: Device, mut numbers: Buffer<u32>) {
//! device.range(0..5).map(kernel!(|i| numbers[4 - i])).collect_into(&mut numbers);
//! # }
//! ```
//!
//! A scattered write needs `unsafe`:
//!
//! ```compile_fail,E0133
//! # use sortie::prelude::*;
//! # fn check(device: Device, mut numbers: Buffer<usize>) {
//! let slots = numbers.as_scattered();
//! device.range(0..5).for_each(kernel!(|i| slots.set(0, i)));
//! # }
//! ```
//!
//! A kernel cannot outlive a buffer that it captures:
//!
//! ```compile_fail,E0505
//! # use sortie::prelude::*;
//! # fn check(device: Device, numbers: Buffer<u32>) {
//! let read = kernel!(|i: usize| numbers[i]);
//! drop(numbers);
//! device.range(0..5).map(read).to_vec();
//! # }
//! ```
//!
//! A reference to an element cannot leave its launch, as a result or through the host:
//!
//! ```compile_fail,E0277
//! # use sortie::prelude::*;
//! # fn check(numbers: Buffer<u32>) {
//! numbers.iter().to_vec();
//! # }
//! ```
//!
//! ```compile_fail,E0597
//! # use sortie::prelude::*;
//! # fn check(numbers: Buffer<u32>) {
//! let kept = std::sync::Mutex::new(Vec::new());
//! numbers.iter().for_each(kernel!(|n| host(|| kept.lock().unwrap().push(n))));
//! # }
//! ```
