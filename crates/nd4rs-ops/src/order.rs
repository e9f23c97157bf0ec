//! A choice that two families share.

nd4rs_declarable::choice! {
    /// An order of the values of an array.
    pub enum Order {
        /// Last index fastest. Its number is the letter `c`.
        Rows = 99,
        /// First index fastest. Its number is the letter `f`.
        Columns = 102,
    }
}
