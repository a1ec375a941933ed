//! `#[device]` on a struct or an enum: its names, its constants and its layout.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Data, DeriveInput, Fields, Generics, Ident, ItemType, Member, Type, parse_quote};

use super::{Context, Mode, Unsupported, derive, function, hiding, unmarked};
use crate::names::{self, Case};
use crate::source::{self, hidden};

/// A struct, an enum or a tuple.
pub struct Compound {
    pub ty: Type,
    pub generics: Generics,
    pub is_enum: bool,
    /// A struct or a tuple has one.
    pub variants: Vec<Variant>,
    pub is_packed: bool,
}

pub struct Variant {
    /// `Self` or `Self::Name`, and for a tuple nothing.
    path: TokenStream,
    name: String,
    pub fields: Vec<(Member, Type)>,
    /// An expression of type `i128`.
    discriminant: TokenStream,
    /// Whether its discriminant is written out.
    pub is_explicit: bool,
    pub is_default: bool,
}

impl Variant {
    fn new(path: TokenStream, name: &Ident, fields: &Fields) -> Self {
        let types = fields.iter().map(|field| field.ty.clone());
        Self {
            path,
            name: name.unraw().to_string(),
            fields: fields.members().zip(types).collect(),
            discriminant: quote!(0),
            is_explicit: false,
            is_default: false,
        }
    }

