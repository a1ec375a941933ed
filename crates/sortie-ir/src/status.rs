//! A queue's status buffer, through which kernels report faults and print.
//!
//! It is an array of 64-bit words, all zero when clean:
//!
//! | Words | Meaning |
//! | --- | --- |
//! | [`FAILED`] | Not zero once any launch has faulted |
//! | [`CURSOR`] | How many words of the log have been asked for, which may be more than it has |
//! | from [`LOG`] | The log of prints |
//! | from [`RECORDS`] | A record for each pending launch, wherever the host puts it |
//!
//! A fault and a print are both a *message*: a word that gives the site and the operands' shape,
//! then a word for each operand, or two if it has 128 bits.
//!
//! Each word of a record is the complement of `item << 16 | payload`, and is only ever raised by
//! an atomic maximum, so the lowest item wins every word without a lock. The first word is a
//! claim: only a lane that lowers its item goes on to write its message, 16 bits to a word.
//!
//! A device without 64-bit atomics has no room for the item in each word. There the first word is
//! a mark, and the second holds a claim and a count of tickets. A lane that raises the claim draws a
//! ticket, and goes on if the claim is still its own: so the lowest item has the highest ticket of
//! those that go on. It writes its item and its message, each half word as `ticket << 8 | byte`.

use crate::Site;

/// The word that is not zero once any launch has faulted.
pub const FAILED: usize = 0;
/// The word that counts the words that prints have asked for.
pub const CURSOR: usize = 1;
/// The first word of the log.
pub const LOG: usize = 2;
/// The first word after the log. Records go here or later.
pub const RECORDS: usize = 1 << 13;

/// The bits of a record's word that are not the item's.
pub(crate) const PAYLOAD_BITS: u32 = 16;
/// The words of a record that one word of a message takes.
pub(crate) const PIECES: u32 = 64 / PAYLOAD_BITS;
/// The payload of the first word of a faulted launch's record.
pub(crate) const CLAIM: u64 = 1;
/// The first word of a skipped launch's record.
pub(crate) const SKIPPED: u64 = u64::MAX;
/// The first word of a record that was written with tickets.
pub(crate) const TICKETED: u64 = 2;
/// The most operands of a message.
pub(crate) const MAX_OPERANDS: usize = 31;

/// The first word of a message, which is never zero. `wide` says which operands have 128 bits: it
/// is kept a bit for each, below a set bit that marks their number.
pub(crate) fn message_head(site: Site, wide: impl DoubleEndedIterator<Item = bool>) -> u64 {
    let shape = wide.rfold(1, |shape, wide| shape << 1 | u64::from(wide));
    shape << 32 | u64::from(site.0)
}

/// The next message, if `words` hold a whole one.
fn read_message(words: &mut impl Iterator<Item = u64>) -> Option<(Site, Vec<u128>)> {
    let head = words.next()?;
    let shape = head >> 32;
    let operands = (0..shape.checked_ilog2()?).map(|operand| {
        let low = words.next()?;
        let wide = shape >> operand & 1 == 1;
        let high = if wide { words.next()? } else { 0 };
        Some(u128::from(high) << 64 | u128::from(low))
    });
    Some((Site(head as u32), operands.collect::<Option<_>>()?))
}

/// The words that the payloads of a record's words make up.
fn joined(pieces: &[u64], payload: fn(u64) -> u64) -> impl Iterator<Item = u64> {
    let join = move |word, &piece: &u64| word << PAYLOAD_BITS | payload(piece);
    (pieces.chunks_exact(PIECES as usize)).map(move |pieces| pieces.iter().rfold(0, join))
}

/// What a failed launch left in its record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    /// It did nothing, because a launch that it depends on had failed.
    Skipped,
    /// This item was the lowest to fault.
    Fault {
        /// The item's index.
        item: u64,
        /// Where it faulted.
        site: Site,
        /// The bits of the site's operands, extended with zeros.
        operands: Vec<u128>,
    },
}

impl Record {
    /// Reads the record that starts at `words[0]`, of a launch that has ended. There is none if
    /// the launch went well.
    pub fn read(words: &[u64]) -> Option<Self> {
        match *words.split_first()?.0 {
            0 => None,
            SKIPPED => Some(Self::Skipped),
            TICKETED => {
                let mut words = joined(&words[2..], |piece| piece & 0xff | piece >> 24 & 0xff00);
                Self::fault(words.next()?, words)
            }
            claim => {
                let message = joined(&words[1..], |piece| !piece & 0xffff);
                Self::fault(!claim >> PAYLOAD_BITS, message)
            }
        }
    }

    fn fault(item: u64, mut message: impl Iterator<Item = u64>) -> Option<Self> {
        let (site, operands) = read_message(&mut message)?;
        Some(Self::Fault {
            item,
            site,
            operands,
        })
    }
}

/// What kernels have printed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Log {
    /// Each print's site and the bits of its operands, in the order that they were made.
    pub prints: Vec<(Site, Vec<u128>)>,
    /// Whether later prints were dropped for lack of room.
    pub truncated: bool,
}

impl Log {
    /// Reads the log from the first [`RECORDS`] words of a status buffer.
    pub fn read(status: &[u64]) -> Self {
        let mut words = status[LOG..RECORDS].iter().copied();
        Self {
            prints: std::iter::from_fn(|| read_message(&mut words)).collect(),
            truncated: status[CURSOR] > (RECORDS - LOG) as u64,
        }
    }
}
