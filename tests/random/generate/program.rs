//! A random program's names and scopes.

use fastrand::Rng;

use crate::ty::{Ty, USIZE};

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Ty,
    pub mutable: bool,
}

/// A program being written.
pub struct Program {
    pub rng: Rng,
    pub variables: Vec<Variable>,
    /// The labels of the loops around this point.
    pub loops: Vec<String>,
    /// Set where something may be borrowed: nothing is then assigned, and nothing jumps.
    pub pure: bool,
    /// How often, in 100, an operation is one that may panic.
    pub risk: u8,
    /// The few types that most values have, so that variables get used.
    favourites: Vec<Ty>,
    names: u32,
}

impl Program {
    /// The function for a seed. It gives a hash of every variable that is left at its end.
    pub fn write(seed: u64) -> String {
        let mut rng = Rng::with_seed(seed);
        let mut program = Self {
            risk: [0, 3, 10, 30][rng.usize(..4)],
            favourites: vec![
                Ty::int(&mut rng),
                Ty::number(&mut rng),
                Ty::any(&mut rng, 2),
            ],
            rng,
            variables: Vec::new(),
            loops: Vec::new(),
            pure: false,
            names: 0,
        };
        let mut body = String::new();
        for ty in program.favourites.clone() {
            let value = program.fresh(&ty);
            body += &format!("let mut {}: {ty} = {value};\n", program.declare(&ty, true));
        }
        for _ in 0..4 {
            body += &program.stmt(2);
        }
        let mixed = program
            .variables
            .iter()
            .map(|v| format!("{}.mix(&mut hash);\n", v.name));
        format!(
            "fn program_{seed}(input: &Input, table: &[u32]) -> u64 {{\n\
             let mut hash = 0_u64;\n{body}{}hash\n}}\n",
            String::from_iter(mixed)
        )
    }

    pub fn pick<'a>(&mut self, all: &'a str) -> &'a str {
        let all = Vec::from_iter(all.split_whitespace());
        all[self.rng.usize(..all.len())]
    }

    pub fn risky(&mut self) -> bool {
        self.rng.u8(..100) < self.risk
    }

    pub fn ty(&mut self) -> Ty {
        let favourite = self.favourites.get(self.rng.usize(..5)).cloned();
        favourite.unwrap_or_else(|| Ty::any(&mut self.rng, 1))
    }

    pub fn number(&mut self) -> Ty {
        let favourite = self.favourites[..2].get(self.rng.usize(..3)).cloned();
        favourite.unwrap_or_else(|| Ty::number(&mut self.rng))
    }

    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    pub fn declare(&mut self, ty: &Ty, mutable: bool) -> String {
        let (name, ty) = (self.name(), ty.clone());
        self.variables.push(Variable {
            name: name.clone(),
            ty,
            mutable,
        });
        name
    }

    /// Writes something whose variables end with it.
    pub fn scope<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.variables.len();
        let text = write(self);
        self.variables.truncate(outer);
        text
    }

    pub fn purely<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.pure, true);
        let text = self.scope(write);
        self.pure = outer;
        text
    }

    /// An index into so many elements, which may be past them.
    pub fn index(&mut self, len: usize) -> String {
        if self.rng.u8(..3) == 0 {
            return self.rng.usize(..len).to_string();
        }
        let index = self.purely(|this| this.expr(&USIZE, 0));
        format!("{index} % {}", len + usize::from(self.risky()))
    }

    /// A variable or a part of one, whose type is wanted.
    pub fn place(&mut self, mutable: bool, wanted: impl Fn(&Ty) -> bool) -> Option<Variable> {
        let usable = self.variables.iter().filter(|v| v.mutable || !mutable);
        let mut all = Vec::from_iter(usable.map(|v| (v.clone(), Vec::new())));
        let mut next = 0;
        while let Some((whole, lens)) = all.get(next).cloned() {
            let mut part = |path: &str, ty: &Ty, len: Option<usize>| {
                let (name, ty) = (format!("{}{path}", whole.name), ty.clone());
                let lens = Vec::from_iter(lens.iter().copied().chain(len));
                all.push((Variable { name, ty, mutable }, lens));
            };
            match &whole.ty {
                Ty::Tuple(a, b) => [(".0", a), (".1", b)].map(|(at, ty)| part(at, ty, None))[0],
                Ty::Pair(a, b) => [(".a", a), (".b", b)].map(|(at, ty)| part(at, ty, None))[0],
                Ty::Array(element, len) => part("[#]", element, Some(*len)),
                _ => {}
            }
            next += 1;
        }
        // An index is made of places itself, so its own must have none.
        all.retain(|(place, lens)| wanted(&place.ty) && (lens.is_empty() || place.ty != USIZE));
        let (mut place, lens) = self.rng.choice(all)?;
        for len in lens {
            place.name = place.name.replacen('#', &self.index(len), 1);
        }
        Some(place)
    }
}
