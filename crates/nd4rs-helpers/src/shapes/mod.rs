//! Ops that give the same values another shape, or tell of a shape.
