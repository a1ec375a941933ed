//! Translates a program to x86-64, as [`interpret`](super::interpret) would run it.
//!
//! A program runs for a third of a millisecond, which is less than a compiler would take over it.
//! So each instruction is written out as it comes, and each register of the machine has one of the
//! processor's: `r8` to `r15` for the integers, and `xmm0` to `xmm11` for the floats.

use std::cell::RefCell;

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, DynasmLabelApi, VecAssembler, dynasm};
use region::{Allocation, Protection};

use super::program::{A, F, Instruction, LONGEST, MODE, Op, REGISTERS, SCALE, ZERO};

/// It takes the file and the scratchpad.
pub type Entry = unsafe extern "sysv64" fn(*mut u64, *mut u64);

/// No instruction takes 64 bytes, and nor does the start or the end take 512.
const ROOM: usize = 64 * LONGEST + 1024;
/// The floats' control word that Rust assumes. Its flag for an inexact result is set already, since
/// some processors are slow to set it.
const CONTROL: i32 = 0x1fa0;

thread_local! {
    /// To change its protection for each program would make the threads queue in the system.
    static MEMORY: RefCell<Option<Allocation>> =
        RefCell::new(region::alloc(ROOM, Protection::READ_WRITE_EXECUTE).ok());
}

/// The program's code, until this thread translates another. A system may refuse memory for it.
pub fn translate(instructions: &[Instruction], masks: [u64; 2], v2: bool) -> Option<Entry> {
    MEMORY.with_borrow_mut(|memory| {
        let start = memory.as_mut()?.as_mut_ptr::<u8>();
        let code = assemble(instructions, masks, v2).filter(|code| code.len() <= ROOM)?;
        // SAFETY: the memory has room, only this thread runs it, and the code is such a function.
        unsafe {
            start.copy_from_nonoverlapping(code.as_ptr(), code.len());
            Some(std::mem::transmute::<*mut u8, Entry>(start))
        }
    })
}

struct Code(VecAssembler<X64Relocation>);

macro_rules! emit {
    ($code:ident $($line:tt)*) => {
        dynasm!($code.0; .arch x64; .alias file, rdi; .alias pad, rsi $($line)*)
    };
}

fn assemble(instructions: &[Instruction], masks: [u64; 2], v2: bool) -> Option<Vec<u8>> {
    let mut code = Code(VecAssembler::new(0));
    code.0.reserve_ops(ROOM);
    let labels = Vec::from_iter(instructions.iter().map(|_| code.0.new_dynamic_label()));
    code.start(masks);
    for (this, &label) in instructions.iter().zip(&labels) {
        emit!(code; =>label);
        code.instruction(this, v2);
        if this.op == Op::Branch {
            emit!(code; jz =>labels[this.target as usize]);
        }
    }
    code.end();
    code.0.finalize().ok()
}

/// The register for an integer word of the file.
fn integer(word: u8) -> u8 {
    8 + word % 8
}

/// The register for a pair of float words.
fn float(word: u8) -> u8 {
    word.wrapping_sub(F as u8) / 2 % 16
}

fn offset(word: usize) -> i32 {
    8 * word as i32
}

impl Code {
    /// Loads the registers. `xmm13` and `xmm14` confine a divisor, and `xmm15` scales.
    fn start(&mut self, masks: [u64; 2]) {
        emit!(self; push r12; push r13; push r14; push r15);
        for word in 0..F {
            emit!(self; mov Rq(integer(word as u8)), [file + offset(word)]);
        }
        // The halves were stored one by one, and a wider load would wait for them.
        for word in (F..REGISTERS).step_by(2) {
            let register = float(word as u8);
            emit!(self
                ; movq Rx(register), QWORD [file + offset(word)]
                ; movhps Rx(register), QWORD [file + offset(word + 1)]
            );
        }
        emit!(self
            ; pcmpeqd xmm13, xmm13
            ; psrlq xmm13, 8
            ; mov rax, QWORD masks[0] as i64
            ; movq xmm14, rax
            ; mov rax, QWORD masks[1] as i64
            ; movq xmm12, rax
            ; punpcklqdq xmm14, xmm12
            ; movups xmm15, [file + offset(SCALE)]
            ; mov rax, [file + offset(MODE)]
        );
        self.round();
    }

    /// Stores the registers that can change, and rounds to the nearest again.
    fn end(&mut self) {
        for word in 0..F {
            emit!(self; mov [file + offset(word)], Rq(integer(word as u8)));
        }
        for word in (F..A).step_by(2) {
            emit!(self; movups [file + offset(word)], Rx(float(word as u8)));
        }
        emit!(self
            ; mov DWORD [rsp - 8], CONTROL
            ; ldmxcsr [rsp - 8]
            ; pop r15; pop r14; pop r13; pop r12
            ; ret
        );
    }

    /// Takes the rounding mode from `rax`. The processor numbers the modes as RandomX does.
    fn round(&mut self) {
        emit!(self
            ; and eax, 3
            ; mov [file + offset(MODE)], rax
            ; shl eax, 13
            ; or eax, CONTROL
            ; mov [rsp - 8], eax
            ; ldmxcsr [rsp - 8]
        );
    }

