//! Histograms and other counts.
