//! Scalar functions. Those that a kernel cannot work out are left to SQLite.

use super::Run;
use super::term::Term;
use crate::Result;
use crate::kernel::{Node, Rows};
use crate::plan::Comparison;
use crate::value::{Class, Collation, Value};

impl Run<'_> {
    pub(super) fn function(
        &mut self,
        rows: &Rows,
        name: &str,
        collation: Collation,
        mut args: Vec<Term>,
    ) -> Result<Term> {
        let all_constant = args.iter().all(|arg| arg.constant.is_some());
        match (name, &args[..]) {
            ("min" | "max", _) => return self.extremum(name == "min", collation, args),
            ("nullif", [a, b]) => {
                return Ok(a.only_if(
                    &self
                        .compare(Comparison::Equal, collation, a, b)?
                        .holds()
                        .not(),
                ));
            }
            _ if all_constant => {}
            ("coalesce" | "ifnull", _) => {
                self.unify(&mut args)?;
                return Ok(args
                    .iter()
                    .rev()
                    .fold(Term::null(), |rest, first| first.or_else(&rest)));
            }
            ("iif" | "if", _) => {
                args.extend(args.len().is_multiple_of(2).then(Term::null));
                return self.case(rows, args);
            }
            ("likely" | "unlikely" | "likelihood", _) => return Ok(args.remove(0)),
            // The least integer is an error, which is SQLite's to give.
            ("abs", [x])
                if !x.may_be_bytes()
                    && x.is_integer.and(&x.integer.may_equal(i64::MIN)).is_never() =>
            {
                let real = x
                    .real
                    .whole()
                    .map_or_else(|| x.real.abs(), |whole| whole.abs().to_real());
                return Ok(Term {
                    integer: x.integer.abs(),
                    real,
                    ..x.clone()
                });
            }
            ("sign", [x]) if !x.may_be_bytes() => {
                let (real, zero) = (x.as_real(), Node::zero_real());
                return Ok(Term::integer(
                    &x.known,
                    zero.less(&real)
                        .to_number()
                        .minus(&real.less(&zero).to_number()),
                ));
            }
            ("typeof", [x]) if x.class() != Some(Class::Bytes) => {
                let of_bytes = self
                    .convert_bytes(rows, x, "typeof(?1)")?
                    .only_if(&x.is_bytes);
                let of_rest = self.call(
                    rows,
                    "CASE ?1 WHEN 1 THEN 'integer' WHEN 2 THEN 'real' ELSE 'null' END",
                    &[Term::number(x.tag())],
                )?;
                let mut both = [
                    Term::bytes(&of_bytes.is_bytes, of_bytes.code, of_bytes.dictionary),
                    of_rest,
                ];
                self.unify(&mut both)?;
                return Ok(both[0].or_else(&both[1]));
            }
            ("like", [pattern, text]) => {
                if let Some(like) = self.like(pattern, text)? {
                    return Ok(like);
                }
            }
            _ => {}
        }
        let parameters = Vec::from_iter((1..=args.len()).map(|number| format!("?{number}")));
        let sql = match name {
            "||" | "->" | "->>" => parameters.join(name),
            "likelihood" => "coalesce(?1, nullif(?2, ?2))".into(),
            _ => format!("{}({})", crate::sqlite::quoted(name), parameters.join(", ")),
        };
        self.call(rows, &sql, &args)
    }

    /// The scalar `min` or `max`. Of equal values, `min` gives the last and `max` the first.
    fn extremum(&mut self, least: bool, collation: Collation, mut args: Vec<Term>) -> Result<Term> {
        self.unify(&mut args)?;
        let (mut best, known) = (
            args[0].clone(),
            Vec::from_iter(args.iter().map(|arg| arg.known.clone())),
        );
        for next in &args[1..] {
            let below = self
                .compare(Comparison::Less, collation, &best, next)?
                .is_nonzero();
            best = Term::choose(&if least { below.not() } else { below }, next, &best);
        }
        Ok(best.only_if(&Node::all(&known)))
    }

    /// `LIKE` on the device, for a plain pattern and a large dictionary.
    fn like(&mut self, pattern: &Term, text: &Term) -> Result<Option<Term>> {
        let (Some(Value::Text(pattern)), Some(dictionary)) = (&pattern.constant, &text.dictionary)
        else {
            return Ok(None);
        };
        // SQLite refuses very long patterns.
        let plain = pattern.len() < 1000 && pattern.iter().all(|byte| (1..0x80).contains(byte));
        if !plain || text.class() != Some(Class::Bytes) {
            return Ok(None);
        }
        let Some(texts) = self.texts(dictionary)?.filter(|texts| !texts.has_blobs) else {
            return Ok(None);
        };
        Ok(Some(Term::integer(
            &text.known,
            Node::read_index(&texts.like(pattern)?, &text.code, 2),
        )))
    }
}
