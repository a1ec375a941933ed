//! Reads kernels' signatures from the debug information of a cubin.

use gimli::{
    AttributeValue, DebuggingInformationEntry, DwAt, DwTag, EndianSlice, LittleEndian, UnitOffset,
    UnitRef,
};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSymbol};

use crate::foreign::{Element, Number, Parameter, Passing, Signature};

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Entry<'a> = DebuggingInformationEntry<Reader<'a>>;

/// The bit of a symbol's `st_other` that marks a kernel.
const KERNEL: u8 = 0x10;

/// The kernels in the order of their declaration, or `None` if one of them cannot be read.
pub(super) fn signatures(cubin: &[u8]) -> Option<Vec<Signature>> {
    let file = ElfFile64::<object::Endianness>::parse(cubin).ok()?;
    let kernels = file
        .symbols()
        .filter(|symbol| symbol.elf_symbol().st_other.0 & KERNEL != 0);
    let symbols = Vec::from_iter(kernels.filter_map(|symbol| symbol.name().ok()));
    let dwarf = gimli::Dwarf::load(|id| {
        let data = file
            .section_by_name(id.name())
            .map(|section| section.data());
        data.unwrap_or(Ok(&[]))
            .map(|data| Reader::new(data, LittleEndian))
    });
    let (dwarf, mut found) = (dwarf.ok()?, Vec::new());
    let mut headers = dwarf.units();
    while let Some(header) = headers.next().ok()? {
        let unit = dwarf.unit(header).ok()?;
        let types = Types(unit.unit_ref(&dwarf));
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs().ok()? {
            let names = [
                gimli::DW_AT_linkage_name,
                gimli::DW_AT_MIPS_linkage_name,
                gimli::DW_AT_name,
            ];
            if entry.tag() == gimli::DW_TAG_subprogram
                && let Some(symbol) = names.into_iter().find_map(|at| types.text(entry, at))
                && symbols.contains(&&*symbol)
            {
                let line = entry.attr_value(gimli::DW_AT_decl_line);
                let line = line.and_then(|line| line.udata_value());
                found.push((line, types.signature(entry, symbol)?));
            }
        }
    }
    found.sort_by_key(|(line, _)| *line);
    let complete = found.len() == symbols.len();
    complete.then(|| found.into_iter().map(|(_, signature)| signature).collect())
}

struct Types<'a, 'data>(UnitRef<'a, Reader<'data>>);

