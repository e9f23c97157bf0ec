//! Publishes a whole run: this CPU's section of docs/performance.md, and its page of every row.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use heck::ToKebabCase;
use nd4rs_execution::LaunchContext;

use super::report::{self, duration};
use super::results::Measured;
use super::{chart, limits};

const MARKER: &str = "<!-- `cargo xtask bench --peers` writes its CPU's section below. -->\n";

pub(super) fn publish(root: &Path, results: &[Measured], versions: &str) -> Result<()> {
    let (cpu, level) = (limits::cpu_name(), LaunchContext::global().simd());
    let (file, folder) = (cpu.to_kebab_case(), root.join("docs/performance"));
    let page = format!(
        "# {cpu}\n\n\
         `cargo xtask bench --peers` writes this page. [Performance](../performance.md) has the \
         method and the targets.\n\n\
         - Level: `{level}`.\n- Peers: {versions}.\n- Limits of one core: {}.\n\n\
         ![Each row's speed as a ratio to its peer]({file}.svg)\n{}",
        limits_of_one_core()?,
        report::every_row(results)
    );
    fs::create_dir_all(&folder)?;
    fs::write(folder.join(format!("{file}.md")), page)?;
    fs::write(folder.join(format!("{file}.svg")), chart::draw(results))?;

    let section = format!(
        "\nAt the level `{level}`. [Its own page](performance/{file}.md) has every row.\n\n{}\n\
         The rows that trail, worst first:\n\n{}",
        report::targets(results),
        report::trailing(results)
    );
    let path = root.join("docs/performance.md");
    Ok(fs::write(&path, with_section(&fs::read_to_string(&path)?, &cpu, &section)?)?)
}

/// `page` with `section` under the heading `cpu`, and the other CPUs' sections as they were.
fn with_section(page: &str, cpu: &str, section: &str) -> Result<String> {
    let (introduction, results) =
        page.split_once(MARKER).context("docs/performance.md has lost its marker")?;
    let mut sections: BTreeMap<_, _> =
        results.split("\n## ").filter_map(|section| section.split_once('\n')).collect();
    sections.insert(cpu, section);
    let sections = sections.iter().map(|(cpu, section)| format!("\n## {cpu}\n{section}"));
    Ok(format!("{introduction}{MARKER}{}", sections.collect::<String>()))
}

fn limits_of_one_core() -> Result<String> {
    Ok(format!(
        "a plain copy of 65,536 f32 values takes {} and one of 1,048,576 takes {}; \
         the FMA peak in f32 is {:.0} GFLOP/s",
        duration(limits::copy(1 << 16)?),
        duration(limits::copy(1 << 20)?),
        limits::fma_peak()? / 1e9
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::kinds::{KINDS, PYTORCH};
    use crate::bench::results::THREADS;

    #[test]
    fn only_the_rows_that_trail_reach_the_main_page() {
        let (root, kind) = (tempfile::tempdir().unwrap(), &KINDS[0]);
        let docs = root.path().join("docs");
        fs::create_dir(&docs).unwrap();
        fs::write(docs.join("performance.md"), MARKER).unwrap();
        let mut results = Vec::new();
        for threads in THREADS {
            for (row, ratio) in (kind.rows)().into_iter().zip([0.75, 3.0, 0.5]) {
                results.push(Measured {
                    kind,
                    row,
                    threads,
                    ours: 1.0,
                    peers: vec![(PYTORCH, ratio)],
                });
            }
        }
        publish(root.path(), &results, "torch 1").unwrap();
        let places = |path: &str| {
            let page = fs::read_to_string(docs.join(path)).unwrap();
            ["0.50", "0.75", "3.00"].map(|ratio| page.find(&format!("{ratio}× {PYTORCH}")))
        };
        assert!(
            matches!(places("performance.md"), [Some(worst), Some(next), None] if worst < next)
        );
        let own_page = format!("performance/{}.md", limits::cpu_name().to_kebab_case());
        assert!(places(&own_page).iter().all(Option::is_some));
    }

    #[test]
    fn a_run_replaces_only_its_own_section() {
        let page = |sections: &str| format!("## Method\n{MARKER}{sections}");
        let both = with_section(&page("\n## B\n\nb\n"), "A", "\na\n").unwrap();
        assert_eq!(both, page("\n## A\n\na\n\n## B\n\nb\n"));
        let again = with_section(&both, "A", "\nnew\n").unwrap();
        assert_eq!(again, page("\n## A\n\nnew\n\n## B\n\nb\n"));
    }
}
