//! Looks keys up among the rows of another frame.

use super::Run;
use super::frame::{MOST_SLOTS, Slots};
use super::ordinal::{Sameness, pack};
use super::term::Term;
use crate::Result;
use crate::kernel::{self, Accumulator, Node, Op, Rows, Substitution};
use crate::value::{Class, Collation};

/// Up to this many slots, a key is its own slot however few rows there are.
const FEW_SLOTS: usize = 1 << 20;

/// Two terms that must be equal: one of the rows that are searched, where it is never NULL, and one
/// of the rows that search.
pub(super) struct Equality {
    pub held: Term,
    pub sought: Term,
    pub collation: Collation,
}

/// What each searching row has found.
pub(super) struct Matches {
    pub found: Node,
    /// The row that was found, if no key has several. Otherwise it stands for all with that key.
    pub row: Node,
    /// If some key has several rows: for each held row, the one that stands for it.
    pub shared: Option<Node>,
}

/// The rows that share each key.
pub(super) struct Lists {
    /// For each searching row: how many it has found, and where they start.
    pub count: Node,
    pub start: Node,
    /// The held row at each position.
    pub row: Node,
}

/// What is added to the row's number to give a term, if that is all there is to it.
fn counts_from(term: &Term) -> Option<Node> {
    let integer = &term.integer;
    match (&integer.op, &integer.args[..]) {
        _ if term.class() != Some(Class::Integer) => None,
        (Op::Row, _) => Some(Node::fixed(0)),
        (Op::Add, [row, first]) if row.is_row() && !first.varies => Some(first.clone()),
        _ => None,
    }
}

impl Run<'_> {
    /// Searches `len` rows, on behalf of about `searches` rows.
    pub(super) fn search(
        &mut self,
        len: usize,
        equalities: &[Equality],
        searches: usize,
    ) -> Result<Matches> {
        self.session.check_interrupt()?;
        let known = Node::all(&Vec::from_iter(
            equalities.iter().map(|one| one.sought.known.clone()),
        ));
        if len == 0 {
            return Ok(Matches {
                found: Node::flag(false),
                row: Node::fixed(0),
                shared: None,
            });
        }
        if let [Equality { held, sought, .. }] = equalities
            && sought.class() == Some(Class::Integer)
            && let Some(first) = counts_from(held)
        {
            let row = sought.integer.minus(&first);
            let inside = row.range.0 >= 0 && row.range.1 < len as i64;
            let found = if inside {
                known
            } else {
                known.and(&row.test(Op::Below, &Node::count(len)))
            };
            return Ok(Matches {
                found,
                row,
                shared: None,
            });
        }
        let (mut held, mut sought) = (Vec::new(), Vec::new());
        for equality in equalities {
            let mut pair = [equality.held.clone(), equality.sought.clone()];
            let mut both = self.joint_ordinals(&mut pair, Sameness::Equal(equality.collation))?;
            sought.extend(both.remove(1));
            held.extend(both.remove(0));
        }
        let (held, sought) = (pack(&held), pack(&sought));
        let most = (4 * len.max(searches))
            .max(FEW_SLOTS.min(64 * len))
            .min(MOST_SLOTS as usize);
        let (slots, held_slot, slot) = match (&held[..], &sought[..]) {
            ([], _) => (1, Node::fixed(0), Node::fixed(0)),
            ([held], [sought]) if held.last < most as u64 => (
                held.last as usize + 1,
                held.node.clone(),
                sought.node.clone(),
            ),
            _ => {
                let hashed = self.hashed(len, &held)?;
                let row = hashed.find(&sought);
                let found = known.and(&row.less(&Node::fixed(0)).not());
                return Ok(Matches {
                    found,
                    row,
                    shared: (hashed.len < len).then_some(hashed.group),
                });
            }
        };
        let (owners, is_shared) = kernel::claim(&self.device, len, &held_slot, slots)?;
        let owner = |slot: &Node| Node::read_index(&owners, slot, len + 1);
        let found = owner(&slot);
        Ok(Matches {
            row: found.offset(-1),
            found: known.and(&found.is_zero().not()),
            shared: is_shared.then(|| owner(&held_slot).offset(-1).within((0, len as i64 - 1))),
        })
    }

    /// Lists the rows of each key, among `len` that were searched.
    pub(super) fn lists(&mut self, len: usize, matches: &Matches) -> Result<Lists> {
        let Some(stand_in) = &matches.shared else {
            return Ok(Lists {
                count: matches.found.to_number(),
                start: matches.row.clone(),
                row: Node::row(),
            });
        };
        let slots = Slots {
            slot: stand_in.clone(),
            len,
            is_sorted: false,
        };
        let count = self
            .accumulate(&Rows::all(len), &slots, &[Accumulator::Add(Node::fixed(1))])?
            .remove(0);
        let ends = kernel::running_sums(&self.device, len, &count)?.into();
        let order = kernel::argsort(&self.device, len, std::slice::from_ref(stand_in))?;
        let count = Substitution::new(&matches.row).apply(&count);
        Ok(Lists {
            start: Node::read_index(&ends, &matches.row, len + 1).minus(&count),
            count: matches.found.mask(&count),
            row: Node::read_index(&order, &Node::row(), len),
        })
    }

    /// Whether a term is among the values of another in some rows.
    pub(super) fn member(
        &mut self,
        term: &Term,
        rows: Rows,
        members: Term,
        collation: Collation,
    ) -> Result<Term> {
        let (known, row) = self.select(&rows.with(members.known.clone()))?;
        let has_null = self.any(&rows.with(members.known.not()))?;
        let equality = Equality {
            held: members.at(&row),
            sought: term.clone(),
            collation,
        };
        let found = self.search(known.len, &[equality], self.longest)?.found;
        let decided = match (has_null, known.len) {
            (true, _) => found.clone(),
            (false, 0) => Node::flag(true),
            (false, _) => term.known.clone(),
        };
        Ok(Term::truth(&decided, &found))
    }
}
