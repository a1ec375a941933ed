//! Puts the items of an array in C's order, and their bytes in the machine's.

use npyz::{DType, Endianness, NpyHeader};
use rayon::prelude::*;

/// The rows that are reordered together, since they read the same lines of the cache.
const BAND: usize = 16;

/// Calls `work` with a number of bytes, which is a constant if it is a usual one.
#[inline(always)]
fn with_size(size: usize, mut work: impl FnMut(usize)) {
    match size {
        1 => work(1),
        2 => work(2),
        4 => work(4),
        8 => work(8),
        _ => work(size),
    }
}

/// Turns the numbers in each item to the machine's byte order, and gives the items' new type.
pub fn reorder_bytes(dtype: DType, items: &mut [&mut [u8]]) -> DType {
    let size = |dtype: &DType| dtype.num_bytes().unwrap_or(0);
    match dtype {
        DType::Plain(ty)
            if [Endianness::Irrelevant, Endianness::of_machine()].contains(&ty.endianness()) =>
        {
            DType::Plain(ty)
        }
        DType::Plain(ty) => {
            let parts = if ty.type_char() == npyz::TypeChar::Complex {
                2
            } else {
                1
            };
            let width = (ty.num_bytes().unwrap_or(0) / parts).max(1);
            for item in items {
                with_size(
                    width,
                    #[inline(always)]
                    |width| item.chunks_exact_mut(width).for_each(<[u8]>::reverse),
                );
            }
            let native = format!("{}{}", Endianness::of_machine(), &ty.to_string()[1..]);
            DType::Plain(native.parse().unwrap_or(ty))
        }
        DType::Array(len, inner) => DType::Array(len, Box::new(reorder_bytes(*inner, items))),
        DType::Record(mut fields) => {
            let whole = fields
                .iter()
                .map(|field| size(&field.dtype))
                .sum::<usize>()
                .max(1);
            let mut start = 0;
            for field in &mut fields {
                let range = start..start + size(&field.dtype);
                let records = items.iter_mut().flat_map(|item| item.chunks_mut(whole));
                let mut parts = Vec::from_iter(records.map(|record| &mut record[range.clone()]));
                field.dtype = reorder_bytes(field.dtype.clone(), &mut parts);
                start = range.end;
            }
            DType::Record(fields)
        }
    }
}

/// The items in C's order, wherever the strides put them.
pub fn reorder_items(header: &NpyHeader, bytes: &[u8], size: usize) -> Vec<u8> {
    let axes = header.shape().iter().zip(header.strides());
    let mut axes = axes.map(|(&len, &stride)| (len as usize, stride as usize * size));
    let (columns, step) = axes.next_back().unwrap_or((1, size));
    let mut ordered = vec![0; bytes.len()];
    let row_bytes = (columns * size).max(1);
    let bands = ordered.par_chunks_mut(BAND * row_bytes).enumerate();
    bands.for_each(|(number, band)| {
        let start_of = |row| {
            let (mut at, mut index) = (0, number * BAND + row);
            for (len, stride) in axes.clone().rev() {
                (at, index) = (at + index % len * stride, index / len);
            }
            at
        };
        let starts = Vec::from_iter((0..band.len() / row_bytes).map(start_of));
        with_size(
            size,
            #[inline(always)]
            |size| {
                for column in 0..columns {
                    for (row, start) in starts.iter().enumerate() {
                        let (to, from) = (row * row_bytes + column * size, start + column * step);
                        band[to..to + size].copy_from_slice(&bytes[from..from + size]);
                    }
                }
            },
        );
    });
    ordered
}

#[cfg(test)]
mod tests {
    use npyz::{Order, WriteOptions, WriterBuilder};

    use super::*;

    #[test]
    fn three_axes_come_out_in_c_s_order() {
        for size in [2, 3] {
            let dtype = DType::Plain(format!("|V{size}").parse().unwrap());
            let options = WriteOptions::new_header_only().dtype(dtype);
            let options = options.order(Order::Fortran).shape(&[5, 7, 9]);
            let file = options.writer(Vec::new()).write_header_only().unwrap();
            let header = NpyHeader::from_reader(&file[..]).unwrap();
            let item = |number: u32| number.to_le_bytes().into_iter().take(size);
            let in_c = |at: u32| at % 5 * 63 + at / 5 % 7 * 9 + at / 35;
            let saved = Vec::from_iter((0..315).map(in_c).flat_map(item));
            let expected = Vec::from_iter((0..315).flat_map(item));
            assert_eq!(reorder_items(&header, &saved, size), expected);
        }
    }
}
