use std::io::Write;

use nd4rs::Op;

use crate::Result;
use crate::reply::write_line;

#[derive(clap::Args)]
pub(crate) struct List {
    /// Only the ops with this in their name, their family, or a name that NumPy, PyTorch or ONNX
    /// has for them, in either case
    word: Option<String>,

    /// Print each op's descriptor as a line of JSON
    #[arg(long)]
    json: bool,
}

impl List {
    pub(super) fn execute(self, out: &mut impl Write) -> Result {
        let word = self.word.unwrap_or_default().to_lowercase();
        let ops: Vec<_> = nd4rs::all_ops().filter(|op| mentions(op, &word)).collect();
        let widest = |text: fn(&Op) -> &str| ops.iter().map(|op| text(op).len()).max().unwrap_or(0);
        let (names, families) = (widest(|op| op.name()), widest(|op| op.family()));
        for op in ops {
            if self.json {
                write_line(out, op)?;
            } else {
                write!(out, "{:names$}  {:families$}  {}", op.name(), op.family(), summary(op))?;
                match op.aliases() {
                    [] => writeln!(out)?,
                    aliases => writeln!(out, " Elsewhere: {}.", aliases.join(", "))?,
                }
            }
        }
        Ok(())
    }
}

fn mentions(op: &Op, word: &str) -> bool {
    let labels = [op.name(), op.family()];
    labels
        .iter()
        .chain(op.synonyms())
        .chain(op.aliases())
        .any(|label| label.to_lowercase().contains(word))
}

/// The first paragraph of the doc, as one plain line.
fn summary(op: &Op) -> String {
    let doc = op.doc().replace('`', "");
    doc.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}
