//! Rows that are yet to be filtered.

use super::{Node, Substitution};

/// The numbers below `len` for which every filter holds.
#[derive(Clone, Debug)]
pub(crate) struct Rows {
    pub len: usize,
    /// Each with a guess at the share of rows that it keeps.
    pub filters: Vec<(Node, f64)>,
}

impl Rows {
    pub fn all(len: usize) -> Self {
        let filters = Vec::new();
        Self { len, filters }
    }

    pub fn retain(&mut self, test: Node, share: f64) {
        if test.is_never() {
            *self = Self::all(0);
        } else if !test.is_always() && self.len > 0 {
            self.filters.push((test, share));
        }
    }

    pub fn with(&self, test: Node) -> Self {
        let mut rows = self.clone();
        rows.retain(test, 0.5);
        rows
    }

    pub fn estimate(&self) -> f64 {
        self.len as f64 * self.filters.iter().map(|filter| filter.1).product::<f64>()
    }

    /// The same filters on `len` rows, which a substitution takes to these.
    pub fn through(&self, len: usize, to: &mut Substitution) -> Self {
        let filters = self
            .filters
            .iter()
            .map(|(test, share)| (to.apply(test), *share));
        Self {
            len,
            filters: filters.collect(),
        }
    }

    /// The tests in the order in which to try them: all that are cheap as one, then the others,
    /// from the one that keeps least.
    pub(super) fn stages(&self) -> Vec<Node> {
        let (mut costly, cheap): (Vec<_>, Vec<_>) = self.filters.iter().partition(|f| f.0.gathers);
        costly.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut stages = Vec::from_iter(costly.into_iter().map(|filter| filter.0.clone()));
        // Each stage is a nested branch, so the last takes in any beyond a few.
        let late = Node::all(&stages.split_off(stages.len().min(8)));
        let cheap = Node::all(&Vec::from_iter(
            cheap.into_iter().map(|filter| filter.0.clone()),
        ));
        let all = [cheap].into_iter().chain(stages).chain([late]);
        all.filter(|stage| !stage.is_always()).collect()
    }
}
