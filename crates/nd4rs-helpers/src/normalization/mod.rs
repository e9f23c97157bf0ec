//! Softmax and the normalisations.
