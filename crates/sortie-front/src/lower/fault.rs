//! Panics and prints: their sites, and the scalars that they send to the host.

use sortie_ir::{Binary, Site, Stmt, Type, Value};
use sortie_tree::{At, Format};

use super::place::Holds;
use super::{Flow, Lowering, Place, Val, type_name};
use crate::Fact;
use crate::message::{Form, Message, Wording};

/// The most scalars in a message. An argument that does not fit shows as `..`.
const MAX_OPERANDS: usize = 24;

/// A `char` is lowered as a `u32`, so only the name of a type tells where it holds one.
fn mark_chars(form: &mut Form, ty: &str) {
    fn each<'a>(forms: &mut [Form], types: impl IntoIterator<Item = &'a str>) {
        for (form, ty) in forms.iter_mut().zip(types) {
            mark_chars(form, ty);
        }
    }
    let ty = type_name::peel(ty).1;
    match form {
        Form::Scalar(Type::U32) if ty == "char" => *form = Form::Char,
        Form::List(elements) => each(elements, type_name::parts(ty).into_iter().take(1).cycle()),
        Form::Struct(adt, fields) => {
            let types = adt.map_or(ty, |adt| (adt.types)());
            each(fields, type_name::parts(types));
        }
        Form::Enum(adt, variants) => {
            let mut types = &type_name::parts((adt.types)())[..];
            for (variant, fields) in adt.variants.iter().zip(variants) {
                let own = types.split_off(..variant.fields.len()).unwrap_or_default();
                each(fields, own.iter().copied());
            }
        }
        _ => {}
    }
}

impl Lowering {
    fn site(&mut self, wording: Wording, forms: Vec<Form>) -> Site {
        self.messages.sites.push(Message {
            location: self.location,
            wording,
            forms,
        });
        Site(self.messages.sites.len() as u32 - 1)
    }

    fn fault<T>(&mut self, wording: Wording, forms: Vec<Form>, operands: Vec<Value>) -> Flow<T> {
        if !self.checked {
            return self.leave(Stmt::Unreachable);
        }
        let site = self.site(wording, forms);
        self.leave(Stmt::Fault(site, operands))
    }

    pub(super) fn fault_if(&mut self, fails: Value, text: &'static str) -> Flow<()> {
        self.when(fails, |this| {
            this.fault(Wording::Fixed(text), vec![], vec![])
        })
    }

    pub(super) fn check_index(&mut self, index: Value, len: Value) -> Flow<()> {
        let wording = Wording::Format(|args| {
            let (len, index) = (&args[0], &args[1]);
            format!("index out of bounds: the len is {len} but the index is {index}")
        });
        let forms = vec![Form::Scalar(Type::U64), Form::Scalar(Type::U64)];
        let fails = self.ir.binary(Binary::Le, len, index);
        self.when(fails, |this| this.fault(wording, forms, vec![len, index]))
    }

    pub(super) fn panic(&mut self, format: &'static Format, at: At) -> Flow<Val> {
        let (wording, forms, operands) = self.format(format)?;
        self.locate(at);
        self.fault(wording, forms, operands)
    }

    pub(super) fn print(&mut self, format: &'static Format) -> Flow<Val> {
        let (wording, forms, operands) = self.format(format)?;
        let site = self.site(wording, forms);
        self.ir.push(Stmt::Print(site, operands));
        Ok(Val::unit())
    }

    fn format(&mut self, format: &'static Format) -> Flow<(Wording, Vec<Form>, Vec<Value>)> {
        let Fact::Format(wording) = self.fact(format.format)? else {
            return self.confused("a format");
        };
        let places = format.args.iter().map(|(arg, _)| self.place(arg, false));
        let places = places.collect::<Flow<Vec<_>>>()?;
        let (mut forms, mut operands) = (Vec::new(), Vec::new());
        for (place, (_, ty)) in places.into_iter().zip(&format.args) {
            let before = operands.len();
            let mut form = self.form_at(place, &mut operands)?;
            if operands.len() > MAX_OPERANDS {
                operands.truncate(before);
                form = Form::Omitted;
            }
            mark_chars(&mut form, self.type_name(*ty)?);
            forms.push(form);
        }
        Ok((Wording::Format(wording), forms, operands))
    }

    fn form_at(&mut self, place: Place, operands: &mut Vec<Value>) -> Flow<Form> {
        let mut place = self.deref_all(place)?;
        if let Holds::Array = self.holds(&place) {
            place = self.as_slice(place)?;
            let len = place.len.and_then(|len| self.known(len));
            if len.is_none_or(|len| len > MAX_OPERANDS as u128) {
                return Ok(Form::Omitted);
            }
        }
        let val = self.read(&place)?;
        self.form(&val, operands)
    }

    fn form(&mut self, val: &Val, operands: &mut Vec<Value>) -> Flow<Form> {
        let all = |this: &mut Self, fields: &[Val], operands: &mut Vec<Value>| -> Flow<Vec<Form>> {
            fields
                .iter()
                .map(|field| this.form(field, operands))
                .collect()
        };
        Ok(match val {
            Val::Scalar(value) => {
                operands.push(*value);
                Form::Scalar(self.ty(*value))
            }
            Val::Text(value) => {
                operands.push(*value);
                Form::Text
            }
            Val::Struct(adt, fields) => {
                Form::Struct(adt.map(|adt| adt.0), all(self, fields, operands)?)
            }
            Val::Enum(adt, tag, variants) => {
                operands.push(*tag);
                let mut forms = Vec::new();
                for (index, fields) in variants.iter().enumerate() {
                    let fields = fields.as_deref().unwrap_or_default();
                    forms.push(self.variant_forms(*tag, index, fields, operands)?);
                }
                Form::Enum(adt.0, forms)
            }
            Val::Ref(place) => self.form_at(place.clone(), operands)?,
            array
                if array
                    .array_len()
                    .is_some_and(|len| len <= MAX_OPERANDS as u64) =>
            {
                let elements = self.elements(array)?;
                Form::List(all(self, &elements, operands)?)
            }
            _ => Form::Omitted,
        })
    }

    /// Reads a variant's fields only if it holds: a reference in another may point nowhere.
    fn variant_forms(
        &mut self,
        tag: Value,
        variant: usize,
        fields: &[Val],
        operands: &mut Vec<Value>,
    ) -> Flow<Vec<Form>> {
        let (holds, mut forms) = (self.is(tag, variant), Vec::new());
        let scalars = self.branch(holds, |this, taken| {
            let mut scalars = Vec::new();
            for field in fields.iter().filter(|_| taken) {
                forms.push(this.form(field, &mut scalars)?);
            }
            let scalars = scalars.into_iter().map(Val::Scalar).collect();
            Ok(if taken {
                Val::Struct(None, scalars)
            } else {
                Val::Unset
            })
        })?;
        for scalar in scalars.fields() {
            operands.push(self.scalar(scalar.clone())?);
        }
        Ok(forms)
    }
}
