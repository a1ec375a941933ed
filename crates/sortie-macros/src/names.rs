//! What a name stands for, as far as its spelling tells.

use std::sync::LazyLock;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::ext::IdentExt;
use syn::{Expr, Ident, Member, Path, Type};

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

/// A second name for the shadow of a [contested](is_contested) method, which no user's trait has.
pub fn own_shadow(name: &Ident) -> Ident {
    format_ident!("{}__of_std", name, span = name.span())
}

/// The name that is the whole of a type.
pub fn plain(ty: &Type) -> Option<Ident> {
    match ty {
        Type::Group(group) => plain(&group.elem),
        Type::Path(ty) if ty.qself.is_none() => ty.path.get_ident().cloned(),
        _ => None,
    }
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

/// Whether the crate being compiled depends on one of this name.
pub fn is_crate(name: &Ident) -> bool {
    static CRATES: LazyLock<String> = LazyLock::new(|| {
        let arguments = std::env::args_os().zip(std::env::args_os().skip(1));
        let crates = arguments.filter(|(flag, _)| flag == "--extern");
        let names = crates.filter_map(|(_, it)| Some(it.to_str()?.split('=').next()?.to_owned()));
        names.fold("std core".into(), |list, name| list + " " + &name)
    });
    among(name, &CRATES)
}

/// Std's traits that have a mirror.
pub const MIRRORED: &str = "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr AddAssign SubAssign \
    MulAssign DivAssign RemAssign BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign Neg \
    Not Index IndexMut PartialEq PartialOrd Ord Clone Default From Into TryFrom TryInto AsRef \
    AsMut Iterator DoubleEndedIterator ExactSizeIterator IntoIterator FromIterator Extend Sum Product";

/// The methods that the mirrors of the iterator traits have.
pub const ITERATION: &str = "next nth size_hint next_back nth_back len into_iter from_iter";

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
    ("mem", "swap replace take drop forget discriminant"),
    ("cmp", "min max min_by max_by min_by_key max_by_key"),
    ("array", "from_fn"),
    (
        "iter",
        "zip chain once once_with empty repeat repeat_n repeat_with successors from_fn",
    ),
    ("convert", "identity"),
    (
        "hint",
        "black_box assert_unchecked unreachable_unchecked select_unpredictable cold_path spin_loop",
    ),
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
    let binary = "fold reduce try_fold min_by max_by inclusive_scan exclusive_scan scan_subgroups";
    match () {
        _ if position + 1 != count => None,
        _ if among(method, unary) => Some(1),
        _ if among(method, binary) => Some(2),
        _ => None,
    }
}

const OF_FLOATS: &str = "abs signum min max clamp sqrt cbrt hypot recip mul_add powi powf exp exp2 \
    ln log log2 log10 sin cos tan sin_cos asin acos atan atan2 sinh cosh tanh floor ceil round \
    trunc fract copysign rem_euclid is_nan is_finite is_infinite to_bits to_degrees to_radians";
const OF_INTEGERS: &str = "pow isqrt abs_diff rem_euclid count_ones leading_zeros trailing_zeros \
    rotate_left rotate_right swap_bytes reverse_bits wrapping_add wrapping_sub wrapping_mul \
    wrapping_neg checked_add checked_sub checked_mul checked_div saturating_add saturating_sub \
    saturating_mul overflowing_add overflowing_sub overflowing_mul";

/// Whether numbers have a method of this name that users' traits often have too.
pub fn is_contested(method: &Ident) -> bool {
    among(method, OF_FLOATS) || among(method, OF_INTEGERS)
}

/// Whether a type is surely a number that has this contested method.
pub fn has_contested(ty: &Ident, method: &Ident) -> bool {
    match ty.to_string().chars().next().filter(|_| is_primitive(ty)) {
        Some('f') => among(method, OF_FLOATS) && ty != "f16",
        Some('i') => among(method, OF_INTEGERS) || among(method, "abs signum"),
        Some('u') => among(method, OF_INTEGERS),
        _ => false,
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
