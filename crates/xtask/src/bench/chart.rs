//! A bar chart in SVG.

const WIDTH: usize = 760;
const ROW: usize = 28;
/// Where the labels end and the bars begin.
const AXIS: usize = 330;
const LONGEST_BAR: f64 = 340.0;

pub(super) struct Bar {
    /// Free of markup.
    pub(super) label: String,
    pub(super) value: f64,
    pub(super) is_ours: bool,
}

pub(super) fn draw(title: &str, bars: &[Bar]) -> String {
    let (height, greatest) = ((bars.len() + 2) * ROW, bars.iter().map(|bar| bar.value).fold(0.0, f64::max));
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="13">"#
        ),
        // A background of its own keeps it readable on a dark page.
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
        format!(r#"<text x="{AXIS}" y="{ROW}" font-weight="bold">{title}</text>"#),
    ];
    for (row, Bar { label, value, is_ours }) in (2..).zip(bars) {
        let (baseline, length) = (row * ROW, (LONGEST_BAR * value / greatest).ceil() as usize);
        let colour = if *is_ours { "#0b6bcb" } else { "#8a929b" };
        lines.extend([
            format!(r#"<text x="{}" y="{baseline}" text-anchor="end">{label}</text>"#, AXIS - 8),
            format!(r#"<rect x="{AXIS}" y="{}" width="{length}" height="20" fill="{colour}"/>"#, baseline - 14),
            format!(r#"<text x="{}" y="{baseline}">{}</text>"#, AXIS + length + 6, rounded(*value)),
        ]);
    }
    lines.join("\n") + "\n</svg>\n"
}

/// To whole thousands, with separators, if it has five digits or more.
fn rounded(value: f64) -> String {
    match (value / 1e3).round() as u64 {
        0..10 => format!("{value:.0}"),
        thousands @ 10..1000 => format!("{thousands},000"),
        thousands => format!("{},{:03},000", thousands / 1000, thousands % 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_are_in_proportion_and_show_their_values() {
        let bar = |value| Bar { label: String::new(), value, is_ours: true };
        let chart = draw("", &[bar(2_040_400.0), bar(510_100.0), bar(950.0)]);
        for part in [r#"width="340""#, ">2,040,000<", r#"width="85""#, ">510,000<", r#"width="1""#, ">950<"] {
            assert!(chart.contains(part), "{part} is not in {chart}");
        }
    }
}
