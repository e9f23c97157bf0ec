//! Reads an equation such as `ij,jk->ik` against the operands' shapes.

use nd4rs_array::{ArrayError, MAX_RANK, Shape, SpecRef, require_shape};
use smallvec::SmallVec;

use crate::Result;

/// The labels below this are the letters, and those from it on the axes of an ellipsis.
const LETTERS: usize = 52;
const ALPHABET: &[u8; LETTERS] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const LABELS: usize = LETTERS + MAX_RANK;
/// Choosing the order of the products takes time in the fourth power of their number.
const MOST_OPERANDS: usize = 32;

/// A label for each axis of an array.
pub(super) type Labels = Shape;

/// The length of each label's axes, but for those of length 1, which broadcast.
pub(super) type Lengths = [usize; LABELS];

pub(super) struct Equation {
    pub(super) inputs: SmallVec<[Labels; 4]>,
    pub(super) output: Labels,
    pub(super) lengths: Lengths,
}

impl Equation {
    pub(super) fn parse<'a>(
        text: &str,
        operands: impl ExactSizeIterator<Item = SpecRef<'a>>,
    ) -> Result<Equation> {
        let count = operands.len();
        require_shape!(
            count <= MOST_OPERANDS,
            "takes {MOST_OPERANDS} operands at most, but got {count}"
        );
        let (left, right) =
            text.split_once("->").map_or((text, None), |(left, right)| (left, Some(right)));
        let terms = left.split(',').count();
        require_shape!(terms == count, "the equation is for {terms} operands, but got {count}");

        let mut equation =
            Equation { inputs: SmallVec::new(), output: [].into(), lengths: [1; LABELS] };
        for (position, (term, operand)) in left.split(',').zip(operands).enumerate() {
            let subscripts = Subscripts::parse(term)?;
            let spare = operand.rank().checked_sub(subscripts.letters.len());
            let Some(spare) = spare.filter(|&spare| spare == 0 || subscripts.ellipsis.is_some())
            else {
                let term = term.trim();
                let message = format!(
                    "`{term}` does not name each axis of operand {position}, which is {operand}"
                );
                return Err(ArrayError::Shape(message));
            };
            equation.add_input(subscripts.labels(spare), position, operand)?;
        }
        equation.output = equation.output_labels(right)?;
        Ok(equation)
    }

    pub(super) fn output_shape(&self) -> Shape {
        shape_of(&self.output, &self.lengths)
    }

    fn add_input(&mut self, labels: Labels, position: usize, operand: SpecRef) -> Result {
        let axes = || labels.iter().zip(operand.shape());
        for (&label, &len) in axes() {
            let own = axes().find(|(other, _)| **other == label).map_or(len, |(_, &len)| len);
            let known = if own != len { own } else { self.lengths[label] };
            require_shape!(
                own == len && (known == len || known == 1 || len == 1),
                "`{}` has length {known}, but {len} in operand {position}, which is {operand}",
                name_of(label)
            );
            self.lengths[label] = if len == 1 { known } else { len };
        }
        self.inputs.push(labels);
        Ok(())
    }

    /// With no `term`, they are the ellipsis and then the letters that come once, in ASCII's order.
    fn output_labels(&self, term: Option<&str>) -> Result<Labels> {
        let uses = |label: usize| {
            self.inputs
                .iter()
                .flat_map(|labels| labels.iter())
                .filter(|&&other| other == label)
                .count()
        };
        let in_ellipsis =
            |labels: &Labels| labels.iter().filter(|&&label| label >= LETTERS).count();
        let spare = self.inputs.iter().map(in_ellipsis).max().unwrap_or(0);
        let Some(term) = term else {
            let letters = (0..LETTERS).filter(|&label| uses(label) == 1).collect();
            return Ok(Subscripts { letters, ellipsis: Some(0) }.labels(spare));
        };
        let labels = Subscripts::parse(term)?.labels(spare);
        for (at, &label) in labels.iter().enumerate() {
            let fault = match uses(label) {
                0 => "is in no operand",
                _ if labels[..at].contains(&label) => "comes twice",
                _ => continue,
            };
            return Err(ArrayError::Value(format!("the output's `{}` {fault}", name_of(label))));
        }
        Ok(labels)
    }
}

pub(super) fn shape_of(labels: &[usize], lengths: &Lengths) -> Shape {
    labels.iter().map(|&label| lengths[label]).collect()
}

fn name_of(label: usize) -> String {
    ALPHABET.get(label).map_or("...".to_owned(), |&letter| char::from(letter).to_string())
}

/// One term of an equation.
struct Subscripts {
    letters: Labels,
    /// The number of letters before it.
    ellipsis: Option<usize>,
}

impl Subscripts {
    fn parse(term: &str) -> Result<Subscripts> {
        let letters = |text: &str| {
            let label = |symbol: char| {
                ALPHABET.iter().position(|&letter| char::from(letter) == symbol).ok_or_else(|| {
                    ArrayError::Value(format!(
                        "a term of the equation can have letters and one `...`, but has `{symbol}`"
                    ))
                })
            };
            // One too many is enough for the rank to be refused.
            let symbols = text.chars().filter(|symbol| !symbol.is_whitespace());
            symbols.take(MAX_RANK + 1).map(label).collect::<Result<Labels>>()
        };
        let Some((before, after)) = term.split_once("...") else {
            return Ok(Subscripts { letters: letters(term)?, ellipsis: None });
        };
        let (before, after) = (letters(before)?, letters(after)?);
        Ok(Subscripts {
            ellipsis: Some(before.len()),
            letters: before.iter().chain(&*after).copied().collect(),
        })
    }

    /// With `spare` axes for the ellipsis. Those of all terms line up at their ends, as in broadcasting.
    fn labels(self, spare: usize) -> Labels {
        let Some(at) = self.ellipsis else { return self.letters };
        let (before, after) = self.letters.split_at(at);
        before.iter().copied().chain(LABELS - spare..LABELS).chain(after.iter().copied()).collect()
    }
}
