//! NumPy's arrays and files.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};
use sortie::foreign::{Element, Number};
use tempfile::NamedTempFile;

use super::order::{reorder_bytes, reorder_items};

const LONGEST_HEADER: u32 = 1 << 16;
/// That of an array in a record, in a record, in a record.
const DEEPEST_HEADER: u32 = 8;

/// The type and shape of an array whose bytes are in C's order, and the machine's.
pub struct Form {
    dtype: DType,
    shape: Vec<u64>,
}

fn dtype_of(number: Number) -> DType {
    let (kind, bytes) = number.code();
    let order = if bytes == 1 {
        Endianness::Irrelevant
    } else {
        Endianness::of_machine()
    };
    DType::Plain(
        format!("{order}{kind}{bytes}")
            .parse()
            .expect("a type of NumPy"),
    )
}

/// Refuses a header that would keep the parser busy: its time doubles with each level of brackets.
fn check_header(file: &[u8]) -> Result<()> {
    let (len, text) = match *file {
        [0x93, _, _, _, _, _, 1, _, a, b, ref text @ ..] => {
            (u32::from_le_bytes([a, b, 0, 0]), text)
        }
        [0x93, _, _, _, _, _, _, _, a, b, c, d, ref text @ ..] => {
            (u32::from_le_bytes([a, b, c, d]), text)
        }
        [b'P', b'K', ..] => {
            bail!("it is an archive, as a .npz file is: save one array with numpy.save")
        }
        _ => bail!("it is not a .npy file: save the array with numpy.save"),
    };
    ensure!(
        len <= LONGEST_HEADER,
        "its header has over {LONGEST_HEADER} bytes"
    );
    let mut depth = 0_u32;
    for byte in text.iter().take(len as usize) {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        ensure!(
            depth <= DEEPEST_HEADER,
            "its header nests brackets over {DEEPEST_HEADER} deep"
        );
    }
    Ok(())
}

impl Form {
    /// That of `count` elements, made of `number`s.
    pub fn new(number: Number, count: usize, numbers_each: usize) -> Self {
        let rows = (numbers_each != 1).then_some(numbers_each);
        Self {
            dtype: dtype_of(number),
            shape: [count].into_iter().chain(rows).map(|n| n as u64).collect(),
        }
    }

    pub fn read(path: &Path) -> Result<(Self, Vec<u8>)> {
        let mut bytes = fs::read(path)?;
        check_header(&bytes)?;
        let mut data = &bytes[..];
        let header = NpyHeader::from_reader(&mut data).context("its header is damaged")?;
        let size = header.dtype().num_bytes().filter(|&size| size > 0);
        let size = size.context("it holds Python objects, not numbers")?;
        let mut shape = header.shape().iter();
        let promised = shape.try_fold(size as u64, |bytes, &len| bytes.checked_mul(len));
        let found = data.len();
        ensure!(
            promised == Some(found as u64),
            "its {found} bytes of data do not fit its shape {:?}",
            header.shape()
        );
        match header.order() {
            Order::Fortran => bytes = reorder_items(&header, data, size),
            Order::C => drop(bytes.drain(..bytes.len() - found)),
        }
        let dtype = reorder_bytes(header.dtype(), &mut [&mut bytes]);
        let shape = header.shape().to_vec();
        Ok((Self { dtype, shape }, bytes))
    }

    /// Writes a file that can be renamed to `path`, and is otherwise removed.
    pub fn write_beside(&self, path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
        let folder = Path::new(".").join(path.parent().unwrap_or(path));
        let file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        let options = WriteOptions::new_header_only().dtype(self.dtype.clone());
        let options = options
            .shape(&self.shape)
            .writer(BufWriter::new(file.as_file()));
        let mut writer = options.write_header_only()?;
        writer.write_all(bytes).and_then(|()| writer.flush())?;
        drop(writer);
        Ok(file)
    }

    /// What its elements are to a parameter that wants these. A vector or a struct may be a row.
    pub fn element(&self, wanted: Element) -> Result<Element> {
        let size = self.dtype.num_bytes().unwrap_or(0);
        let row = self.shape.last().map_or(1, |&len| len as usize);
        let mut numbers = Number::ALL.into_iter().map(|(number, _)| number);
        let Some(number) = numbers.find(|&number| dtype_of(number) == self.dtype) else {
            return match (wanted, &self.dtype) {
                (Element::Sized(_) | Element::Any, _) | (_, DType::Record(_)) => {
                    Ok(Element::Sized(size))
                }
                _ => bail!("its type {} is not one of C's numbers", self.dtype.descr()),
            };
        };
        let count = match wanted {
            Element::Numbers(same, lanes) if same == number => {
                ensure!(
                    row.is_multiple_of(lanes),
                    "its rows of {row} do not divide into {wanted}"
                );
                lanes
            }
            Element::Sized(bytes) if row.checked_mul(size) == Some(bytes) => row,
            _ => 1,
        };
        Ok(Element::Numbers(number, count))
    }
}
