//! The loss curve as an SVG picture.

const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 420.0;
const LEFT: f64 = 64.0;
const RIGHT: f64 = WIDTH - 28.0;
const TOP: f64 = 44.0;
const BOTTOM: f64 = HEIGHT - 52.0;
/// How many steps the bold line averages.
const SMOOTHING: usize = 50;

/// Each step's loss as a faint line, and its running mean as a bold one.
pub fn loss_curve(losses: &[f64], title: &str) -> String {
    let last_step = losses.len().max(2) as f64 - 1.0;
    let highest = losses.iter().copied().filter(|loss| loss.is_finite()).fold(0.1, f64::max);
    let x = |step: f64| LEFT + (RIGHT - LEFT) * step / last_step;
    let y = |loss: f64| BOTTOM - (BOTTOM - TOP) * loss.min(highest) / highest;
    let text = |x: f64, y: f64, anchor: &str, words: &str| {
        format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
    };
    let line = |points: &[(f64, f64)], colour: &str, width: f64| {
        let points: Vec<_> = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        format!(r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="{width}"/>"#, points.join(" "))
    };

    let mut parts = vec![format!(r#"<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>"#)];
    for loss in ticks(highest) {
        parts.push(line(&[(LEFT, y(loss)), (RIGHT, y(loss))], "#e4e4e4", 1.0));
        parts.push(text(LEFT - 8.0, y(loss) + 4.0, "end", &format!("{loss:.2}")));
    }
    for step in ticks(last_step).filter(|step| step.fract() == 0.0) {
        parts.push(line(&[(x(step), BOTTOM), (x(step), BOTTOM + 5.0)], "black", 1.0));
        parts.push(text(x(step), BOTTOM + 20.0, "middle", &step.to_string()));
    }
    for (window, colour, width) in [(1, "#b5cfe8", 0.6), (SMOOTHING, "#17569b", 2.0)] {
        let point = |step: usize| {
            let recent = &losses[(step + 1).saturating_sub(window)..=step];
            (x(step as f64), y(recent.iter().sum::<f64>() / recent.len() as f64))
        };
        parts.push(line(&(0..losses.len()).map(point).collect::<Vec<_>>(), colour, width));
    }
    parts.push(line(&[(LEFT, TOP), (LEFT, BOTTOM), (RIGHT, BOTTOM)], "black", 1.0));
    parts.push(text(WIDTH / 2.0, 24.0, "middle", title));
    parts.push(text((LEFT + RIGHT) / 2.0, HEIGHT - 12.0, "middle", "step"));
    let label = format!("training loss (bold: mean of {SMOOTHING} steps)");
    parts.push(format!(r#"<g transform="rotate(-90)">{}</g>"#, text(-(TOP + BOTTOM) / 2.0, 18.0, "middle", &label)));

    let style = format!(r#"width="{WIDTH}" height="{HEIGHT}" font-family="sans-serif" font-size="13""#);
    format!("<svg xmlns=\"http://www.w3.org/2000/svg\" {style}>\n{}\n</svg>\n", parts.join("\n"))
}

/// A few round numbers from 0 up to `end`.
fn ticks(end: f64) -> impl Iterator<Item = f64> {
    let power = 10_f64.powf((end / 8.0).log10().floor());
    let gap =
        [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|gap| end / gap <= 8.0).unwrap_or(10.0 * power);
    (0..=(end / gap) as usize).map(move |tick| tick as f64 * gap)
}
