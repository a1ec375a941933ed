//! A generic Fourier transform from another crate, of another edition.

use std::fmt::Debug;

use sortie::Data;
use sortie::prelude::*;
use sortie_signal::transform::{self, Direction, fft as transformed};
use sortie_signal::{Complex, Real};

use crate::on_each_device;

#[device(slices)]
trait Spectrum<T: Real> {
    fn peak(&self) -> Option<(usize, T)>;
}

#[device]
impl<T: Real> Spectrum<T> for [Complex<T>] {
    fn peak(&self) -> Option<(usize, T)> {
        let norms = self.iter().map(Complex::norm).enumerate();
        norms.max_by(|(_, a), (_, b)| a.partial_cmp(b).expect("a norm is a number"))
    }
}

#[device]
fn analyse<T: Real, const N: usize>(mut row: [Complex<T>; N]) -> (Option<(usize, T)>, T) {
    transformed(&mut row, Direction::default());
    let peak = row[..=N / 2].peak();
    transform::fft::<T, N>(&mut row, Direction::Inverse);
    let parts = row.iter().flat_map(|z| z.parts());
    (peak, parts.fold(T::ZERO, |sum, &part| sum + part.abs()))
}

fn check<T: Real + Data + Debug, const N: usize>(real: fn(f64) -> T) {
    let wave = |k: usize| {
        let angle = |i| (k * i) as f64 * std::f64::consts::TAU / N as f64;
        std::array::from_fn(|i| Complex::new(real(angle(i).cos()), real(angle(i).sin())))
    };
    let rows: Vec<[Complex<T>; N]> = (0..N / 2).map(wave).collect();
    let native = Vec::from_iter(rows.iter().copied().map(analyse));
    for (k, (peak, _)) in native.iter().enumerate() {
        assert_eq!(peak.unwrap().0, k);
    }
    let mut spectra = rows.clone();
    spectra
        .iter_mut()
        .for_each(|row| transformed(row, Direction::Forward));
    on_each_device(|device| {
        let mut rows = device.upload(&rows)?;
        assert_eq!(
            rows.iter().map(kernel!(|row| analyse(*row))).to_vec()?,
            native
        );
        transform::each_row(&mut rows, Direction::Forward)?;
        assert_eq!(rows.to_vec()?, spectra);
        Ok(())
    });
}

#[test]
fn in_single_precision() {
    check::<f32, 8>(|x| x as f32);
}

#[test]
fn in_double_precision() {
    check::<f64, 64>(|x| x);
}

#[test]
fn a_fault_names_the_other_crates_file() {
    on_each_device(|device| {
        let mut rows: Buffer<[Complex; 3]> = device.zeros(2)?;
        let result =
            transform::each_row(&mut rows, Direction::Forward).and_then(|()| rows.to_vec());
        let message = result.unwrap_err().to_string();
        assert!(message.contains("3 is not a power of two"), "{message}");
        assert!(message.contains("transform.rs:"), "{message}");
        Ok(())
    });
}

#[test]
fn stds_own_method_comes_before_a_traits() {
    on_each_device(|device| {
        let roots = device
            .range(0..4)
            .map(kernel!(|i| f32::sqrt((-(i as f32)).abs().powi(2)).halved()));
        assert_eq!(roots.to_vec()?, [0.0, 0.5, 1.0, 1.5]);
        Ok(())
    });
}
