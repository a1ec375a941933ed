//! Inlines a function that was put together at run time.

use sortie_tree::Label;

use super::flow::ExitId;
use super::instance::Instance;
use super::{Flow, Lowering, Val};
use crate::{Step, Steps};

/// One call of a recipe.
struct Call {
    /// Its captures, then its parameters.
    inputs: Vec<Val>,
    captures: usize,
    values: Vec<Option<Val>>,
    /// The number and the end of each open block.
    blocks: Vec<(usize, ExitId)>,
}

impl Lowering {
    pub(super) fn follow(&mut self, recipe: usize, inputs: Vec<Val>) -> Flow<Val> {
        let recipe = self.recipes[recipe].clone();
        let mut call = Call {
            inputs,
            captures: recipe.captures,
            values: vec![None; recipe.values],
            blocks: Vec::new(),
        };
        self.steps(&recipe.body, &mut call)
    }

    fn steps(&mut self, steps: &Steps, call: &mut Call) -> Flow<Val> {
        let done = steps.steps.iter().try_for_each(|(number, step)| {
            call.values[*number] = Some(self.recipe_step(*number, step, call)?);
            Ok(())
        });
        let result = done.and_then(|()| self.given(steps.result, call));
        for (number, _) in &steps.steps {
            call.values[*number] = None;
        }
        result
    }

    fn given(&self, number: usize, call: &Call) -> Flow<Val> {
        match call.values.get(number) {
            Some(Some(val)) => Ok(val.clone()),
            _ => self.refuse(
                "a built value is used outside the function, branch, loop or block that made it",
            ),
        }
    }

    fn recipe_step(&mut self, number: usize, step: &Step, call: &mut Call) -> Flow<Val> {
        let all = |numbers: &[usize]| -> Flow<Vec<Val>> {
            numbers.iter().map(|&n| self.given(n, call)).collect()
        };
        match *step {
            Step::Param(position) => Ok(call.inputs[call.captures + position].clone()),
            Step::Capture(position) => Ok(call.inputs[position].clone()),
            Step::Constant(ref constant) => self.constant(constant),
            Step::Call(callee, ref args) => self.call(Instance::of(callee), all(args)?),
            Step::Tuple(ref fields) => all(fields).map(Val::tuple),
            Step::Array(ref elements) => all(elements).map(|all| Val::Array(all.into())),
            Step::Field(tuple, position) => {
                let field = self.given(tuple, call)?.fields().nth(position).cloned();
                field.map_or_else(|| self.confused("a tuple"), Ok)
            }
            Step::Borrow(val) => self.reference_to(self.given(val, call)?),
            Step::Variable(val) => {
                let place = self.variable(&self.given(val, call)?)?;
                self.borrow(place, true)
            }
            Step::Read(from) => {
                (self.target(self.given(from, call)?)).and_then(|at| self.read(&at))
            }
            Step::Write(to, val) => {
                let place = self.target(self.given(to, call)?)?;
                self.write(&place, &self.given(val, call)?)?;
                Ok(Val::unit())
            }
            Step::If(condition, ref yes, ref no) => {
                let condition = self.scalar(self.given(condition, call)?)?;
                self.branch(condition, |this, taken| {
                    this.steps(if taken { yes } else { no }, call)
                })
            }
            // No loop of the calling function has this label.
            Step::Repeat(ref turn) => self.lower_loop(Label(u32::MAX), None, |this, exit| {
                let again = this.steps(turn, call).and_then(|val| this.scalar(val))?;
                this.require(again, Some(exit))?;
                Ok(Val::unit())
            }),
            Step::Block(ref body) => self.with_exit(None, |this, end| {
                call.blocks.push((number, end));
                let result = this.steps(body, call);
                call.blocks.pop();
                result
            }),
            Step::Leave(block, val) => match call.blocks.iter().find(|open| open.0 == block) {
                Some(&(_, end)) => self.jump(end, self.given(val, call)?),
                None => self.refuse("a built block is left from outside it"),
            },
        }
    }
}
