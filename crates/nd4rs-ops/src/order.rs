//! A choice that two families share.

nd4rs_declarable::choice! {
    /// An order of the values of an array.
    pub enum Order {
        /// Row-major: the last index varies fastest. Its number is the letter `c`.
        Rows = 99,
        /// Column-major: the first index varies fastest. Its number is the letter `f`.
        Columns = 102,
    }
}
