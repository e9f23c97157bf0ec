//! Fails the build if `ND4RS_OPS` has a name that is no op's.

#![allow(unused, reason = "a build without ND4RS_OPS has nothing to check")]

/// Whether `ND4RS_OPS` chose the ops of this build.
pub const IS_SELECTED: bool = option_env!("ND4RS_SELECTED_OPS").is_some();

struct NoOp;

impl NoOp {
    const fn name(&self) -> &'static str {
        ""
    }
}

macro_rules! require_op {
    ($static:ident $name:literal) => {
        const _: () = {
            // The op's own static shadows this, if there is one.
            const $static: NoOp = NoOp;
            {
                use crate::every_op::*;
                assert!(
                    nd4rs_declarable::expansion::is_selected(
                        Some(concat!($name, ",")),
                        $static.name()
                    ),
                    concat!(
                        "ND4RS_OPS names `",
                        $name,
                        "`, which is no op of an enabled family (synonyms do not count)"
                    )
                );
            }
        };
    };
}

include!(concat!(env!("OUT_DIR"), "/selection.rs"));