    /// Puts in `rax` the offset in the scratchpad that the operand addresses.
    fn address(&mut self, this: &Instruction) {
        let (mask, imm) = ((1 << this.bits) - 8, this.imm as i32);
        match this.src as usize {
            ZERO => emit!(self; mov eax, imm & mask),
            _ => emit!(self; lea eax, [Rq(integer(this.src)) + imm]; and eax, mask),
        }
    }

    /// Gives a register that holds the operand, or what that addresses.
    fn operand(&mut self, this: &Instruction) -> u8 {
        const RCX: u8 = 1;
        match this.op {
            Op::AddLoaded
            | Op::SubLoaded
            | Op::MulLoaded
            | Op::MulHighLoaded
            | Op::MulHighSignedLoaded
            | Op::XorLoaded => {
                self.address(this);
                emit!(self; mov rcx, [pad + rax]);
            }
            _ if this.src as usize != ZERO => return integer(this.src),
            _ => match i32::try_from(this.imm as i64) {
                Ok(short) => emit!(self; mov rcx, short),
                Err(_) => emit!(self; mov rcx, QWORD this.imm as i64),
            },
        }
        RCX
    }

    /// Puts in `xmm12` the halves of what the operand addresses, as floats.
    fn widen(&mut self, this: &Instruction) {
        self.address(this);
        emit!(self; cvtdq2pd xmm12, QWORD [pad + rax]);
    }

    /// Writes an instruction. A branch only sets the zero flag if it is to be taken.
    fn instruction(&mut self, this: &Instruction, v2: bool) {
        let (dst, src, imm) = (integer(this.dst), integer(this.src), this.imm as i32);
        let (x, y) = (float(this.dst), float(this.src));
        macro_rules! join {
            ($instruction:ident) => {{
                let other = self.operand(this);
                emit!(self; $instruction Rq(dst), Rq(other))
            }};
        }
        match this.op {
            Op::AddShifted => match this.bits {
                0 => emit!(self; lea Rq(dst), [Rq(dst) + Rq(src) + imm]),
                1 => emit!(self; lea Rq(dst), [Rq(dst) + Rq(src) * 2 + imm]),
                2 => emit!(self; lea Rq(dst), [Rq(dst) + Rq(src) * 4 + imm]),
                _ => emit!(self; lea Rq(dst), [Rq(dst) + Rq(src) * 8 + imm]),
            },
            Op::AddLoaded => join!(add),
            Op::Sub | Op::SubLoaded => join!(sub),
            Op::Mul | Op::MulLoaded => join!(imul),
            Op::Xor | Op::XorLoaded => join!(xor),
            Op::MulHigh | Op::MulHighLoaded => {
                let other = self.operand(this);
                emit!(self; mov rax, Rq(dst); mul Rq(other); mov Rq(dst), rdx);
            }
            Op::MulHighSigned | Op::MulHighSignedLoaded => {
                let other = self.operand(this);
                emit!(self; mov rax, Rq(dst); imul Rq(other); mov Rq(dst), rdx);
            }
            Op::RotateRight => {
                let other = self.operand(this);
                emit!(self; mov ecx, Rd(other); ror Rq(dst), cl);
            }
            Op::RotateLeft => {
                let other = self.operand(this);
                emit!(self; mov ecx, Rd(other); rol Rq(dst), cl);
            }
            Op::Swap => emit!(self; xchg Rq(dst), Rq(src)),
            Op::FloatSwap => emit!(self; shufpd Rx(x), Rx(x), 1),
            Op::FloatAdd => emit!(self; addpd Rx(x), Rx(y)),
            Op::FloatAddLoaded => {
                self.widen(this);
                emit!(self; addpd Rx(x), xmm12);
            }
            Op::FloatSub => emit!(self; subpd Rx(x), Rx(y)),
            Op::FloatSubLoaded => {
                self.widen(this);
                emit!(self; subpd Rx(x), xmm12);
            }
            Op::FloatScale => emit!(self; xorps Rx(x), xmm15),
            Op::FloatMul => emit!(self; mulpd Rx(x), Rx(y)),
            Op::FloatDivLoaded => {
                self.widen(this);
                emit!(self; andps xmm12, xmm13; orps xmm12, xmm14; divpd Rx(x), xmm12);
            }
            Op::FloatSqrt => emit!(self; sqrtpd Rx(x), Rx(x)),
            Op::Branch => emit!(self; add Rq(dst), imm; test Rq(dst), 0xff << this.bits),
            Op::SetRounding => {
                emit!(self; mov rax, Rq(dst); ror rax, imm as i8 & 63);
                if v2 {
                    emit!(self; test al, 60; jnz >kept);
                }
                self.round();
                emit!(self; kept:);
            }
            Op::Store => {
                self.address(this);
                emit!(self; mov [pad + rax], Rq(dst));
            }
            Op::MulReciprocal | Op::Negate | Op::Nothing => {}
        }
    }
}
