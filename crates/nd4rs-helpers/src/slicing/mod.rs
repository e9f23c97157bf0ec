//! Ops that cut arrays into parts, or join them.
