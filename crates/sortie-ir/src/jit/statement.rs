//! Translates statements and memory accesses to Cranelift's IR.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, Block, InstBuilder, MemFlagsData, types};
use cranelift_frontend::FunctionBuilder;
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module};
use rustc_hash::FxHashMap;

use super::Location;
use super::operation::machine_type;
use crate::{Kernel, Label, Memory, MemoryId, Stmt, Type, Value, Variable};

/// Translates one function.
pub(super) struct Translator<'a> {
    pub code: FunctionBuilder<'a>,
    pub module: &'a mut JITModule,
    pub kernel: &'a Kernel,
    locations: &'a [Location],
    functions: &'a [Option<FuncId>],
    /// The function's three parameters.
    params: [clif::Value; 3],
    pub group: clif::Value,
    pub lane: clif::Value,
    /// Where a lane goes when it stops.
    stop: Block,
    values: FxHashMap<Value, clif::Value>,
    variables: FxHashMap<Variable, cranelift_frontend::Variable>,
    /// The start and the end of each block and loop.
    labels: FxHashMap<Label, (Block, Block)>,
}

impl<'a> Translator<'a> {
    pub fn new(
        mut code: FunctionBuilder<'a>,
        module: &'a mut JITModule,
        kernel: &'a Kernel,
        locations: &'a [Location],
        functions: &'a [Option<FuncId>],
    ) -> Self {
        let (start, stop) = (code.create_block(), code.create_block());
        code.append_block_params_for_function_params(start);
        code.switch_to_block(start);
        let params = [0, 1, 2].map(|i| code.block_params(start)[i]);
        Self {
            code,
            module,
            kernel,
            locations,
            functions,
            params,
            group: params[1],
            lane: params[2],
            stop,
            values: FxHashMap::default(),
            variables: FxHashMap::default(),
            labels: FxHashMap::default(),
        }
    }

    pub fn function(mut self, body: &[Stmt]) {
        let end = self.code.create_block();
        self.body(body, end);
        self.give(self.stop, true);
        self.give(end, false);
        self.finish();
    }

    /// Runs the kernel's body for each lane of each group in a range.
    pub fn entry(mut self, lanes: u32) {
        let [head, turn, end] = [(); 3].map(|()| self.code.create_block());
        let [group, lane] = [(); 2].map(|()| self.code.append_block_param(head, types::I64));
        let (zero, [_, first, last]) = (self.code.ins().iconst(types::I64, 0), self.params);
        self.code.ins().jump(head, &[first.into(), zero.into()]);
        self.code.switch_to_block(head);
        let more = self.code.ins().icmp(IntCC::UnsignedLessThan, group, last);
        self.code.ins().brif(more, turn, &[], end, &[]);

        self.code.switch_to_block(turn);
        (self.group, self.lane) = (group, lane);
        self.body(&self.kernel.body, self.stop);

        self.code.switch_to_block(self.stop);
        let (next_group, next_lane) = (self.plus(group, 1), self.plus(lane, 1));
        let lanes = self.code.ins().iconst(types::I64, i64::from(lanes));
        let done = self.code.ins().icmp(IntCC::Equal, next_lane, lanes);
        let (after, within) = (
            [next_group.into(), zero.into()],
            [group.into(), next_lane.into()],
        );
        self.code.ins().brif(done, head, &after, head, &within);
        self.give(end, false);
        self.finish();
    }

    fn give(&mut self, block: Block, stopped: bool) {
        self.code.switch_to_block(block);
        let stopped = self.code.ins().iconst(types::I8, i64::from(stopped));
        self.code.ins().return_(&[stopped]);
    }

    fn finish(mut self) {
        self.code.seal_all_blocks();
        self.code.finalize(self.module.target_config());
    }

    fn plus(&mut self, a: clif::Value, b: usize) -> clif::Value {
        let b = self.code.ins().iconst(types::I64, b as i64);
        self.code.ins().iadd(a, b)
    }

