//! The items that a foreign kernel is launched over.

/// One to three dimensions of items, as in OpenCL: `global` counts items, not groups.
///
/// ```
/// use sortie::foreign::Range;
///
/// let image = Range::new([1920, 1080]).group([16, 8]);
/// let nonces = Range::new([1 << 20]).offset([5_000_000]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range<const N: usize>(pub(crate) Extent);

/// A range of any dimension. The dimensions that it lacks have one item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    pub dimensions: usize,
    pub global: [usize; 3],
    pub group: Option<[usize; 3]>,
    pub offset: [usize; 3],
    pub shared_bytes: u32,
}

fn pad<const N: usize>(sizes: [usize; N], rest: usize) -> [usize; 3] {
    const { assert!(1 <= N && N <= 3, "a range has one to three dimensions") };
    std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(rest))
}

impl<const N: usize> Range<N> {
    /// This many items along each axis, in groups of a size that the device picks.
    pub fn new(global: [usize; N]) -> Self {
        Self(Extent {
            dimensions: N,
            global: pad(global, 1),
            group: None,
            offset: [0; 3],
            shared_bytes: 0,
        })
    }

    /// Sets the size of a group, which must divide the range along each axis.
    pub fn group(mut self, lanes: [usize; N]) -> Self {
        self.0.group = Some(pad(lanes, 1));
        self
    }

    /// Sets the index of the first item. Only OpenCL C has this.
    pub fn offset(mut self, first: [usize; N]) -> Self {
        self.0.offset = pad(first, 0);
        self
    }

    /// Sets the size of CUDA's `extern __shared__` array.
    pub fn shared_bytes(mut self, bytes: u32) -> Self {
        self.0.shared_bytes = bytes;
        self
    }
}

impl From<usize> for Range<1> {
    fn from(items: usize) -> Self {
        Self::new([items])
    }
}

impl<const N: usize> From<[usize; N]> for Range<N> {
    fn from(global: [usize; N]) -> Self {
        Self::new(global)
    }
}

/// What a kernel allows of a range.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub max_lanes: usize,
    /// The size of a group, if the kernel demands one.
    pub group: Option<[usize; 3]>,
    pub offsets: bool,
    /// The most memory that a launch may add for each group.
    pub shared_bytes: usize,
}

impl Extent {
    /// What is wrong with it for a kernel, if anything.
    #[inline]
    pub fn problem(&self, limits: &Limits) -> Option<String> {
        let show = |sizes: [usize; 3]| format!("{:?}", &sizes[..self.dimensions]);
        if self.offset != [0; 3] && !limits.offsets {
            return Some("its language has no global offset; pass one as an argument".into());
        }
        if (0..3).any(|axis| self.offset[axis].checked_add(self.global[axis]).is_none()) {
            return Some("the offset and the range add up to more than an index holds".into());
        }
        let group = self.group?;
        let lanes = group.into_iter().fold(1, usize::saturating_mul);
        if let Some(demanded) = limits.group.filter(|&demanded| demanded != group) {
            Some(format!(
                "it demands groups of {demanded:?}, not {}",
                show(group)
            ))
        } else if lanes == 0 || lanes > limits.max_lanes {
            let most = limits.max_lanes;
            Some(format!(
                "a group has 1 to {most} lanes, not {}",
                show(group)
            ))
        } else if (0..3).any(|axis| !self.global[axis].is_multiple_of(group[axis])) {
            let (global, group) = (show(self.global), show(group));
            Some(format!(
                "groups of {group} do not divide the range {global}; round the range up, and \
                 test the index in the kernel"
            ))
        } else {
            None
        }
    }
}
