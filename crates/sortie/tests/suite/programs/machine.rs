//! A stack machine that runs bytecode, and reports its errors through `Result` and `?`.

use sortie::prelude::*;

use crate::on_each_device;
use code::Op::{self, *};
use stack::{Stack, StackError};

mod stack {
    use sortie::prelude::*;

    #[device]
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum StackError {
        Overflow,
        Underflow { wanted: u8 },
    }

    #[device]
    pub struct Stack<T, const N: usize> {
        items: [T; N],
        len: usize,
    }

    #[device]
    impl<T: Copy + Default, const N: usize> Default for Stack<T, N> {
        fn default() -> Self {
            Self {
                items: [T::default(); N],
                len: 0,
            }
        }
    }

    #[device]
    impl<T: Copy, const N: usize> Stack<T, N> {
        pub fn push(&mut self, item: T) -> Result<(), StackError> {
            *self.items.get_mut(self.len).ok_or(StackError::Overflow)? = item;
            self.len += 1;
            Ok(())
        }

        pub fn pop<const K: usize>(&mut self) -> Result<[T; K], StackError> {
            let missing = || StackError::Underflow { wanted: K as u8 };
            self.len = self.len.checked_sub(K).ok_or_else(missing)?;
            Ok(std::array::from_fn(|i| self.items[self.len + i]))
        }

        pub fn live(&mut self) -> &mut [T] {
            &mut self.items[..self.len]
        }
    }
}

mod code {
    use sortie::prelude::*;

    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(u8)]
    pub enum Op {
        Halt,
        Push = 8,
        Add,
        Mul,
        Div,
        Dup = 16,
        Rotate,
        Load,
        Store,
        JumpIfPositive = 32,
    }

    #[device]
    impl TryFrom<u8> for Op {
        type Error = u8;

        fn try_from(byte: u8) -> Result<Self, u8> {
            use Op::*;
            const ALL: [Op; 10] = [
                Halt,
                Push,
                Add,
                Mul,
                Div,
                Dup,
                Rotate,
                Load,
                Store,
                JumpIfPositive,
            ];
            ALL.into_iter().find(|&op| op as u8 == byte).ok_or(byte)
        }
    }
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Trap {
    Stack(StackError),
    BadOpcode(u8),
    Arithmetic(Op, i32, i32),
    RanOff,
    OutOfFuel,
}

#[device]
impl From<StackError> for Trap {
    fn from(error: StackError) -> Self {
        Trap::Stack(error)
    }
}

#[device]
struct Machine<'a> {
    code: &'a [u8],
    pc: usize,
    stack: Stack<i32, 6>,
    registers: [i32; 4],
}

#[device]
impl<'a> Machine<'a> {
    const FUEL: u32 = 200;

    fn new(code: &'a [u8], input: i32) -> Self {
        let (pc, stack) = Default::default();
        Machine {
            code,
            pc,
            stack,
            registers: [input, 1, 0, 0],
        }
    }

    fn fetch(&mut self) -> Result<u8, Trap> {
        let Some(&byte) = self.code.get(self.pc) else {
            return Err(Trap::RanOff);
        };
        self.pc += 1;
        Ok(byte)
    }

    fn register(&mut self) -> Result<&mut i32, Trap> {
        let index = usize::from(self.fetch()?);
        Ok(&mut self.registers[index % 4])
    }

    fn step(&mut self) -> Result<Option<i32>, Trap> {
        let op: Op = self.fetch()?.try_into().map_err(Trap::BadOpcode)?;
        match op {
            Halt => return Ok(Some(self.stack.pop::<1>()?[0])),
            Push => {
                let value = self.fetch()? as i8;
                self.stack.push(value.into())?;
            }
            Add | Mul | Div => {
                let [a, b] = self.stack.pop()?;
                let result = match op {
                    Add => a.checked_add(b),
                    Mul => a.checked_mul(b),
                    _ => a.checked_div(b),
                };
                self.stack.push(result.ok_or(Trap::Arithmetic(op, a, b))?)?;
            }
            Dup => {
                let [top] = self.stack.pop()?;
                self.stack.push(top).and_then(|()| self.stack.push(top))?;
            }
            Rotate => {
                if let [first, .., last] = self.stack.live() {
                    std::mem::swap(first, last);
                }
            }
            Load => {
                let value = *self.register()?;
                self.stack.push(value)?;
            }
            Store => [*self.register()?] = self.stack.pop()?,
            JumpIfPositive => {
                if let (target, [1..=i32::MAX]) = (self.fetch()?, self.stack.pop()?) {
                    self.pc = target as usize;
                }
            }
        }
        Ok(None)
    }

    fn run(mut self) -> Result<i32, Trap> {
        for _ in 0..Self::FUEL {
            if let Some(result) = self.step()? {
                return Ok(result);
            }
        }
        Err(Trap::OutOfFuel)
    }
}

#[rustfmt::skip]
const FACTORIAL: [u8; 22] = [
    Load as u8, 1, Load as u8, 0, Mul as u8, Store as u8, 1,
    Load as u8, 0, Push as u8, 255, Add as u8, Dup as u8, Store as u8, 0,
    JumpIfPositive as u8, 0,
    Load as u8, 1, Rotate as u8, Dup as u8, Halt as u8,
];

#[test]
fn a_program_and_its_mutants() {
    let bytes = [0, 1, 8, 9, 11, 16, 17, 18, 32, 200];
    let mutant = |i: usize| {
        let mut code = FACTORIAL;
        code[i % FACTORIAL.len()] = bytes[i / FACTORIAL.len() % bytes.len()];
        (code, i as i32 % 15)
    };
    let mut jobs = vec![(FACTORIAL, 10), (FACTORIAL, 14)];
    jobs.extend((0..1500).map(mutant));
    let native = jobs.iter().map(|(code, n)| Machine::new(code, *n).run());
    let native = Vec::from_iter(native);
    assert_eq!(native[0], Ok(3_628_800));
    assert!(matches!(native[1], Err(Trap::Arithmetic(Mul, ..))));
    for trap in [Trap::RanOff, Trap::OutOfFuel, StackError::Overflow.into()] {
        assert!(native.contains(&Err(trap)), "{trap:?}");
    }
    on_each_device(|device| {
        let jobs = device.upload(&jobs)?;
        let results = jobs
            .iter()
            .map(kernel!(|(code, n)| Machine::new(code, *n).run()));
        assert_eq!(results.to_vec()?, native);
        Ok(())
    });
}
