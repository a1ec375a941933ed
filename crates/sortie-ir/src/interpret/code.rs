//! Flattens a finished kernel into instructions on 64-bit registers.

use rustc_hash::FxHashMap;

use crate::footprint::Footprints;
use crate::{
    Atomic, Binary, Builtin, Kernel, Label, Memory, MemoryId, Op, Stmt, Type, Unary, Value,
};

/// The number of a register. Each holds a scalar's bits, extended with zeros.
pub(super) type Register = u32;

/// What an instruction does with its registers `a`, `b` and `c`. The commonest operations have
/// their own, which take a mask of the type's bits or its width.
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Keep(u64),
    Add(u64),
    Sub(u64),
    Mul(u64),
    Shl(u32),
    Shr(u32),
    And,
    Or,
    Xor,
    Eq,
    Ne,
    Lt,
    Le,
    AddF32,
    SubF32,
    MulF32,
    Select,
    Unary(Unary, Type),
    Binary(Binary, Type),
    MulAdd(Type),
    Cast(Type, Type),
    Lane,
    Group,
    Load(MemoryId, u32),
    Store(MemoryId, u32),
    Atomic(Atomic, MemoryId, Type),
    /// Reads the array of this many registers that starts at `b`.
    Element(u32),
    /// Writes `b` to the array of this many registers that starts at `c`.
    SetElement(u32),
    Table(MemoryId),
    Fence,
    /// Goes to the instruction `to`, as do the next three.
    Jump,
    JumpIf,
    JumpUnless,
    /// Leaves the place to return to in `a`.
    Call,
    Return,
    Wait(Meeting),
    Stop,
}

/// What a lane waits for others to do with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meeting {
    Barrier,
    Deserted,
    SubgroupBarrier,
    Shuffle,
    Ballot,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    pub action: Action,
    /// The register of the result, or the instruction to jump to.
    pub to: u32,
    pub a: Register,
    pub b: Register,
    pub c: Register,
}

/// A kernel as the interpreter runs it.
#[derive(Clone, Debug)]
pub(crate) struct Code {
    pub(super) instructions: Vec<Instruction>,
    pub(super) entry: usize,
    /// A lane's registers at first, constants included.
    pub(super) registers: Vec<u64>,
    /// Whether lanes wait for each other, so that each needs registers of its own.
    pub(super) collective: bool,
    pub(super) subgroup: u32,
}

impl Code {
    pub(crate) fn new(kernel: &Kernel, subgroup: u32) -> Self {
        let footprints = Footprints::new(kernel);
        let mut assembler = Assembler {
            kernel,
            instructions: Vec::new(),
            // Variables come first, and register 0 stands in for operands that are not used.
            registers: vec![0; kernel.variables.len().max(1)],
            values: FxHashMap::default(),
            arrays: FxHashMap::default(),
            functions: vec![(0, 0); kernel.functions.len()],
            starts: FxHashMap::default(),
            breaks: FxHashMap::default(),
        };
        for function in &footprints.called {
            let link = assembler.allocate(1, 0);
            assembler.functions[function.index()] = (assembler.here(), link);
            assembler.body(&kernel.functions[function.index()]);
            assembler.emit(Action::Return, 0, [link, 0, 0]);
        }
        let entry = assembler.instructions.len();
        assembler.body(&kernel.body);
        assembler.emit(Action::Stop, 0, [0; 3]);
        Self {
            instructions: assembler.instructions,
            entry,
            registers: assembler.registers,
            collective: footprints.of(&kernel.body).collective,
            subgroup,
        }
    }
}

struct Assembler<'a> {
    kernel: &'a Kernel,
    instructions: Vec<Instruction>,
    registers: Vec<u64>,
    values: FxHashMap<Value, Register>,
    arrays: FxHashMap<MemoryId, Register>,
    /// Where each function starts, and the register that says where it returns to.
    functions: Vec<(u32, Register)>,
    starts: FxHashMap<Label, u32>,
    /// The jumps that wait to learn where a label's body ends.
    breaks: FxHashMap<Label, Vec<usize>>,
}

