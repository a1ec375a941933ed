//! What a name stands for, as far as its spelling tells.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::ext::IdentExt;
use syn::{Expr, Ident, Member, Path};

use crate::source::bare;

/// How a name is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    /// A local, a function or a module.
    Lower,
    /// A type or a variant.
    Camel,
    /// A constant or a static.
    Capitals,
}

pub fn case(name: &Ident) -> Case {
    let name = name.unraw().to_string();
    if !name.trim_start_matches('_').starts_with(char::is_uppercase) {
        Case::Lower
    } else if name.contains(char::is_lowercase) {
        Case::Camel
    } else {
        Case::Capitals
    }
}

/// The name of a method's shadow. Rustc shows it when there is none, so it says what is missing.
pub fn shadow(name: &Ident) -> Ident {
    format_ident!("{}__marked_device", name, span = name.span())
}

pub fn last(path: &Path) -> &Ident {
    &path.segments.last().expect("a path has a segment").ident
}

/// The segment before the last.
pub fn qualifier(path: &Path) -> Option<&Ident> {
    let segment = path.segments.iter().nth_back(1)?;
    Some(&segment.ident)
}

/// A field as the tree names it.
pub fn member(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

/// Whether a name is in a list that spaces separate.
pub fn among(name: &Ident, list: &str) -> bool {
    let name = name.to_string();
    list.split_whitespace().any(|word| word == name)
}

/// Whether any name in some syntax passes a test.
pub fn mentions(syntax: &impl ToTokens, test: &impl Fn(&Ident) -> bool) -> bool {
    let tokens: TokenStream = syntax.to_token_stream();
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(name) => test(&name),
        TokenTree::Group(group) => mentions(&group.stream(), test),
        _ => false,
    })
}

pub fn is_primitive(name: &Ident) -> bool {
    let types =
        "u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 f16 bf16 bool char str";
    among(name, types)
}

/// Std's traits that have a mirror.
pub const MIRRORED: &str = "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr AddAssign SubAssign \
    MulAssign DivAssign RemAssign BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign Neg \
    Not Index IndexMut PartialEq PartialOrd Ord Clone Default From Into TryFrom TryInto AsRef \
    AsMut Iterator DoubleEndedIterator ExactSizeIterator IntoIterator Sum Product";

/// Std's traits whose impls a device never calls.
pub const HOST_ONLY: &str = "Copy Eq Send Sync Unpin FusedIterator Debug Display LowerHex \
    UpperHex Binary Octal LowerExp UpperExp Hash Error FromStr";

/// Whether a path's first `len` segments name one of std's traits in a list.
pub fn is_std(path: &Path, len: usize, list: &str) -> bool {
    let modules = "ops cmp iter convert clone default marker fmt hash error str";
    let name = |back| &path.segments[len - back].ident;
    len > 0 && among(name(1), list) && (len == 1 || among(name(2), modules))
}

/// Std's free functions that have shadows, by module. A bare name is taken for the first.
const FREE: [(&str, &str); 8] = [
    ("mem", "swap replace take drop"),
    ("cmp", "min max min_by max_by min_by_key max_by_key"),
    ("array", "from_fn"),
    (
        "iter",
        "zip once empty repeat repeat_n repeat_with successors from_fn",
    ),
    ("convert", "identity"),
    ("hint", "black_box assert_unchecked spin_loop"),
    ("char", "from_u32 from_digit"),
    ("array", "repeat"),
];

/// The module of the function of std's that a path may name.
pub fn std_module(path: &Path) -> Option<&'static str> {
    let modules = FREE.iter().filter(|(_, names)| among(last(path), names));
    let mut modules = modules.map(|&(module, _)| module);
    let written = qualifier(path);
    let exact = modules.clone().find(|m| written.is_some_and(|w| w == m));
    exact.or_else(|| modules.next())
}

/// If this argument of one of std's methods is a function, how many parameters that has.
pub fn function_argument(method: &Ident, position: usize, count: usize) -> Option<usize> {
    let unary = "map and_then map_err map_or map_or_else filter_map flat_map find_map map_while \
        filter any all for_each position is_some_and take_while skip_while min_by_key max_by_key";
    match () {
        _ if position + 1 != count => None,
        _ if among(method, unary) => Some(1),
        _ if among(method, "fold reduce try_fold min_by max_by") => Some(2),
        _ => None,
    }
}

/// The closure of a call that is `host(|| ..)`.
pub fn host_closure(call: &syn::ExprCall) -> Option<&syn::ExprClosure> {
    match (bare(&call.func), call.args.first().map(bare)) {
        (Expr::Path(callee), Some(Expr::Closure(closure)))
            if last(&callee.path) == "host" && call.args.len() == 1 =>
        {
            closure.inputs.is_empty().then_some(closure)
        }
        _ => None,
    }
}
