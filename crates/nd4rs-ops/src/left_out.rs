//! The ops of libnd4j that nd4rs does without, by their names and synonyms.

use nd4rs_declarable::expansion::{LeftOut, inventory};

inventory::submit!(LeftOut {
    names: "Conditional cond Return return Scope scope Switch switch if While while expose Enter enter",
    reason: "it is control flow for TensorFlow 1's graphs, and computes nothing",
});

inventory::submit!(LeftOut {
    names:
        "clone_list create_list gather_list pick_list read_list scatter_list size_list split_list
        stack_list unstack_list write_list
        TensorArrayV3 TensorArrayConcatV3 TensorArrayCreateV3 TensorArrayGatherV3
        TensorArrayIdentityV3 TensorArrayReadV3 TensorArrayScatterV3 TensorArraySizeV3
        TensorArraySplitV3 TensorArrayWriteV3
        tensorarrayv3 tensorarrayconcatv3 tensorarraycreatev3 tensorarraygatherv3
        tensorarrayidentityv3 tensorarrayreadv3 tensorarrayscatterv3 tensorarraysizev3
        tensorarraysplitv3 tensorarraywritev3",
    reason: "an op takes arrays, and not TensorFlow 1's lists of them",
});

inventory::submit!(LeftOut {
    names: "compat_string_split split_string",
    reason: "arrays hold no strings",
});

inventory::submit!(LeftOut {
    names: "cbow skipgram barnes_edge_forces barnes_gains barnes_symmetrized cell_contains
        decode_bitmap decode_threshold encode_bitmap encode_threshold",
    reason: "it is a private step of Deeplearning4j's word2vec, t-SNE or gradient compression",
});

inventory::submit!(LeftOut {
    names: "get_seed set_seed",
    reason: "there is no global generator: each random op takes a seed",
});

inventory::submit!(LeftOut {
    names: "print_affinity print_variable",
    reason: "an op prints nothing: an array implements `Display`",
});

inventory::submit!(LeftOut {
    names: "alpha_dropout_bp broadcastgradientargs BroadcastGradientArgs",
    reason: "nothing calls it",
});