    /// A pattern or an expression, with these in its fields.
    pub fn with(&self, values: impl IntoIterator<Item = impl ToTokens>) -> TokenStream {
        let (path, values) = (&self.path, values.into_iter());
        let members = self.fields.iter().map(|(member, _)| member);
        match path.is_empty() {
            true => quote!((#(#values,)*)),
            false => quote!(#path { #(#members: #values),* }),
        }
    }

    /// A name for each field.
    pub fn names(&self, prefix: &str) -> Vec<Ident> {
        let name = |position| hidden(&format!("{prefix}{position}"));
        (0..self.fields.len()).map(name).collect()
    }

    fn field_names(&self) -> TokenStream {
        let names = self.fields.iter().map(|(member, _)| names::member(member));
        quote!(&[#(#names),*])
    }
}

pub fn expand(item: DeriveInput, mode: Mode) -> TokenStream {
    let native = (mode == Mode::User).then_some(&item);
    let mut errors = Unsupported::default();
    errors.visit_data(&item.data);
    let mut errors = errors.0;
    let (name, (generics, arguments, clause)) = (&item.ident, item.generics.split_for_impl());
    let (mut variants, mut inner_attrs) = (Vec::new(), Vec::new());
    match &item.data {
        Data::Struct(data) => {
            variants.push(Variant::new(quote!(Self), name, &data.fields));
            inner_attrs.extend(data.fields.iter().map(|field| &field.attrs));
        }
        Data::Enum(data) => {
            let integers = "u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128".split(' ');
            let mut repr = integers.filter(|ty| source::lists(&item.attrs, "repr", ty));
            let repr = format_ident!("{}", repr.next().unwrap_or("isize"));
            let (mut base, mut step) = (quote!(0), 0_i128);
            for variant in &data.variants {
                if let Some((_, value)) = &variant.discriminant {
                    base = quote!(::core::convert::identity::<#repr>(#value) as i128);
                    step = 0;
                }
                let name = &variant.ident;
                variants.push(Variant {
                    discriminant: quote!(#base + #step),
                    is_explicit: variant.discriminant.is_some(),
                    is_default: source::named(&variant.attrs, "default").next().is_some(),
                    ..Variant::new(quote!(Self::#name), name, &variant.fields)
                });
                step += 1;
                inner_attrs.push(&variant.attrs);
                inner_attrs.extend(variant.fields.iter().map(|field| &field.attrs));
            }
        }
        Data::Union(_) => unreachable!("only structs and enums are sent here"),
    }
    for cfg in inner_attrs.iter().flat_map(|a| source::named(a, "cfg")) {
        let why = "`#[device]` cannot follow `#[cfg]` here: put it on the whole type";
        errors.extend(source::error(cfg.span(), why));
    }
    let compound = Compound {
        ty: parse_quote!(#name #arguments),
        generics: item.generics.clone(),
        is_enum: matches!(item.data, Data::Enum(_)),
        variants,
        is_packed: source::lists(&item.attrs, "repr", "packed"),
    };
    let derives = |name| source::lists(&item.attrs, "derive", name);
    let adt = compound.adt(name, mode != Mode::User || derives("Clone"));
    let impls = compound.impls(quote!(Some(<Self as __s::Named>::ADT)));
    let (mirrors, ty) = (derive::mirrors(&compound, &derives), &compound.ty);
    let forbidden = native.map(|_| {
        let mut derived = vec!["Clone", "Default", "PartialEq", "PartialOrd", "Ord"];
        derived.retain(|name| derives(name));
        let hiding = hiding::check_derived(&item.generics, ty, &derived, name.span());
        let (mark, getters) = (hiding::mark_type(), getters(&item, ty));
        let unmarked = unmarked::shadows(name);
        quote! {
            #hiding #unmarked
            impl #generics #ty #clause { #mark #getters }
            impl #generics __s::DeviceTypesCannotImplementDrop for #ty #clause {}
            impl #generics __s::DeviceTypesCannotImplementDeref for #ty #clause {}
        }
    });
    let impls = hide(quote! {
        impl #generics __s::Named for #ty #clause {
            const ADT: &'static __s::Adt = &#adt;
        }
        #impls #mirrors #forbidden
    });
    quote!(#native #errors #impls)
}

/// A unit variant in capitals looks like a constant, which generic code gets by a call.
fn getters(item: &DeriveInput, ty: &Type) -> TokenStream {
    let Data::Enum(data) = &item.data else {
        return quote!();
    };
    let context = Context::inside(Mode::Std, &item.generics, Some(ty));
    let variants = data.variants.iter().filter(|variant| {
        variant.fields.is_empty() && names::case(&variant.ident) == Case::Capitals
    });
    let getters = variants.filter(|_| context.is_generic(ty)).map(|variant| {
        let name = &variant.ident;
        let real = function::getter(name, &parse_quote!(Self));
        let body = function::body(&context, &[], &real, &parse_quote!({ Self::#name {} }));
        let signature = function::signature(&real);
        quote!(#[doc(hidden)] pub #signature #body)
    });
    getters.collect()
}

/// `type Name<A, B> = (A, B);` stands for tuples of that length.
pub fn tuple(item: &ItemType) -> TokenStream {
    let Type::Tuple(tuple) = &*item.ty else {
        return source::error(item.ty.span(), "expected a tuple");
    };
    let types = tuple.elems.iter();
    let fields = Fields::Unnamed(parse_quote!((#(#types),*)));
    let compound = Compound {
        ty: (*item.ty).clone(),
        generics: item.generics.clone(),
        is_enum: false,
        variants: vec![Variant::new(quote!(), &item.ident, &fields)],
        is_packed: false,
    };
    hide(compound.impls(quote!(None)))
}

fn hide(impls: TokenStream) -> TokenStream {
    let allow = source::allow_lints();
    quote! {
        #allow
        const _: () = {
            use ::core::option::Option::{None, Some};
            use ::sortie::__private as __s;
            #impls
        };
    }
}

impl Compound {
    /// The start of an impl, which holds where each field meets `bound`, and `more` do. With
    /// `for<..>`, a bound that fails leaves the impl unusable, and is no error.
    pub fn header(&self, name: TokenStream, bound: TokenStream, more: TokenStream) -> TokenStream {
        self.header_for(name, bound, more, |_| true)
    }

    fn header_for(
        &self,
        name: TokenStream,
        bound: TokenStream,
        more: TokenStream,
        is_bounded: impl Fn(&&Type) -> bool,
    ) -> TokenStream {
        let (ty, (generics, _, clause)) = (&self.ty, self.generics.split_for_impl());
        let own = clause.into_iter().flat_map(|clause| &clause.predicates);
        let fields = self.variants.iter().flat_map(|variant| &variant.fields);
        let mut types = Vec::from_iter(fields.map(|(_, ty)| ty).filter(is_bounded));
        types.dedup_by_key(|ty| ty.to_token_stream().to_string());
        quote!(impl #generics #name for #ty where #(#own,)* #(for<'__any> #types: #bound,)* #more)
    }

    /// Whether a field only refers to more of this type. A bound on it would lead back to itself.
    fn is_link(&self, field: &Type) -> bool {
        let is_own = |word: &Ident| word == "Self" || names::mentions(&self.ty, &|own| own == word);
        let is_name = |word: &Ident| match &self.ty {
            Type::Path(ty) => word == "Self" || word == names::last(&ty.path),
            _ => false,
        };
        let is_other = |word: &Ident| !is_own(word) && !names::among(word, "Option static");
        names::mentions(field, &is_name) && !names::mentions(field, &is_other)
    }

    fn adt(&self, name: &Ident, derives_clone: bool) -> TokenStream {
        let variants = self
            .variants
            .iter()
            .filter(|_| self.is_enum)
            .map(|variant| {
                let (name, discriminant) = (&variant.name, &variant.discriminant);
                let fields = variant.field_names();
                quote!(__s::Variant { name: #name, fields: #fields, discriminant: #discriminant })
            });
        let fields = match self.is_enum {
            true => quote!(&[]),
            false => self.variants[0].field_names(),
        };
        let name = name.unraw().to_string();
        let types = self.variants.iter().flat_map(|variant| &variant.fields);
        let types = types.map(|(_, ty)| ty);
        quote!(__s::Adt {
            name: #name,
            fields: #fields,
            variants: &[#(#variants),*],
            types: ::core::any::type_name::<(#(&#types,)*)>,
            derives_clone: #derives_clone,
        })
    }

    /// A `match` on `self`, given an arm's body from its variant's index and its fields.
    fn each_variant(&self, arm: impl Fn(usize, &[TokenStream]) -> TokenStream) -> TokenStream {
        let arms = self.variants.iter().enumerate().map(|(index, variant)| {
            let names = variant.names("field");
            // A field of a packed struct cannot be borrowed.
            let (mode, borrow) = match self.is_packed {
                true => (quote!(), quote!(&)),
                false => (quote!(ref), quote!()),
            };
            let pattern = variant.with(names.iter().map(|name| quote!(#mode #name)));
            let fields = Vec::from_iter(names.iter().map(|name| quote!(#borrow #name)));
            let body = arm(index, &fields);
            quote!(#pattern => { #body })
        });
        quote!(match *self { #(#arms)* _ => ::core::unreachable!() })
    }

    fn impls(&self, adt: TokenStream) -> TokenStream {
        let name = quote!(__s::AsConstant);
        let header = self.header_for(name.clone(), name, quote!(), |ty| !self.is_link(ty));
        let body = self.each_variant(|index, fields| {
            let fields = quote!(::std::vec![#(__s::AsConstant::as_constant(#fields)),*]);
            match self.is_enum {
                true => quote!(__s::Constant::Enum(<Self as __s::Named>::ADT, #index, #fields)),
                false => quote!(__s::Constant::Struct(#adt, #fields)),
            }
        });
        let stored = self.generics.lifetimes().next().is_none() && !self.variants.is_empty();
        let data = stored.then(|| self.data(adt));
        quote!(#header { fn as_constant(&self) -> __s::Constant { #body } } #data)
    }

    fn data(&self, adt: TokenStream) -> TokenStream {
        let (bytes, form) = (hidden("bytes"), quote!(<Self as __s::Compound>::FORM));
        let offset = |variant, field| quote!(const { #form.offset(#variant, #field) });
        let parts = self.variants.iter().map(|variant| {
            let parts = variant
                .fields
                .iter()
                .map(|(member, ty)| match self.is_enum {
                    true => quote!(__s::Part::of::<#ty>(0)),
                    false => quote!(__s::Part::of::<#ty>(::core::mem::offset_of!(Self, #member))),
                });
            quote!(&[#(#parts),*])
        });
        let encode = self.each_variant(|index, fields| {
            let offsets = (0..fields.len()).map(|field| offset(index, field));
            quote! {
                #form.set_variant(#bytes, #index);
                #(__s::Data::encode(#fields, &mut #bytes[#offsets..]);)*
            }
        });
        let decode = self
            .variants
            .iter()
            .enumerate()
            .rev()
            .map(|(index, variant)| {
                let offsets = (0..variant.fields.len()).map(|field| offset(index, field));
                let value =
                    variant.with(offsets.map(|at| quote!(__s::Data::decode(&#bytes[#at..]))));
                match index {
                    0 => quote!(_ => #value),
                    _ => quote!(#index => #value),
                }
            });
        let plain = quote! {
            for<'__any> Self: __s::AsConstant + ::core::marker::Copy + ::core::marker::Send
                + ::core::marker::Sync + 'static
        };
        let compound = self.header(quote!(__s::Compound), quote!(__s::Data), plain.clone());
        let data = self.header(quote!(__s::Data), quote!(__s::Data), plain);
        let (is_enum, is_packed) = (self.is_enum, self.is_packed);
        quote! {
            #compound {
                const FORM: __s::Form = __s::Form {
                    adt: #adt,
                    is_enum: #is_enum,
                    is_packed: #is_packed,
                    native: ::std::alloc::Layout::new::<Self>(),
                    variants: &[#(#parts),*],
                };
            }
            unsafe #data {
                const NATIVE: bool = #form.is_native();
                const PLAIN: bool = #form.is_plain();
                const SIZE: usize = #form.size();
                const ALIGN: usize = #form.align();

                fn layout() -> __s::Layout {
                    #form.layout()
                }

                #[inline]
                fn encode(&self, #bytes: &mut [u8]) {
                    #encode
                }

                #[inline]
                fn decode(#bytes: &[u8]) -> Self {
                    match #form.variant(#bytes) { #(#decode,)* }
                }
            }
        }
    }
}