    /// Translates a body, and goes to `next` if its end is reached.
    fn body(&mut self, body: &[Stmt], mut next: Block) {
        for stmt in body {
            match *stmt {
                Stmt::Break(label) => next = self.labels[&label].1,
                Stmt::Continue(label) => next = self.labels[&label].0,
                Stmt::Fault(..) | Stmt::Unreachable => next = self.stop,
                _ => self.stmt(stmt),
            }
        }
        self.code.ins().jump(next, &[]);
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match *stmt {
            Stmt::Let(value, op) => {
                let result = self.op(op);
                self.values.insert(value, result);
            }
            Stmt::Set(variable, value) => {
                let (variable, value) = (self.variable(variable), self.value(value));
                self.code.def_var(variable, value);
            }
            Stmt::Store(memory, index, value) => {
                let (address, value) = (self.address(memory, index), self.value(value));
                self.code
                    .ins()
                    .store(MemFlagsData::trusted(), value, address, 0);
            }
            Stmt::If(condition, ref yes, ref no) => {
                let [first, second, end] = [(); 3].map(|()| self.code.create_block());
                let condition = self.value(condition);
                self.code.ins().brif(condition, first, &[], second, &[]);
                for (block, body) in [(first, yes), (second, no)] {
                    if matches!(body.last(), Some(Stmt::Fault(..) | Stmt::Unreachable)) {
                        self.code.set_cold_block(block);
                    }
                    self.code.switch_to_block(block);
                    self.body(body, end);
                }
                self.code.switch_to_block(end);
            }
            Stmt::Block(label, ref body) | Stmt::Loop(label, ref body) => {
                let [start, end] = [(); 2].map(|()| self.code.create_block());
                self.labels.insert(label, (start, end));
                self.code.ins().jump(start, &[]);
                self.code.switch_to_block(start);
                self.body(
                    body,
                    if matches!(stmt, Stmt::Loop(..)) {
                        start
                    } else {
                        end
                    },
                );
                self.code.switch_to_block(end);
            }
            Stmt::Call(function) => {
                let id = self.functions[function.index()].expect("callees come first");
                let callee = self.module.declare_func_in_func(id, self.code.func);
                let call = (self.code.ins()).call(callee, &[self.params[0], self.group, self.lane]);
                let (stopped, next) = (self.code.inst_results(call)[0], self.code.create_block());
                self.code.ins().brif(stopped, self.stop, &[], next, &[]);
                self.code.switch_to_block(next);
            }
            Stmt::Fence => drop(self.code.ins().fence()),
            // A lane that waits is alone in its group.
            Stmt::Barrier | Stmt::SubgroupBarrier => {}
            _ => unreachable!("the passes leave no {stmt:?}"),
        }
    }

    pub fn value(&mut self, value: Value) -> clif::Value {
        match self.kernel.constant(value) {
            Some(constant) => self.constant(constant.ty(), constant.bits() as u64),
            None => self.values[&value],
        }
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> clif::Value {
        match ty {
            Type::F32 => self.code.ins().f32const(f32::from_bits(bits as u32)),
            Type::F64 => self.code.ins().f64const(f64::from_bits(bits)),
            _ => (self.code.ins()).iconst(
                machine_type(ty),
                (bits & (u64::MAX >> (64 - ty.bits()))) as i64,
            ),
        }
    }

    pub fn variable(&mut self, variable: Variable) -> cranelift_frontend::Variable {
        let ty = machine_type(self.kernel.variables[variable.index()]);
        *(self.variables.entry(variable)).or_insert_with(|| self.code.declare_var(ty))
    }

    pub fn address(&mut self, memory: MemoryId, index: Value) -> clif::Value {
        let mut offset = self.value(index);
        if self.kernel.ty(index).bits() < 64 {
            offset = self.code.ins().uextend(types::I64, offset);
        }
        if let Memory::Private { ty, .. } | Memory::Constant { ty, .. } = self.kernel.memory(memory)
        {
            let size = self.constant(Type::U64, ty.bytes().into());
            offset = self.code.ins().imul(offset, size);
        }
        match self.locations[memory.index()] {
            Location::Table(start) => self.plus(offset, start.expose_provenance()),
            Location::Given(position, start) => {
                let (given, at) = (self.params[0], 8 * position as i32);
                let base = self.code.ins().load(types::I64, FIXED, given, at);
                let address = self.code.ins().iadd(base, offset);
                self.plus(address, start)
            }
        }
    }

    pub fn load(&mut self, ty: Type, memory: MemoryId, index: Value) -> clif::Value {
        let flags = match (self.kernel.memory(memory), self.kernel.constant(index)) {
            (Memory::Arguments { .. }, Some(_)) => FIXED,
            _ => MemFlagsData::new().with_notrap(),
        };
        let address = self.address(memory, index);
        self.code.ins().load(machine_type(ty), flags, address, 0)
    }
}

/// A load that may be moved anywhere.
const FIXED: MemFlagsData = MemFlagsData::trusted().with_readonly().with_can_move();
