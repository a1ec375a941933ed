//! Launches a kernel over groups.

use sortie_front::{Argument, Callee};
use sortie_ir::Type;

use super::Group;
use crate::kernel::native::{blamed, vectorised};
use crate::kernel::{
    Binder, Capture, Cpu, Describer, Fixed, List, Options, Origin, Recipe, Variant, runs_natively,
};
use crate::{Code, Device, Error, Kernel, Kind, Result, kernel};

/// A size in one, two or three dimensions: `n`, `(x, y)` or `(x, y, z)`.
pub trait Extent {
    /// The size along x, y and z.
    fn sides(self) -> [usize; 3];
}

impl Extent for usize {
    fn sides(self) -> [usize; 3] {
        [self, 1, 1]
    }
}

impl Extent for (usize, usize) {
    fn sides(self) -> [usize; 3] {
        [self.0, self.1, 1]
    }
}

impl Extent for (usize, usize, usize) {
    fn sides(self) -> [usize; 3] {
        self.into()
    }
}

/// A launch of groups, made by [`Device::groups`].
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing runs until `for_each`"]
pub struct Groups<'a> {
    device: &'a Device,
    counts: [usize; 3],
    lanes: [usize; 3],
    options: Options,
}

/// Groups that are divided into `count` teams of so many `lanes`.
pub(crate) struct Teams<'a> {
    pub groups: Groups<'a>,
    pub count: usize,
    pub lanes: Fixed,
}

/// The lanes in a group, unless the launch says otherwise.
const USUAL_LANES: usize = 256;
/// The most lanes in a launch, whose indices must fit a fault's record.
const MOST_LANES: usize = 1 << 47;

impl Device {
    /// So many groups, of the size that this device prefers. See [`Group`] for an example.
    pub fn groups(&self, count: impl Extent) -> Groups<'_> {
        Groups {
            device: self,
            counts: count.sides(),
            lanes: [self.group_lanes(USUAL_LANES), 1, 1],
            options: Options::default(),
        }
    }

    /// The size of group that suits this device, if a kernel could use up to `most` lanes. It is
    /// a power of two, and 1 on `cpu`.
    pub fn group_lanes(&self, most: usize) -> usize {
        let info = self.info();
        // Lanes gain nothing on a processor that runs them in turn.
        if self.runs_native() || (info.kind == Kind::Cpu && info.subgroup.is_none()) {
            return 1;
        }
        1 << most.min(self.most_lanes()).max(1).ilog2()
    }

    /// Groups with at least so many teams, each of up to `most` lanes, a power of two.
    pub(crate) fn teams(&self, count: usize, most: usize) -> Teams<'_> {
        let group = self.group_lanes(USUAL_LANES);
        let lanes = most.min(self.target().subgroup_lanes(group as u32) as usize);
        let count = count.next_multiple_of(group / lanes);
        Teams {
            groups: self.groups(count / (group / lanes)),
            count,
            lanes: Fixed(lanes as u16),
        }
    }

    fn most_lanes(&self) -> usize {
        Variant::MOST_LANES[0].min(self.info().max_lanes as usize)
    }
}

