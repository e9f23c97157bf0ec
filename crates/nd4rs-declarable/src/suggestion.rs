//! What someone who gave an unknown name may have meant.

use std::fmt;

use crate::Op;

/// Writes "; did you mean `x`?", or nothing.
pub(crate) struct Suggestion(pub(crate) Option<&'static str>);

impl Suggestion {
    /// The argument that `name` is most likely a slip for.
    pub(crate) fn of_argument(name: &str, op: &Op) -> Suggestion {
        let name = simplify(name);
        let close = op.arguments().iter().filter_map(|argument| {
            Some((distance(&name, &simplify(argument.name()))?, argument.name()))
        });
        Suggestion(close.min().map(|(_, name)| name))
    }

    /// The op that has `name` as an alias, or else the one that it is most likely a slip for.
    pub(crate) fn of_op(name: &str, ops: impl Iterator<Item = &'static Op>) -> Suggestion {
        let simple = simplify(name);
        let spellings = ops.flat_map(|op| {
            let own = op.synonyms().iter().copied().chain([op.name()]).map(|own| (own, own));
            op.aliases().iter().map(|&alias| (alias, op.name())).chain(own)
        });
        let close = spellings.filter_map(|(spelling, meant)| {
            let other = simplify(spelling);
            let distance = distance(&simple, &other).filter(|_| !is_another_op(&simple, &other))?;
            Some((distance, spelling != name, spelling != meant, meant))
        });
        Suggestion(close.min().map(|(.., meant)| meant))
    }
}

fn simplify(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

/// The edits between two names and the difference in their lengths, if the edits are few.
fn distance(given: &str, known: &str) -> Option<(usize, usize)> {
    let (allowed, longer) = (given.len().div_ceil(3).min(3), given.len().abs_diff(known.len()));
    // Counting edits takes quadratic time, and a name can be of any length.
    let edits = (longer <= allowed).then(|| strsim::osa_distance(given, known))?;
    (edits <= allowed).then_some((edits, longer))
}

/// Whether two names that are close stand for different things all the same, as `conv3d` and
/// `conv1d` do, or `silu` and `selu`. Ops have many short names, and few letters between them.
fn is_another_op(given: &str, known: &str) -> bool {
    const LETTERS_PER_EDIT: usize = 4;
    let rank =
        |name: &str| ["1d", "2d", "3d", "4d", "5d"].iter().position(|rank| name.contains(rank));
    let has_its_letters =
        |name: &str, other: &str| name.chars().all(|letter| other.contains(letter));
    let edits = strsim::osa_distance(given, known);
    let is_reshuffled = has_its_letters(given, known) && has_its_letters(known, given);
    let is_small_slip = edits == 1 && (is_reshuffled || known.starts_with(given));
    let is_slip = edits * LETTERS_PER_EDIT < given.len() || is_small_slip;
    !is_slip || rank(given).is_some_and(|own| Some(own) != rank(known))
}

impl fmt::Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(Ok(()), |name| write!(f, "; did you mean `{name}`?"))
    }
}