impl Assembler<'_> {
    fn here(&self) -> u32 {
        self.instructions.len() as u32
    }

    fn emit(&mut self, action: Action, to: u32, [a, b, c]: [Register; 3]) -> usize {
        self.instructions.push(Instruction {
            action,
            to,
            a,
            b,
            c,
        });
        self.instructions.len() - 1
    }

    fn land(&mut self, jump: usize) {
        self.instructions[jump].to = self.here();
    }

    fn allocate(&mut self, len: u32, bits: u64) -> Register {
        let first = self.registers.len();
        self.registers.resize(first + len as usize, bits);
        first as Register
    }

    fn register(&mut self, value: Value) -> Register {
        if let Some(&register) = self.values.get(&value) {
            return register;
        }
        let bits = self
            .kernel
            .constant(value)
            .map_or(0, |scalar| scalar.bits());
        let register = self.allocate(1, bits as u64);
        self.values.insert(value, register);
        register
    }

    fn array(&mut self, memory: MemoryId, len: u32) -> Register {
        if let Some(&first) = self.arrays.get(&memory) {
            return first;
        }
        let first = self.allocate(len, 0);
        self.arrays.insert(memory, first);
        first
    }

    fn body(&mut self, body: &[Stmt]) {
        body.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let (mut operands, mut count) = ([0; 3], 0);
        stmt.for_each_operand(|value| {
            operands[count] = self.register(value);
            count += 1;
        });
        let (action, to) = match *stmt {
            Stmt::Let(value, op) => (self.op(op, &mut operands), self.register(value)),
            Stmt::Set(variable, _) => (Action::Keep(u64::MAX), variable.0),
            Stmt::Store(memory, _, value) => match *self.kernel.memory(memory) {
                Memory::Private { len, .. } => {
                    operands[2] = self.array(memory, len);
                    (Action::SetElement(len), 0)
                }
                _ => (Action::Store(memory, self.kernel.ty(value).bytes()), 0),
            },
            Stmt::If(_, ref yes, ref no) => return self.branch(operands, yes, no),
            Stmt::Block(label, ref body) | Stmt::Loop(label, ref body) => {
                let start = self.here();
                self.starts.insert(label, start);
                self.body(body);
                if matches!(stmt, Stmt::Loop(..)) {
                    self.emit(Action::Jump, start, operands);
                }
                let breaks = self.breaks.remove(&label).unwrap_or_default();
                return breaks.into_iter().for_each(|jump| self.land(jump));
            }
            Stmt::Break(label) => return self.exit(Action::Jump, label, operands),
            Stmt::Continue(label) => (Action::Jump, self.starts[&label]),
            Stmt::Call(function) => {
                let (start, link) = self.functions[function.index()];
                operands[0] = link;
                (Action::Call, start)
            }
            Stmt::Barrier => (Action::Wait(Meeting::Barrier), 0),
            Stmt::SubgroupBarrier => (Action::Wait(Meeting::SubgroupBarrier), 0),
            Stmt::Fence => (Action::Fence, 0),
            Stmt::Fault(..) | Stmt::Unreachable => (Action::Stop, 0),
            Stmt::Blame(_) | Stmt::GiveUp(_) | Stmt::Print(..) => {
                unreachable!("the passes leave no {stmt:?}")
            }
        };
        self.emit(action, to, operands);
    }

    fn exit(&mut self, action: Action, label: Label, operands: [Register; 3]) {
        let jump = self.emit(action, 0, operands);
        self.breaks.entry(label).or_default().push(jump);
    }

    fn branch(&mut self, operands: [Register; 3], yes: &[Stmt], no: &[Stmt]) {
        if let [Stmt::Break(label)] = *yes {
            self.exit(Action::JumpIf, label, operands);
            return self.body(no);
        }
        let mut jump = self.emit(Action::JumpUnless, 0, operands);
        self.body(yes);
        if !no.is_empty() {
            let over = self.emit(Action::Jump, 0, operands);
            self.land(std::mem::replace(&mut jump, over));
            self.body(no);
        }
        self.land(jump);
    }

    fn op(&mut self, op: Op, operands: &mut [Register; 3]) -> Action {
        let ty = self.kernel.result_type(op);
        match op {
            Op::Unary(op, a) => Action::Unary(op, self.kernel.ty(a)),
            Op::Binary(op, a, _) => binary(op, self.kernel.ty(a)),
            Op::MulAdd(..) => Action::MulAdd(ty),
            Op::Select(..) => Action::Select,
            Op::Cast(_, a) => match self.kernel.ty(a) {
                from if from.is_float() || from.is_signed() || ty.is_float() => {
                    Action::Cast(from, ty)
                }
                _ => Action::Keep(mask(ty.bits())),
            },
            Op::Bitcast(..) => Action::Keep(u64::MAX),
            Op::Get(variable) => {
                operands[0] = variable.0;
                Action::Keep(u64::MAX)
            }
            Op::Builtin(Builtin::Lane) => Action::Lane,
            Op::Builtin(Builtin::Group) => Action::Group,
            Op::Builtin(Builtin::Deserted) => Action::Wait(Meeting::Deserted),
            Op::Rounded(..) => unreachable!("the passes leave no {op:?}"),
            Op::Builtin(builtin) => unreachable!("the passes leave no {builtin:?}"),
            Op::Load(_, memory, _) => match *self.kernel.memory(memory) {
                Memory::Private { len, .. } => {
                    operands[1] = self.array(memory, len);
                    Action::Element(len)
                }
                Memory::Constant { .. } => Action::Table(memory),
                _ => Action::Load(memory, ty.bytes()),
            },
            Op::Atomic(op, memory, ..) => {
                if matches!(op, Atomic::CompareExchange(_)) {
                    // The index and the operand come first, as in the other atomics.
                    operands.rotate_left(1);
                }
                Action::Atomic(op, memory, ty)
            }
            Op::Shuffle(..) => Action::Wait(Meeting::Shuffle),
            Op::Ballot(_) => Action::Wait(Meeting::Ballot),
        }
    }
}

pub(super) const fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

fn binary(op: Binary, ty: Type) -> Action {
    let bits = ty.bits();
    match (op, ty) {
        (Binary::Add, Type::F32) => Action::AddF32,
        (Binary::Sub, Type::F32) => Action::SubF32,
        (Binary::Mul, Type::F32) => Action::MulF32,
        _ if ty.is_float() => Action::Binary(op, ty),
        (Binary::Add, _) => Action::Add(mask(bits)),
        (Binary::Sub, _) => Action::Sub(mask(bits)),
        (Binary::Mul, _) => Action::Mul(mask(bits)),
        (Binary::Shl, _) => Action::Shl(bits),
        (Binary::And, _) => Action::And,
        (Binary::Or, _) => Action::Or,
        (Binary::Xor, _) => Action::Xor,
        (Binary::Eq, _) => Action::Eq,
        (Binary::Ne, _) => Action::Ne,
        _ if ty.is_signed() => Action::Binary(op, ty),
        (Binary::Shr, _) => Action::Shr(bits),
        (Binary::Lt, _) => Action::Lt,
        (Binary::Le, _) => Action::Le,
        _ => Action::Binary(op, ty),
    }
}
