use std::io::Write;

use crate::Result;
use crate::reply::write_line;

#[derive(clap::Args)]
pub(crate) struct Describe {
    /// The op's name, or a synonym
    op: String,

    /// Print the descriptor as a line of JSON
    #[arg(long)]
    json: bool,
}

impl Describe {
    pub(super) fn execute(self, out: &mut impl Write) -> Result {
        let op = nd4rs::op(&self.op)?;
        if self.json {
            return Ok(write_line(out, op)?);
        }
        writeln!(out, "{op}\n\n{}\n", op.doc().trim_end())?;
        for (label, fact) in op.facts().into_iter().chain([("Family", op.family().to_owned())]) {
            writeln!(out, "{label:10}{}", fact.replace('`', ""))?;
        }
        Ok(())
    }
}
