//! What the text so far has done to each macro.

use crate::{
    conditions::{Conditionals, Prediction, Scope},
    file::Condition,
};

/// How often a guarded text is repeated under unknown conditions. Headers that include each other
/// would otherwise be repeated exponentially often.
const MAX_GUARDED_COPIES: usize = 16;

/// Large programs have thousands of macros. A `HashMap` would cost every user's build more than
/// these few lines.
pub(crate) const BUCKETS: usize = 256;

pub(crate) enum Effect {
    /// Holds the whole directive.
    Define(Vec<u8>),
    Undef,
    /// Past the `#endif` of its guard, a macro has one of the earlier definitions.
    EndGuard,
}

/// One thing that happens to a macro.
pub(crate) struct Change {
    name: String,
    pub(crate) effect: Effect,
    /// Tells the changes that directives make apart. Zero is the state before the text.
    pub(crate) version: usize,
    /// `None` in a branch that is predicted to be skipped.
    scope: Option<Scope>,
}

pub(crate) struct Macros {
    buckets: Vec<Vec<Change>>,
    /// Some definition uses `__has_include`, so any condition may.
    pub(crate) hide_has_include: bool,
}

impl Macros {
    pub(crate) fn new() -> Self {
        let mut buckets = vec![];
        buckets.resize_with(BUCKETS, Vec::new);
        Self { buckets, hide_has_include: false }
    }

    pub(crate) fn record(&mut self, name: &str, effect: Effect, version: usize, at: &Conditionals) {
        if let Effect::Define(directive) = &effect {
            self.hide_has_include |= String::from_utf8_lossy(directive).contains("__has_include");
        }
        let scope = (!at.is_skipped()).then(|| at.scope());
        self.buckets[bucket(name)].push(Change { name: name.into(), effect, version, scope });
    }

    pub(crate) fn predict(&self, condition: &Condition, at: &Conditionals) -> Prediction {
        let (name, wants_defined) = match condition {
            Condition::Constant(true) => return Prediction::Taken,
            Condition::Constant(false) => return Prediction::Skipped,
            Condition::Other => return Prediction::Unknown,
            Condition::Defined(name) => (name, true),
            Condition::NotDefined(name) | Condition::Guard(name) => (name, false),
        };
        let (history, is_guard) = (self.history(name), matches!(condition, Condition::Guard(_)));
        let defined = match history.first() {
            Some(last) if last.is_certain(at) => match last.effect {
                Effect::Undef => Prediction::Skipped,
                _ => Prediction::Taken,
            },
            // A compiler may predefine any macro, but hardly a guard.
            None if is_guard => Prediction::Skipped,
            // Each copy has a `Define` and an `EndGuard`.
            _ if is_guard && history.len() >= 2 * MAX_GUARDED_COPIES => Prediction::Taken,
            _ => Prediction::Unknown,
        };
        if wants_defined { defined } else { defined.opposite() }
    }

    /// The changes of which one is likely to be in force, the latest first. `None` stands for no
    /// change at all. The list is empty for a name that nothing has touched.
    pub(crate) fn candidates(&self, name: &str, at: &Conditionals) -> Vec<Option<&Change>> {
        let mut candidates = vec![];
        for change in self.history(name) {
            if !matches!(change.effect, Effect::EndGuard) {
                candidates.push(Some(change));
                if change.is_certain(at) {
                    return candidates;
                }
            }
        }
        if self.buckets[bucket(name)].iter().any(|change| change.name == name) {
            candidates.push(None);
        }
        candidates
    }

    /// The changes that are not predicted to be skipped, the latest first.
    fn history(&self, name: &str) -> Vec<&Change> {
        let mut history = vec![];
        for change in self.buckets[bucket(name)].iter().rev() {
            if change.scope.is_some() && change.name == name {
                history.push(change);
            }
        }
        history
    }
}

impl Change {
    fn is_certain(&self, at: &Conditionals) -> bool {
        self.scope.is_some_and(|scope| at.is_within(scope))
    }
}

pub(crate) fn bucket(name: &str) -> usize {
    name.bytes().fold(0, |hash, byte| (hash * 31 + usize::from(byte)) % BUCKETS)
}
