//! Elementary and special functions, value by value.