impl<'data> Types<'_, 'data> {
    fn text(&self, entry: &Entry<'data>, at: DwAt) -> Option<String> {
        let text = self.0.attr_string(entry.attr_value(at)?).ok()?;
        Some(text.to_string_lossy().into())
    }

    /// The entry's type. That of `void` is missing.
    fn ty(&self, entry: &Entry<'data>) -> Option<Entry<'data>> {
        let offset: UnitOffset = match entry.attr_value(gimli::DW_AT_type)? {
            AttributeValue::UnitRef(offset) => offset,
            AttributeValue::DebugInfoRef(offset) => offset.to_unit_offset(&self.0.header)?,
            _ => return None,
        };
        self.0.entry(offset).ok()
    }

    fn children(&self, entry: &Entry<'data>, tag: DwTag) -> Option<Vec<Entry<'data>>> {
        let mut tree = self.0.entries_tree(Some(entry.offset())).ok()?;
        let (mut children, mut found) = (tree.root().ok()?.children(), Vec::new());
        while let Some(child) = children.next().ok()? {
            found.extend((child.entry().tag() == tag).then(|| child.entry().clone()));
        }
        Some(found)
    }

    fn signature(&self, function: &Entry<'data>, symbol: String) -> Option<Signature> {
        let parameters = self.children(function, gimli::DW_TAG_formal_parameter)?;
        let parameter = |(index, entry)| {
            let name = self
                .text(entry, gimli::DW_AT_name)
                .filter(|name| !name.is_empty());
            let (ty, _) = self.bare(self.ty(entry));
            let (passing, element) = match ty {
                Some(pointer) if is_pointer(&pointer) => {
                    let (target, constant) = self.bare(self.ty(&pointer));
                    let writable = !constant;
                    (Passing::Pointer { writable }, self.element(target))
                }
                value => (Passing::Value, self.element(value)),
            };
            Parameter {
                name: name.unwrap_or_else(|| format!("_{index}")),
                declared: self.spell(self.ty(entry)),
                passing,
                element,
            }
        };
        Some(Signature {
            name: self.text(function, gimli::DW_AT_name)?,
            symbol,
            parameters: parameters.iter().enumerate().map(parameter).collect(),
        })
    }

    /// A type without its typedefs and qualifiers, and whether one of them was `const`.
    fn bare(&self, mut ty: Option<Entry<'data>>) -> (Option<Entry<'data>>, bool) {
        let mut constant = false;
        while let Some(entry) = &ty {
            match entry.tag() {
                gimli::DW_TAG_const_type => constant = true,
                gimli::DW_TAG_typedef
                | gimli::DW_TAG_volatile_type
                | gimli::DW_TAG_restrict_type => {}
                _ => break,
            }
            ty = self.ty(entry);
        }
        (ty, constant)
    }

    fn spell(&self, ty: Option<Entry<'data>>) -> String {
        let Some(entry) = ty else {
            return "void".into();
        };
        let inner = || self.spell(self.ty(&entry));
        match entry.tag() {
            _ if is_pointer(&entry) => inner() + "*",
            gimli::DW_TAG_const_type => match inner() {
                pointer if pointer.ends_with('*') => pointer + " const",
                other => format!("const {other}"),
            },
            gimli::DW_TAG_array_type => inner() + "[]",
            _ => self.text(&entry, gimli::DW_AT_name).unwrap_or_else(inner),
        }
    }

    fn element(&self, ty: Option<Entry<'data>>) -> Element {
        let Some(entry) = ty else { return Element::Any };
        if is_pointer(&entry) {
            return Element::Numbers(Number::U64, 1);
        }
        let bytes = entry.attr_value(gimli::DW_AT_byte_size);
        let Some(bytes @ 1..) = bytes.and_then(|bytes| bytes.udata_value()) else {
            return Element::Any;
        };
        let (bytes, name) = (bytes as usize, self.text(&entry, gimli::DW_AT_name));
        let kind = match (entry.attr_value(gimli::DW_AT_encoding), name.as_deref()) {
            _ if entry.tag() == gimli::DW_TAG_enumeration_type => return Element::Integer(bytes),
            (_, Some("char")) => return Element::Integer(bytes),
            (_, Some("__half")) => 'f',
            (Some(AttributeValue::Encoding(encoding)), _) => match encoding {
                gimli::DW_ATE_boolean => 'b',
                gimli::DW_ATE_float => 'f',
                gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => 'i',
                _ => 'u',
            },
            (_, name) => {
                let vector = name.and_then(|name| self.vector(&entry, name));
                return vector.unwrap_or(Element::Sized(bytes));
            }
        };
        Number::from_code(kind, bytes).map_or(Element::Sized(bytes), |n| Element::Numbers(n, 1))
    }

    /// One of CUDA's vectors, which are structs with names such as `float4`.
    fn vector(&self, entry: &Entry<'data>, name: &str) -> Option<Element> {
        let stem = name
            .strip_suffix(['1', '2', '3', '4'])?
            .replace("longlong", "long");
        let (number, _) = Number::ALL.into_iter().find(|(_, name)| *name == stem)?;
        let members = self.children(entry, gimli::DW_TAG_member)?;
        Some(Element::Numbers(number, members.len()))
    }
}

fn is_pointer(ty: &Entry) -> bool {
    [gimli::DW_TAG_pointer_type, gimli::DW_TAG_reference_type].contains(&ty.tag())
}
