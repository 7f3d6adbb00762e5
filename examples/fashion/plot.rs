//! The loss curve as an SVG picture.

use plotters::prelude::*;
use std::{error::Error, path::Path};

/// How many steps the bold line averages.
const SMOOTHING: usize = 50;

/// Draws each step's loss as a faint line, and its running mean as a bold one.
pub fn loss_curve(file: &Path, losses: &[f64], title: &str) -> Result<(), Box<dyn Error>> {
    let highest = losses.iter().copied().filter(|loss| loss.is_finite()).fold(0.1, f64::max);
    let page = SVGBackend::new(file, (720, 420)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption(title, ("sans-serif", 18))
        .margin(16)
        .x_label_area_size(40)
        .y_label_area_size(50)
        .build_cartesian_2d(0..losses.len(), 0.0..highest)?;
    let label = format!("training loss (bold: mean of {SMOOTHING} steps)");
    chart.configure_mesh().max_light_lines(1).x_desc("step").y_desc(label).draw()?;
    for (window, style) in [(1, RGBColor(181, 207, 232).into()), (SMOOTHING, RGBColor(23, 86, 155).stroke_width(2))] {
        let point = |step: usize| {
            let recent = &losses[(step + 1).saturating_sub(window)..=step];
            (step, highest.min(recent.iter().sum::<f64>() / recent.len() as f64))
        };
        chart.draw_series(LineSeries::new((0..losses.len()).map(point), style))?;
    }
    Ok(page.present()?)
}
