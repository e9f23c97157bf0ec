//! From the frames that a loss was trained on back to labels.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::losses::{BeamResults, CtcBeam};

custom_op! {
    /// The likeliest labels of each example under connectionist temporal classification, by a prefix
    /// beam search.
    ///
    /// `logits` is `[batch, frames, classes]`. They are log-probabilities, unless `normalize` takes their
    /// log-softmax first. `lengths` has the frames of each example. A negative `blank` counts from the
    /// last class. After each frame the search keeps the `beam_width` likeliest prefixes, so it is
    /// exact if there are no more than that.
    ///
    /// It gives the `top_paths` best, best first: their labels as `[batch, top_paths, frames]`, padded
    /// with 0, the logarithms of their probabilities, and their lengths. Where fewer are possible, the
    /// rest are empty and have the logarithm −∞. An example with a NaN has the logarithm NaN.
    #[doc(alias("ctc_beam_search_decoder", "ctc_decoder"))]
    ctc_beam {
        inputs: [logits: FLOATS, lengths: TypeSet::of(&[I32, I64])],
        outputs: [labels: same_as(lengths), log_probabilities: same_as(logits), label_lengths: same_as(lengths)],
        i_args: [blank = -1, beam_width: usize = 25, top_paths: usize = 1], b_args: [normalize = false],
        shape: {
            let [batch, paths, frames] = CtcBeam { blank, beam_width, top_paths, normalize }.labels_shape(logits, lengths)?;
            ([batch, paths, frames], [batch, paths], [batch, paths])
        },
        no_gradient: "it is a decoder: train with `ctc_loss`",
    }
    |launch| CtcBeam { blank, beam_width, top_paths, normalize }
        .search(launch, logits, lengths, BeamResults { labels, log_probabilities, label_lengths })
}
