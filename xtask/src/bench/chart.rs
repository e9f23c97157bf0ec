//! An SVG with a dot for each row, at its ratio to its peer on a logarithmic scale.

use super::kinds::KINDS;
use super::results::{Measured, THREADS, geometric_mean, ratios};

const WIDTH: f64 = 820.0;
const LEFT: f64 = 300.0;
const TOP: f64 = 44.0;
const LINE: f64 = 22.0;
const TICKS: [f64; 8] = [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0];

pub(super) fn draw(results: &[Measured]) -> String {
    let bottom = TOP + LINE * (KINDS.len() * THREADS.len()) as f64;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='10' y='22' font-weight='bold'>Speed as a ratio to the peer. A dot is a row, and a bar their geometric mean.</text>\n",
        bottom + 26.0
    );
    for tick in TICKS {
        let (x, colour) = (position(tick), if tick == 1.0 { "black" } else { "#ddd" });
        svg += &format!("<path d='M{x:.0} {TOP}V{bottom}' stroke='{colour}'/>\n");
        svg += &format!(
            "<text x='{x:.0}' y='{}' text-anchor='middle'>{tick}×</text>\n",
            bottom + 16.0
        );
    }
    let lines = KINDS.iter().flat_map(|kind| THREADS.map(|threads| (kind, threads)));
    for (index, (kind, threads)) in lines.enumerate() {
        let (y, ratios) = (TOP + LINE * (index as f64 + 0.5), ratios(kind, threads, results));
        let (colour, plural) = if threads == 1 { ("#1f6fb5", "") } else { ("#d9731a", "s") };
        svg += &format!(
            "<text x='10' y='{}'>{}, {threads} thread{plural}</text>\n",
            y + 4.0,
            kind.title
        );
        for &ratio in &ratios {
            svg += &format!(
                "<circle cx='{:.0}' cy='{y}' r='4' fill='{colour}' opacity='.5'/>\n",
                position(ratio)
            );
        }
        svg += &format!(
            "<path d='M{:.0} {}v18' stroke='black' stroke-width='2'/>\n",
            position(geometric_mean(&ratios)),
            y - 9.0
        );
    }
    svg + "</svg>\n"
}

/// A ratio beyond the scale is drawn at its end.
fn position(ratio: f64) -> f64 {
    let (low, high) = (TICKS[0], TICKS[TICKS.len() - 1]);
    LEFT + (ratio.clamp(low, high) / low).log(high / low) * (WIDTH - LEFT - 24.0)
}
