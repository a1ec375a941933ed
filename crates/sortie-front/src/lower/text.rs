//! A `str` is an index into the kernel's texts, of which equal ones are one.

use sortie_ir::{Binary, Memory, MemoryId, Type, Value};
use sortie_tree::Literal;

use super::cell::{Kind, Shape, Slot, Storage};
use super::{CellId, Flow, Lowering, Place, Val};

/// The bytes of all the texts in a row, for a kernel that chooses among them as it runs.
#[derive(Clone, Copy)]
pub(super) struct TextTables {
    element: CellId,
    bytes: MemoryId,
    /// Where each text starts, and the last ends.
    edges: MemoryId,
}

impl Lowering {
    /// The index of a text.
    pub(super) fn text(&mut self, text: &str) -> Value {
        let texts = &mut self.messages.texts;
        let index = texts.iter().position(|known| known == text);
        let index = index.unwrap_or_else(|| {
            texts.push(text.into());
            texts.len() - 1
        });
        self.ir.constant(index as u32)
    }

    /// `as_bytes`, of the text behind a reference.
    pub(super) fn text_bytes(&mut self, text: &Val) -> Flow<Val> {
        let place = self
            .target(text.clone())
            .and_then(|at| self.deref_all(at))?;
        let Val::Text(index) = self.read(&place)? else {
            return self.lacks(&place, "a text");
        };
        if let Some(index) = self.known(index) {
            let bytes = self.messages.texts[index as usize].as_bytes().into();
            return self.literal(&Literal::Bytes(bytes), None);
        }
        let tables = self.text_tables.unwrap_or_else(|| self.add_text_tables());
        let index = self.ir.cast(Type::U64, index);
        let [start, end] = [0, 1].map(|next| {
            let edge = self.load(Slot::Memory(tables.edges, Type::U32, next), index);
            self.ir.cast(Type::U64, edge)
        });
        let len = self.ir.binary(Binary::Sub, end, start);
        Ok(Val::Ref(Place::new(tables.element, start, Some(len))))
    }

    /// They stay empty until every text is known.
    fn add_text_tables(&mut self) -> TextTables {
        let [bytes, edges] = [Type::U8, Type::U32].map(|ty| {
            let elements = Vec::new();
            self.ir.memory(Memory::Constant { ty, elements })
        });
        let element = self.add_cell(Storage::Table(1), Kind::Still, 0);
        self.cell_mut(element).shape = Shape::Scalar(Slot::Memory(bytes, Type::U8, 0));
        *self.text_tables.insert(TextTables {
            element,
            bytes,
            edges,
        })
    }

    pub(super) fn fill_text_tables(&mut self) {
        let Some(tables) = self.text_tables else {
            return;
        };
        let (mut bytes, mut edges) = (Vec::new(), vec![0]);
        for text in &self.messages.texts {
            bytes.extend(text.bytes().map(u128::from));
            edges.push(bytes.len() as u128);
        }
        // No table may be empty.
        bytes.push(0);
        for (table, all) in [(tables.bytes, bytes), (tables.edges, edges)] {
            if let Memory::Constant { elements, .. } = self.ir.memory_mut(table) {
                *elements = all;
            }
        }
    }
}
