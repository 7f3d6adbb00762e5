//! The table that `Module::summary` gives.

use super::Member;
use crate::DynTensor;

pub(super) fn table(members: &[(String, Member)]) -> String {
    let mut rows = vec![["name", "shape", "dtype", "elements", ""].map(str::to_owned)];
    let (mut parameters, mut trainable, mut bytes) = (0, 0, 0);
    for (name, member) in members {
        let (value, note): (DynTensor, _) = match member {
            Member::Param(param) => {
                parameters += param.value().numel();
                (param.value().clone(), if param.value().is_tracked() { "" } else { "frozen" })
            }
            Member::Buffer(buffer) => (buffer.value(), "buffer"),
            Member::Rng(_) => continue,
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
    format!("{lines}{} parameters, {} trainable; {} bytes", grouped(parameters), grouped(trainable), grouped(bytes))
}

/// `1234567` as `1,234,567`.
fn grouped(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
