//! Quotients and remainders.
