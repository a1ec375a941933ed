//! The little that the lowering reads from a `type_name`.

use sortie_ir::Type;

/// The IR's type for a primitive.
pub(super) fn scalar(name: &str) -> Option<Type> {
    Some(match name {
        "bool" => Type::Bool,
        "u8" => Type::U8,
        "u16" => Type::U16,
        "u32" | "char" => Type::U32,
        "u64" | "usize" => Type::U64,
        "u128" => Type::U128,
        "i8" => Type::I8,
        "i16" => Type::I16,
        "i32" => Type::I32,
        "i64" | "isize" => Type::I64,
        "i128" => Type::I128,
        "f32" => Type::F32,
        "f64" => Type::F64,
        _ => return None,
    })
}

/// How many references lead a type, and what follows them.
pub(super) fn peel(mut name: &str) -> (u32, &str) {
    let mut depth = 0;
    while let Some(rest) = name.strip_prefix('&') {
        (depth, name) = (depth + 1, rest.strip_prefix("mut ").unwrap_or(rest));
    }
    (depth, name)
}

pub(super) fn is_mutable_reference(name: &str) -> bool {
    name.starts_with("&mut ")
}

/// The length of an array.
pub(super) fn array_len(name: &str) -> Option<u64> {
    name.strip_suffix(']')?.rsplit_once("; ")?.1.parse().ok()
}

/// The types in a tuple, or that of the elements of an array or a slice.
pub(super) fn parts(name: &str) -> Vec<&str> {
    let Some(inner) = name.strip_prefix(['(', '[']) else {
        return Vec::new();
    };
    let mut depth = 0;
    let parts = inner[..inner.len() - 1].split(|c| {
        depth += i32::from("([<".contains(c)) - i32::from(")]>".contains(c));
        depth == 0 && ",;".contains(c)
    });
    parts.map(str::trim).collect()
}

#[cfg(test)]
mod tests {
    use std::any::type_name;

    use sortie_ir::Type;

    #[test]
    fn rustc_still_names_types_as_we_read_them() {
        assert_eq!(super::scalar(type_name::<isize>()), Some(Type::I64));
        assert_eq!(super::peel(type_name::<&&mut &[u8]>()), (3, "[u8]"));
        assert_eq!(super::peel(type_name::<Option<&u8>>()).0, 0);
        assert!(super::is_mutable_reference(type_name::<&mut &u8>()));
        assert_eq!(super::array_len(type_name::<[[u8; 2]; 70]>()), Some(70));
        assert_eq!(super::array_len(type_name::<[[u8; 2]]>()), None);
        let parts = super::parts(type_name::<(&char, [(u8, char); 2])>());
        assert_eq!(parts, ["&char", "[(u8, char); 2]"]);
        assert_eq!(super::parts(parts[1])[0], "(u8, char)");
    }
}
