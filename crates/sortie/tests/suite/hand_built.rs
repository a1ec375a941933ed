//! Small kernels written as IR, for tests of the runtime that need no macro.

use sortie::ir::{Binary, Builder, Builtin, Memory, Op, Shape, Site, Stmt, Type};
use sortie::launch::{Access, Compiled};
use sortie::{Buffer, Device, Error, Result, Slice};

/// What a [`Step`] does besides adding.
#[derive(Clone, Copy)]
pub enum Twist {
    None,
    /// Faults where the input is 0.
    Fault,
    /// Prints each input.
    Print,
    /// Takes its argument from the end of a block too large for a parameter.
    LargeArguments,
}

/// `to[i] = from[i] + n`.
pub struct Step {
    device: Device,
    compiled: &'static Compiled,
    offset: usize,
}

impl Step {
    pub fn new(device: &Device, twist: Twist) -> Result<Self> {
        static KEY: u8 = 0;
        let offset = match twist {
            Twist::LargeArguments => 40_000,
            _ => 0,
        };
        let key = (&raw const KEY as usize, twist as u128);
        let compiled = device.cached(key, || device.compile(build(twist, offset), ()))?;
        Ok(Self {
            device: device.clone(),
            compiled,
            offset: offset as usize,
        })
    }

    pub fn run<'a>(
        &self,
        to: impl Into<sortie::SliceMut<'a, u32>>,
        from: impl Into<Slice<'a, u32>>,
        n: u32,
    ) -> Result<()> {
        let (to, from) = (to.into(), from.into());
        assert_eq!(to.len(), from.len());
        let bindings = [
            to.region()?.bind(Access::Overwrite),
            from.region()?.bind(Access::Read),
        ];
        let arguments = [&vec![0; self.offset][..], &n.to_le_bytes()].concat();
        // SAFETY: the kernel touches one element of each for each item.
        unsafe { (self.device).launch(self.compiled, to.len() as u64, &bindings, &arguments) }
    }

    pub fn collect(&self, from: &Buffer<u32>, n: u32) -> Result<Buffer<u32>> {
        let mut to = self.device.zeros(from.len())?;
        self.run(&mut to, from, n).map(|()| to)
    }
}

fn build(twist: Twist, offset: u32) -> sortie::ir::Kernel {
    let mut b = Builder::new("step_by_hand", Shape::Items);
    let [to, from] = [true, false].map(|writable| b.memory(Memory::Buffer { writable, align: 4 }));
    let arguments = b.memory(Memory::Arguments { bytes: offset + 4 });
    let (item, four) = (b.op(Op::Builtin(Builtin::Item)), b.constant(4_u64));
    let at = b.binary(Binary::Mul, item, four);
    let x = b.op(Op::Load(Type::U32, from, at));
    let offset = b.constant(u64::from(offset));
    let n = b.op(Op::Load(Type::U32, arguments, offset));
    match twist {
        Twist::Fault => {
            let zero = b.constant(0_u32);
            let bad = b.binary(Binary::Eq, x, zero);
            b.push(Stmt::If(bad, vec![Stmt::Fault(Site(1), vec![n])], vec![]));
        }
        Twist::Print => b.push(Stmt::Print(Site(2), vec![x])),
        Twist::None | Twist::LargeArguments => {}
    }
    let sum = b.binary(Binary::Add, x, n);
    b.push(Stmt::Store(to, at, sum));
    b.finish()
}

/// Checks for the fault of [`Twist::Fault`] in this item, in the launch that added `n`.
#[track_caller]
pub fn assert_fault<T>(result: Result<T>, item: u64, n: u32) {
    match result {
        Err(Error::Fault(fault)) => {
            assert_eq!(
                (fault.item, fault.message),
                (item, format!("fault 1 with [{n}]"))
            );
        }
        Err(other) => panic!("not a fault: {other}"),
        Ok(_) => panic!("no fault"),
    }
}
