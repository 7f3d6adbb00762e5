//! The table that `Module::summary` gives.

use super::{Member, WeightForm};
use crate::DynTensor;

pub(super) fn table(members: &[(String, Member)]) -> String {
    let mut rows = vec![["name", "shape", "dtype", "elements", ""].map(str::to_owned)];
    let (mut parameters, mut trainable, mut quantized, mut bytes) = (0, 0, 0, 0);
    for (name, member) in members {
        let mut counted = |value: &DynTensor| {
            parameters += value.numel();
            (value.clone(), if value.is_tracked() { "" } else { "frozen" })
        };
        let (value, note) = match member {
            Member::Parameter(param) => counted(param.value()),
            Member::Weight(weight) | Member::Table(weight) => match weight.form() {
                WeightForm::Float(param) => counted(param.value()),
                WeightForm::Quantized(weights) => {
                    let (count, scheme) = (weights.shape().iter().product(), weights.scheme());
                    (quantized, bytes) = (quantized + count, bytes + weights.size_in_bytes());
                    let (shape, dtype) = (weights.shape_text().to_string(), scheme.label());
                    rows.push([name.clone(), shape, dtype, grouped(count), scheme.to_string()]);
                    continue;
                }
            },
            Member::Buffer(buffer) => (buffer.value(), "buffer"),
            Member::Generator(_) | Member::Layer(_) => continue,
        };
        trainable += if value.is_tracked() { value.numel() } else { 0 };
        bytes += value.numel() * value.dtype().size_in_bytes();
        rows.push([
            name.clone(),
            value.shape_text().to_string(),
            value.dtype().to_string(),
            grouped(value.numel()),
            note.into(),
        ]);
    }

    let [name_width, shape_width, dtype_width, count_width] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |[name, shape, dtype, count, note]: &[String; 5]| {
        let line =
            format!("{name:name_width$}  {shape:shape_width$}  {dtype:dtype_width$}  {count:>count_width$}  {note}");
        format!("{}\n", line.trim_end())
    };
    let lines: String = rows.iter().map(line).collect();
    let quantized = if quantized > 0 { format!("; {} quantized weights", grouped(quantized)) } else { String::new() };
    format!(
        "{lines}{} parameters, {} trainable{quantized}; {} bytes",
        grouped(parameters),
        grouped(trainable),
        grouped(bytes)
    )
}

/// `1234567` as `1,234,567`.
fn grouped(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
