//! Random expressions. None depends on what Rust leaves open: a NaN's bits, or which zero is less.

use crate::program::Program;
use crate::ty::{Int, Ty, U32, USIZE};

impl Program {
    pub fn expr(&mut self, ty: &Ty, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return self.leaf(ty);
        };
        match (self.rng.u8(..10), ty) {
            (0, _) => self.leaf(ty),
            (1..4, _) => self.control(ty, depth),
            (_, Ty::Int(int)) => self.int(ty, *int, depth),
            (_, Ty::Float(_)) => self.float(ty, depth),
            (_, Ty::Bool) => self.bool(depth),
            (4..7, Ty::Option(inner)) => self.option(inner, depth),
            _ => self.compound(ty, &mut |this, part| this.expr(part, depth)),
        }
    }

    fn leaf(&mut self, ty: &Ty) -> String {
        match self.rng.u8(..8) {
            0 | 1 => self.literal(ty),
            2 => self.fresh(ty),
            _ => match self.place(false, |other| other == ty) {
                Some(place) => place.name,
                None => self.fresh(ty),
            },
        }
    }

    /// A value made from the input.
    pub fn fresh(&mut self, ty: &Ty) -> String {
        let word = format!("input[{}]", self.rng.u8(..4));
        match ty {
            Ty::Int(int) if int.bits() == 128 => format!("(wide({word}, input[0]) as {ty})"),
            Ty::Int(_) => format!("({word} as {ty})"),
            Ty::Float(32) => format!("f32::from_bits({word} as u32)"),
            Ty::Float(_) => format!("f64::from_bits({word} as _)"),
            Ty::Bool => format!("({word} & {} != 0)", 1 << self.rng.u8(..4)),
            Ty::Option(a) => format!("{}.then_some({})", self.fresh(&Ty::Bool), self.fresh(a)),
            _ => self.compound(ty, &mut Self::fresh),
        }
    }

    fn literal(&mut self, ty: &Ty) -> String {
        match ty {
            Ty::Int(int) => match self.rng.u8(..8) {
                0 => format!("{ty}::{}", self.pick("MIN MAX")),
                1 => format!("{}_{ty}", self.rng.u128(..) >> (129 - int.bits())),
                2 => format!(
                    "{}_{ty}",
                    (1_u128 << self.rng.u32(..int.bits() - 1)) - self.rng.u128(..2)
                ),
                3 if int.signed => format!("(-{}_{ty})", self.rng.u8(1..4)),
                _ => format!("{}_{ty}", self.rng.u8(..10)),
            },
            Ty::Float(_) if self.rng.u8(..4) == 0 => {
                format!(
                    "{ty}::{}",
                    self.pick("NAN INFINITY NEG_INFINITY MAX MIN_POSITIVE")
                )
            }
            Ty::Float(_) => format!(
                "({}_{ty})",
                self.pick("0.0 -0.0 1.0 -1.0 0.1 2.5 -0.5 3e9 1e-40")
            ),
            Ty::Bool => self.rng.bool().to_string(),
            _ => self.compound(ty, &mut Self::literal),
        }
    }

    fn compound(&mut self, ty: &Ty, part: &mut dyn FnMut(&mut Self, &Ty) -> String) -> String {
        match (self.rng.u8(..4), ty) {
            (0, Ty::Option(a)) => format!("None::<{a}>"),
            (_, Ty::Option(a)) => format!("Some({})", part(self, a)),
            (_, Ty::Tuple(a, b)) => format!("({}, {})", part(self, a), part(self, b)),
            (_, Ty::Pair(a, b)) => {
                format!("(Pair {{ b: {}, a: {} }})", part(self, b), part(self, a))
            }
            (0, Ty::Either(a, b)) => format!("Either::<{a}, {b}>::Neither"),
            (1, Ty::Either(a, b)) => format!("Either::<{a}, {b}>::One({})", part(self, a)),
            (_, Ty::Either(a, b)) => {
                format!(
                    "(Either::Both {{ a: {}, b: {} }})",
                    part(self, a),
                    part(self, b)
                )
            }
            (0 | 1, Ty::Array(a, len @ ..6)) => {
                format!(
                    "[{}]",
                    Vec::from_iter((0..*len).map(|_| part(self, a))).join(", ")
                )
            }
            (2, Ty::Array(a, len)) => self.purely(|this| {
                let index = this.declare(&USIZE, false);
                format!(
                    "std::array::from_fn::<_, {len}, _>(|{index}| {})",
                    part(this, a)
                )
            }),
            (_, Ty::Array(a, len)) => format!("[{}; {len}]", part(self, a)),
            _ => part(self, ty),
        }
    }

    fn cast(&mut self, ty: &Ty, depth: u32) -> String {
        let from = self.number();
        format!("({} as {ty})", self.expr(&from, depth))
    }

    fn int(&mut self, ty: &Ty, int: Int, depth: u32) -> String {
        let risky = self.risky();
        match self.rng.u8(..16) {
            0 | 1 => return self.cast(ty, depth),
            2 => return format!("({} as {ty})", self.bool(depth)),
            3 => return format!("(table[{}] as {ty})", self.index(7)),
            _ => {}
        }
        let a = self.expr(ty, depth);
        match self.rng.u8(..12) {
            0..4 if risky => format!("({a} {} {})", self.pick("+ - * / %"), self.expr(ty, depth)),
            0..3 => {
                let how = self.pick("wrapping wrapping saturating");
                format!(
                    "{a}.{how}_{}({})",
                    self.pick("add sub mul"),
                    self.expr(ty, depth)
                )
            }
            3 => format!("({a} {} {}_{ty})", self.pick("/ %"), self.rng.u8(1..20)),
            4 | 5 => format!("({a} {} {})", self.pick("& | ^"), self.expr(ty, depth)),
            6 if risky => {
                let by = Ty::int(&mut self.rng);
                format!(
                    "({a} {} ({} % 70))",
                    self.pick("<< >>"),
                    self.expr(&by, depth)
                )
            }
            6 => format!(
                "({a} {} {})",
                self.pick("<< >>"),
                self.rng.u32(..int.bits())
            ),
            7 => {
                let method = self.pick("wrapping_shl wrapping_shr rotate_left rotate_right");
                format!("{a}.{method}({})", self.expr(&U32, depth))
            }
            8 => format!("{a}.{}({})", self.pick("min max"), self.expr(ty, depth)),
            9 => format!(
                "({a}.{}() as {ty})",
                self.pick("count_ones leading_zeros trailing_zeros")
            ),
            10 if int.signed && risky => format!("(-{a})"),
            10 => format!("(!{a})"),
            _ => format!(
                "{a}.{}()",
                self.pick("swap_bytes reverse_bits wrapping_neg")
            ),
        }
    }

    fn float(&mut self, ty: &Ty, depth: u32) -> String {
        if self.rng.u8(..4) == 0 {
            return self.cast(ty, depth);
        }
        let a = self.expr(ty, depth);
        match self.rng.u8(..9) {
            0..5 => format!(
                "({a} {} {})",
                self.pick("+ + - * * / %"),
                self.expr(ty, depth)
            ),
            5 => format!(
                "{a}.{}()",
                self.pick("abs sqrt floor ceil trunc round round_ties_even")
            ),
            6 => format!(
                "{a}.mul_add({}, {})",
                self.expr(ty, depth),
                self.expr(ty, depth)
            ),
            7 => format!("least({a}, {})", self.expr(ty, depth)),
            _ => format!("(-{a})"),
        }
    }

    fn bool(&mut self, depth: u32) -> String {
        let bool = |this: &mut Self| this.expr(&Ty::Bool, depth);
        let comparison = self.pick("== != < <= > >=");
        match self.rng.u8(..8) {
            0 => format!("(!{})", bool(self)),
            1 | 2 => format!(
                "({} {} {})",
                bool(self),
                self.pick("&& || && || ^ & |"),
                bool(self)
            ),
            3 => {
                let ty = self.ty();
                self.purely(|this| format!("({} {comparison} {})", this.leaf(&ty), this.leaf(&ty)))
            }
            _ => {
                let ty = self.number();
                format!(
                    "({} {comparison} {})",
                    self.expr(&ty, depth),
                    self.expr(&ty, depth)
                )
            }
        }
    }

    fn option(&mut self, ty: &Ty, depth: u32) -> String {
        match (self.rng.u8(..3), ty) {
            (0, Ty::Int(_)) => {
                let (a, b) = (self.expr(ty, depth), self.expr(ty, depth));
                format!("{a}.checked_{}({b})", self.pick("add sub mul div rem"))
            }
            (1, Ty::Int(_)) => {
                let from = Ty::int(&mut self.rng);
                format!("{ty}::try_from({}).ok()", self.expr(&from, depth))
            }
            _ => {
                let from = self.ty();
                let source = self.expr(&Ty::Option(Box::new(from.clone())), depth);
                self.purely(|this| {
                    let name = this.declare(&from, false);
                    format!("{source}.map(|{name}| {})", this.expr(ty, depth))
                })
            }
        }
    }

    /// A pattern that may fail. Its names are declared.
    pub fn pattern(&mut self, ty: &Ty) -> String {
        match (self.rng.u8(..3), ty) {
            (0, Ty::Int(_)) => format!("{} | {}", self.rng.u8(..3), self.rng.u8(3..100)),
            (_, Ty::Int(_)) => format!("{} @ 2..={}", self.declare(ty, false), self.rng.u8(2..128)),
            (_, Ty::Bool) => self.rng.bool().to_string(),
            (0, Ty::Option(a)) => format!("Some({})", self.pattern(a)),
            (_, Ty::Option(a)) => format!("Some({})", self.declare(a, false)),
            (_, Ty::Tuple(a, b)) => format!("({}, {})", self.pattern(a), self.declare(b, false)),
            (_, Ty::Pair(_, b)) => format!("Pair {{ b: {}, .. }}", self.pattern(b)),
            (0, Ty::Either(_, b)) => format!("Either::Both {{ b: {}, .. }}", self.pattern(b)),
            (_, Ty::Either(a, _)) => {
                format!(
                    "Either::One({0}) | Either::Both {{ a: {0}, .. }}",
                    self.declare(a, false)
                )
            }
            (0, Ty::Array(a, 2..)) => {
                format!("[{0}, ..] | [.., {0}]", self.declare(a, false))
            }
            (_, Ty::Array(a, _)) => format!("[.., {}]", self.pattern(a)),
            _ => self.declare(ty, false),
        }
    }

    fn control(&mut self, ty: &Ty, depth: u32) -> String {
        let other = self.ty();
        match self.rng.u8(..9) {
            0 | 1 => {
                let (condition, yes) = (self.bool(depth), self.expr(ty, depth));
                format!(
                    "(if {condition} {{ {yes} }} else {{ {} }})",
                    self.expr(ty, depth)
                )
            }
            2 | 3 => {
                let source = self.expr(&other, depth);
                let arm = self.scope(|this| {
                    let pattern = this.pattern(&other);
                    let guard = this.rng.bool().then(|| this.purely(|this| this.bool(0)));
                    let guard = guard.map_or(String::new(), |guard| format!(" if {guard}"));
                    format!("{pattern}{guard} => {}", this.expr(ty, depth))
                });
                format!(
                    "(match {source} {{ {arm}, _ => {} }})",
                    self.expr(ty, depth)
                )
            }
            4 if !self.pure => {
                self.scope(|this| format!("({{\n{}{} }})", this.stmt(0), this.expr(ty, depth)))
            }
            5 => {
                let source = self.option(ty, depth);
                match self.risky() {
                    true => format!("{source}.{}", self.pick("unwrap() expect(\"none\")")),
                    false => format!("{source}.unwrap_or({})", self.leaf(ty)),
                }
            }
            6 => self.purely(|this| {
                let (condition, a, b) = (this.bool(0), this.leaf(ty), this.leaf(ty));
                format!("({{ let chosen = *either({condition}, &{a}, &{b}); chosen }})")
            }),
            _ => self.purely(|this| {
                let (source, item) = this.iterator();
                let start = this.leaf(ty);
                let (total, item) = (this.declare(ty, false), this.declare(&item, false));
                format!(
                    "{source}.fold({start}, |{total}, {item}| {})",
                    this.expr(ty, depth)
                )
            }),
        }
    }

    /// A short iterator that borrows no variable, and the type of its items.
    pub fn iterator(&mut self) -> (String, Ty) {
        let array = self.place(false, |ty| matches!(ty, Ty::Array(..)));
        let (mut text, mut ty) = match (self.rng.u8(..4), array.map(|a| (a.name, a.ty))) {
            (0 | 1, Some((name, Ty::Array(element, _)))) => {
                (format!("{name}.into_iter()"), *element)
            }
            (2, _) => {
                let (start, end) = (self.index(3), self.index(8));
                (
                    format!("table[{start}..({end}).max(2)].iter().copied()"),
                    U32,
                )
            }
            _ => {
                let ty = Ty::int(&mut self.rng);
                let start = self.purely(|this| this.leaf(&ty));
                let (dots, len) = (self.pick(".. ..="), self.rng.u8(..6));
                (format!("({start}{dots}{start}.saturating_add({len}))"), ty)
            }
        };
        if self.rng.u8(..4) == 0 {
            text += ".rev()";
        }
        match self.rng.u8(..8) {
            0 => text += &format!(".{}({})", self.pick("step_by skip take"), self.rng.u8(1..4)),
            1 => {
                text += ".enumerate()";
                ty = Ty::Tuple(Box::new(USIZE), Box::new(ty));
            }
            2 => {
                text += ".zip(1_u32..)";
                ty = Ty::Tuple(Box::new(ty), Box::new(U32));
            }
            _ => {}
        }
        (text, ty)
    }
}