impl Groups<'_> {
    /// Sets the size of a group. On `cpu`, any size but 1 is interpreted, which is slow: to let the
    /// device choose, work the size out from [`Device::group_lanes`].
    pub fn lanes(self, lanes: impl Extent) -> Self {
        let lanes = lanes.sides();
        Self { lanes, ..self }
    }

    /// See [`Chain::fast_math`](crate::Chain::fast_math).
    pub fn fast_math(mut self) -> Self {
        self.options.fast_math = true;
        self
    }

    /// See [`Chain::unchecked`](crate::Chain::unchecked).
    ///
    /// # Safety
    ///
    /// No lane may panic.
    pub unsafe fn unchecked(mut self) -> Self {
        self.options.unchecked = true;
        self
    }

    /// Queues a kernel, which runs once for each lane of each group.
    #[track_caller]
    pub fn for_each<K: Code<(Group,), Output = ()>>(self, body: Kernel<(Group,), K>) -> Result<()> {
        self.launch(Origin::here("groups"), body)
    }

    pub(crate) fn launch<K: Code<(Group,), Output = ()>>(
        self,
        origin: Origin,
        body: Kernel<(Group,), K>,
    ) -> Result<()> {
        let (count, lanes) = self.sizes()?;
        let group = Handle(self.counts);
        let (recipe, captures) = (Recipe::new(describe::<K>), (group, (body, ())));
        let native = lanes == 1 && runs_natively(self.device, &body);
        let mut binder = Binder::new(self.device, origin, native);
        (binder.variant.lanes, binder.variant.options) = (Some(self.lanes), self.options);
        binder.allow(count * lanes);
        captures.bind_named(&["group", "body"], &mut binder)?;
        if !native {
            // SAFETY: it was bound from this kernel, and a group may have any index.
            return unsafe { binder.launch(binder.compiled(recipe)?, count) };
        }
        let view = |cpu: &mut Cpu| (group.view(cpu), body.view(cpu));
        let checked = binder.checked(recipe)?;
        binder.run(checked, count, view, |view, piece, failed| {
            vectorised(
                view,
                piece,
                #[inline(always)]
                |(group, body), piece| {
                    for index in piece {
                        let group = Group {
                            index,
                            failed,
                            ..*group
                        };
                        blamed(
                            index,
                            #[inline(always)]
                            || body.call((group,)),
                        );
                    }
                },
            );
        })
    }

    /// The number of groups, and of lanes in each.
    fn sizes(&self) -> Result<(usize, usize)> {
        let product = |sides: [usize; 3]| sides.into_iter().fold(1, usize::saturating_mul);
        let (count, lanes) = (product(self.counts), product(self.lanes));
        let ([x, y, z], most) = (self.lanes, self.device.most_lanes());
        let problem = if lanes == 0 || lanes > most || z > Variant::MOST_LANES[2] {
            let (name, deepest) = (self.device.name(), Variant::MOST_LANES[2]);
            format!(
                "a group cannot have {x} by {y} by {z} lanes: {name} allows from 1 to {most} in \
                 all, and {deepest} along z"
            )
        } else if count.saturating_mul(lanes) > MOST_LANES {
            let [x, y, z] = self.counts;
            format!("{x} by {y} by {z} groups of {lanes} lanes are too many for one launch")
        } else {
            return Ok((count, lanes));
        };
        Err(Error::InvalidArgument(problem))
    }
}

/// What a device runs for each lane, and the layout of its captures.
fn describe<K: Code<(Group,)>>(describer: &mut Describer) -> (Callee, Argument) {
    let captures = <(Handle, (Kernel<(Group,), K>, ()))>::describe(describer);
    (entry(), captures)
}

/// A device calls whichever body is in the captures, so one entry serves for all. A generic one
/// would have a type several times as long as its body's, which is slow to compile.
fn entry() -> Callee {
    let (group, body) = (Handle([0; 3]), kernel!(|_group: Group| ()));
    kernel!(|()| group.blame(group.index(), || body.call((group,)))).callee()
}

/// The number of groups, which a kernel sees as its [`Group`].
#[derive(Clone, Copy)]
struct Handle([usize; 3]);

// SAFETY: the argument is what `Compiled` says, and its counts are bound in order.
unsafe impl Capture for Handle {
    type View = Group;

    fn describe(describer: &mut Describer) -> Argument {
        let tuple = |fields: [Argument; 3]| Argument::Struct(None, fields.into());
        let lanes = describer.variant.lanes.unwrap_or([1; 3]);
        let may_wait = describer.device.info().groups_may_wait;
        tuple([
            tuple([(); 3].map(|()| describer.count())),
            tuple(lanes.map(|side| Describer::constant(Type::U64, side))),
            Describer::constant(Type::Bool, may_wait.into()),
        ])
    }

    #[inline]
    fn bind<'b>(&'b self, binder: &mut Binder<'b>) -> Result<()> {
        for (name, count) in ["groups.x", "groups.y", "groups.z"].into_iter().zip(self.0) {
            binder.named(name).count(count);
        }
        Ok(())
    }

    #[inline]
    fn view(&self, _: &mut Cpu) -> Group {
        Group {
            index: 0,
            counts: self.0.into(),
            failed: std::ptr::null(),
        }
    }
}
