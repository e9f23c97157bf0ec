//! Sums of products in Einstein's notation.

mod contraction;
mod equation;
mod term;

use nd4rs_array::{DType, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, fill, work_type};

use self::contraction::{Contractor, Terms};
use self::equation::Equation;
use self::term::{Term, among, simplify};
use crate::Result;

/// An equation such as `ij,jk->ik`.
#[derive(Clone, Copy, Debug)]
pub struct Einsum<'a>(pub &'a str);

impl Einsum<'_> {
    /// Checks the equation and its operands, and gives the shape of the result.
    pub fn output_shape(self, operands: &[SpecRef]) -> Result<Shape> {
        Ok(Equation::parse(self.0, operands.iter().copied())?.output_shape())
    }

    /// Writes the result to `z`.
    pub fn forward(self, launch: &LaunchContext, operands: &[View], z: &mut ViewMut) -> Result {
        let equation = Equation::parse(self.0, operands.iter().map(View::spec))?;
        z.spec().require_shape("z", &equation.output_shape())?;
        let contractor = contractor(launch, &equation, operands, z.dtype());
        let (mut z, output) = simplify(z.view_mut(), &equation.output)?;
        contractor.contract(terms(&equation, operands)?, &mut z, &output)
    }

    /// Each operand's gradient is the same sum, with `g` in its place and its labels as the output's.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        operands: &[View],
        g: &View,
        gradients: &mut [ViewMut],
    ) -> Result {
        let equation = Equation::parse(self.0, operands.iter().map(View::spec))?;
        g.spec().require_shape("g", &equation.output_shape())?;
        let contractor = contractor(launch, &equation, operands, g.dtype());
        let gradient_of = |position: usize| {
            let mut terms = terms(&equation, operands)?;
            let own = std::mem::replace(&mut terms[position], Term::of(g, &equation.output)?);
            // It does not vary along a label that only its operand has.
            let labels = among(&own.labels, terms.iter().fold(0, |set, term| set | term.set()));
            contractor.intermediate(labels, |z, labels| contractor.contract(terms, z, labels))
        };
        // All are computed, and so might be refused, before one is written.
        let results = (0..operands.len()).map(gradient_of).collect::<Result<Terms>>()?;
        for ((gradient, result), labels) in gradients.iter_mut().zip(results).zip(&equation.inputs)
        {
            if simplify(gradient.view(), labels)?.0.len() < gradient.len() {
                fill(launch, gradient, 0_u8)?;
            }
            let (mut diagonal, labels) = simplify(gradient.view_mut(), labels)?;
            copy(launch, &result.aligned(&labels)?, &mut diagonal)?;
        }
        Ok(())
    }
}

fn terms<'a>(equation: &Equation, operands: &[View<'a>]) -> Result<Terms<'a>> {
    operands
        .iter()
        .zip(&equation.inputs)
        .map(|(operand, labels)| Term::of(operand, labels))
        .collect()
}

fn contractor<'a>(
    launch: &'a LaunchContext,
    equation: &'a Equation,
    operands: &[View],
    result: DType,
) -> Contractor<'a> {
    let widest =
        operands.iter().fold(result, |widest, operand| work_type([widest, operand.dtype()]));
    Contractor {
        launch,
        lengths: &equation.lengths,
        work: if result.is_float() { widest } else { result },
    }
}
