//! Guesses a query's times, in seconds. SQLite's are guessed low and a device's high, so that a
//! doubt goes to SQLite.

use std::sync::LazyLock;

use sortie::Kind;

use crate::Result;
use crate::load::{READ, Size};
use crate::places::{Place, Places};
use crate::plan::{Fold, Plan};
use crate::sqlite::{Catalog, Steps};

/// SQLite's time for a row that it scans, counts or sorts.
const SCANNED: f64 = 30e-9;
const COUNTED: f64 = 2e-9;
const SORTED: f64 = 100e-9;
/// The least time that it takes for a function.
const CALLED: f64 = 40e-9;
/// One core's time for a value in a kernel, for one of SQLite's functions, for `LIKE`, and to find a
/// text's place among many.
const VALUE: f64 = 1.5e-9;
const CALL: f64 = 400e-9;
const LIKE: f64 = 50e-9;
const RANKED: f64 = 300e-9;
/// A GPU's time for a value, and the time of a launch and its wait on any device.
const VALUE_ON_GPU: f64 = 2e-11;
const LAUNCH: f64 = 5e-5;
/// The time to compile a kernel on `cpu`, for a GPU, and for a driver that runs on the processor.
const COMPILED: [f64; 3] = [8e-3, 0.25, 1.0];
/// The parts of expressions that take as long to compile as a kernel does.
const PARTS_IN_A_KERNEL: f64 = 30.0;
/// The time to open a GPU and start its compiler.
const OPENED: f64 = 1.5;

pub(super) static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
/// How much quicker all the cores are than one. Memory and the system do not keep up with many.
static SPEEDUP: LazyLock<f64> = LazyLock::new(|| (*CORES as f64).powf(0.8));

/// What is expected of a plan, for one version of its tables.
pub(super) struct Costs {
    /// The least time that SQLite is likely to take.
    pub sqlite: f64,
    sizes: Vec<Size>,
    values: f64,
    /// One core's time for what is worked out from its columns and then kept.
    derived: f64,
}

impl Costs {
    pub fn of(catalog: &Catalog, plan: &Plan, steps: &Steps) -> Result<Self> {
        let sizes = plan.scans.iter().map(|scan| Size::of(catalog, scan));
        let sizes = sizes.collect::<Result<Vec<_>>>()?;
        let values = plan.scans.iter().zip(&sizes);
        let values =
            values.map(|(scan, size)| size.rows * (scan.times * scan.columns.len()) as f64);
        let longest = sizes.iter().map(|size| size.rows).fold(0.0, f64::max);
        let called = (plan.calls - plan.likes) as f64 * CALL + plan.likes as f64 * LIKE;
        let ranked = sizes
            .iter()
            .filter(|_| plan.ranks)
            .map(|size| size.rows * size.texts as f64 * RANKED);
        Ok(Self {
            sqlite: in_sqlite(plan, steps, &sizes),
            values: values.sum(),
            derived: longest * called + ranked.sum::<f64>(),
            sizes,
        })
    }

    pub fn derived(&self) -> f64 {
        self.derived / *SPEEDUP
    }

    /// The time to load the scans that are not ready.
    pub fn load(&self, is_ready: impl IntoIterator<Item = bool>) -> f64 {
        let scans = self.sizes.iter().zip(is_ready).filter(|scan| !scan.1);
        scans
            .map(|(size, _)| size.serial + size.shared / *SPEEDUP)
            .sum()
    }

    /// The time of a run for which all is ready.
    pub fn run(&self, plan: &Plan, place: Place) -> f64 {
        let each = match place {
            Place::Host => VALUE / *SPEEDUP,
            Place::Driver => VALUE_ON_GPU,
        };
        self.values * each + plan.kernels as f64 * LAUNCH
    }
}

/// The time to open a device, if it is not open, and to compile a plan for it.
pub(super) fn start(plan: &Plan, places: &Places, place: Place) -> f64 {
    let (opened, each) = match (place, places.store(place)) {
        (Place::Host, _) => (0.0, COMPILED[0]),
        (_, Some(store)) if store.device.info().kind == Kind::Cpu => (0.0, COMPILED[2]),
        (_, Some(_)) => (0.0, COMPILED[1]),
        (_, None) => (OPENED, COMPILED[1]),
    };
    opened + each * (plan.kernels as f64 + plan.parts as f64 / PARTS_IN_A_KERNEL)
}

fn in_sqlite(plan: &Plan, steps: &Steps, sizes: &[Size]) -> f64 {
    let (select, grouping) = (&plan.select, plan.select.grouping.as_ref());
    let may_stop = select.limit.is_some()
        && grouping.is_none_or(|grouping| !grouping.keys.is_empty())
        && !steps.sort_for("FOR ORDER BY")
        && !steps.sort_for("GROUP BY");
    if may_stop || plan.has_inner_limit {
        return 0.0;
    }
    let only_counts = grouping.is_some_and(|grouping| {
        let mut functions = grouping.aggregates.iter().map(|one| &one.function);
        functions.all(|function| *function == Fold::Count)
    });
    let each = match plan.scans.iter().all(|scan| scan.columns.is_empty()) && only_counts {
        true => COUNTED,
        false if select.filters.is_empty() && steps.sort_for("GROUP BY") => SCANNED + SORTED,
        false => SCANNED,
    };
    let each = each
        + if select.filters.is_empty() {
            CALLED * plan.calls.min(2) as f64
        } else {
            0.0
        };
    let time = |rest: &str| {
        let (lower, by_index) = (rest.to_ascii_lowercase(), rest.contains("INDEX"));
        // A partial index may hold few of its table's rows.
        let name = lower.split(" using ").next();
        let name = name.filter(|_| select.filters.is_empty() || !by_index)?;
        let is_it =
            |known: &&(String, _)| name == known.0 || name.ends_with(&format!(".{}", known.0));
        let table = &plan.names.iter().find(is_it)?.1;
        let size = sizes[plan.scans.iter().position(|scan| scan.table.is(table))?];
        Some(size.rows * each + if by_index { 0.0 } else { size.bytes * READ })
    };
    steps.scanned().filter_map(time).sum()
}
