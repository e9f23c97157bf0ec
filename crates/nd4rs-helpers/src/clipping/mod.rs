//! Ops that bound values or norms.
