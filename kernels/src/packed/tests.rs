use half::{bf16, f16};

use super::block::Block;
use super::{Format, PANEL, Packed};
use crate::testing::{assert_close, on_every_isa, random_floats, random_words};
use crate::{Isa, Vectors};

/// Rows of blocks, with what they stand for.
struct Case {
    format: Format,
    shape: [usize; 2],
    blocks: Vec<u8>,
    words: Vec<u32>,
    weights: Vec<f32>,
}

impl Case {
    /// Every bit is random, but for those of the floats.
    fn random(format: Format, shape: [usize; 2]) -> Case {
        Case::of(format, shape, |_| {})
    }

    fn of(format: Format, shape @ [rows, columns]: [usize; 2], change: impl Fn(&mut Block)) -> Case {
        let count = rows * columns / format.block_len();
        let mut blocks = Vec::from_iter(random_words(1, count * format.block_bytes()).iter().map(|&word| word as u8));
        let floats = random_floats::<f32>(2, 2 * count);
        for (bytes, floats) in blocks.chunks_mut(format.block_bytes()).zip(floats.chunks(2)) {
            let Some(coding) = format.coding() else {
                format.quantize(&floats[..1], None, bytes);
                continue;
            };
            let mut block = Block::ZERO;
            block.read(format, coding, bytes);
            let range = (1 << (if coding.is_uneven { 8 } else { coding.bits } + coding.scale_bits)) as f32;
            (block.scale, block.min) = (f16::from_f32(floats[0] / range), f16::from_f32(floats[1] / 64.0));
            change(&mut block);
            block.write(format, coding, bytes);
        }
        let mut words = vec![u32::MAX; rows.div_ceil(PANEL) * format.panel_bytes(columns) / 4];
        format.pack(columns, &blocks, bytemuck::cast_slice_mut(&mut words)).unwrap();
        Case { format, shape, weights: dequantized(format, &blocks), blocks, words }
    }

    fn packed(&self) -> Packed<'_> {
        Packed::new(self.format, self.shape, bytemuck::cast_slice(&self.words))
    }

    fn product(&self, inputs: &[f32], may_round: bool) -> Vec<f32> {
        let mut output = vec![f32::NAN; inputs.len() / self.shape[1] * self.shape[0]];
        self.packed().linear(inputs, may_round, &mut output).unwrap();
        output
    }

    fn expected(&self, inputs: &[f32]) -> Vec<f64> {
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum();
        let columns = self.shape[1];
        inputs.chunks(columns).flat_map(|row| self.weights.chunks(columns).map(move |own| dot(row, own))).collect()
    }
}

/// The definition, a weight at a time.
pub(super) fn dequantized(format: Format, blocks: &[u8]) -> Vec<f32> {
    let mut weights = Vec::new();
    for bytes in blocks.chunks(format.block_bytes()) {
        let Some(coding) = format.coding() else {
            weights.push(match (format, bytes) {
                (Format::F16, &[a, b]) => f16::from_le_bytes([a, b]).to_f32(),
                (Format::BF16, &[a, b]) => bf16::from_le_bytes([a, b]).to_f32(),
                _ => f32::from_le_bytes(bytes.try_into().unwrap()),
            });
            continue;
        };
        let mut block = Block::ZERO;
        block.read(format, coding, bytes);
        for (column, &code) in block.codes[..format.block_len()].iter().enumerate() {
            let (group, mut scale, mut least) = (column * coding.groups / 32, block.scale.to_f32(), block.min.to_f32());
            if coding.steps > 1 {
                scale *= f32::from(block.scales[group]) - f32::from(coding.scale_offset);
                least *= -f32::from(block.mins[group]);
            }
            weights.push(scale * coding.value(code) as f32 + least);
        }
    }
    weights
}

fn rounds() -> bool {
    Isa::current().vectors() != Vectors::Portable
}

fn rounded(inputs: &[f32]) -> Vec<f32> {
    let round = |step: &[f32]| {
        let range = step.iter().fold(0.0_f32, |range, value| range.max(value.abs()));
        Vec::from_iter(step.iter().map(|value| (value * (127.0 / range)).round_ties_even() * (range / 127.0)))
    };
    inputs.chunks(32).flat_map(round).collect()
}

/// They reach past a panel and a stretch, and floats also end anywhere.
fn cases() -> impl Iterator<Item = Case> {
    Format::ALL.into_iter().flat_map(|format| {
        let long = 803_usize.next_multiple_of(format.block_len());
        [[1, format.block_len()], [37, long]].map(|shape| Case::random(format, shape))
    })
}

fn quantized_formats() -> impl Iterator<Item = Format> {
    Format::ALL.into_iter().filter(|format| format.coding().is_some())
}

#[test]
fn blocks_have_the_sizes_of_gguf() {
    assert_eq!(Format::ALL.map(Format::block_bytes), [18, 20, 22, 24, 34, 84, 110, 144, 176, 210, 18, 136, 2, 2, 4]);
    assert!(Format::ALL.iter().enumerate().all(|(index, format)| *format as usize == index));
}

#[test]
fn unpacking_gives_the_same_bytes() {
    for case in cases() {
        let mut blocks = vec![0xa5; case.blocks.len()];
        case.format.unpack(case.shape[1], bytemuck::cast_slice(&case.words), &mut blocks);
        assert!(blocks == case.blocks, "{:?}", case.format);
    }
}

#[test]
fn packing_finds_the_first_scale_that_is_not_finite() {
    let mut case = Case::random(Format::Q4_1, [4000, 64]);
    for (block, at) in [(7001, 2), (7500, 0)] {
        case.blocks[block * 20 + at..][..2].copy_from_slice(&f16::NAN.to_le_bytes());
    }
    assert_eq!(case.format.pack(64, &case.blocks, bytemuck::cast_slice_mut(&mut case.words)), Err([3500, 32]));
}

#[test]
fn rows_are_exact() {
    for case in cases() {
        let [rows, columns] = case.shape;
        let ids = Vec::from_iter((0..rows as i64).chain([0, rows as i64 / 2, 0, -1, i64::MAX]));
        let row = |id: &i64| &case.weights[(*id as usize).min(rows - 1) * columns..][..columns];
        on_every_isa(|| {
            let mut output = vec![f32::NAN; ids.len() * columns];
            case.packed().rows(&ids, &mut output).unwrap();
            assert!(output.chunks(columns).eq(ids.iter().map(row)), "{:?}", case.format);
        });
    }
}

#[test]
fn products_follow_their_definitions() {
    for case in cases() {
        for count in [0, 1, 3, 4, 13] {
            let (inputs, what) = (random_floats(3, count * case.shape[1]), format!("{:?} by {count}", case.format));
            let exact = case.expected(&inputs);
            let coarse = if case.format.coding().is_some() { case.expected(&rounded(&inputs)) } else { exact.clone() };
            on_every_isa(|| {
                assert_close(&what, &case.product(&inputs, false), &exact, 2e-4);
                assert_close(&what, &case.product(&inputs, true), if rounds() { &coarse } else { &exact }, 2e-4);
            });
        }
    }
}

#[test]
fn a_rounded_row_does_not_depend_on_the_others() {
    for format in [Format::Q4_0, Format::Q5_K, Format::Q6_K, Format::Q8_0] {
        let (case, inputs) = (Case::random(format, [20, 2048]), random_floats(4, 101 * 2048));
        on_every_isa(|| {
            let apart = Vec::from_iter(inputs.chunks(2048).flat_map(|row| case.product(row, true)));
            assert!(case.product(&inputs, true) == apart, "{format:?}");
        });
    }
}

#[test]
fn the_largest_sums_do_not_overflow() {
    for format in quantized_formats() {
        for code in [0, u8::MAX >> (8 - format.coding().unwrap().bits)] {
            let case = Case::of(format, [3, 256], |block| block.codes.fill(code));
            for (count, value) in [(1, 1.0), (1, -1.0), (4, 1.0), (4, -1.0)] {
                let (inputs, what) = (vec![value; count * 256], format!("{format:?} at {code}"));
                on_every_isa(|| assert_close(&what, &case.product(&inputs, true), &case.expected(&inputs), 1e-4));
            }
        }
    }
}

#[test]
fn extreme_activations_stay_in_their_row() {
    for format in quantized_formats() {
        let (case, ordinary) = (Case::random(format, [3, 256]), random_floats::<f32>(5, 256));
        let mut inputs = [0.0, 1e-42, 1e30, 1.0, 1.0].map(|factor| ordinary.iter().map(move |x| x * factor));
        let mut inputs = Vec::from_iter(inputs.iter_mut().flatten());
        (inputs[3 * 256 + 7], inputs[4 * 256 + 40]) = (f32::NAN, f32::NEG_INFINITY);
        on_every_isa(|| {
            let (output, usual) = (case.product(&inputs, true), case.product(&ordinary, true));
            assert!(output[..3] == [0.0; 3] && output[3..6].iter().all(|sum| sum.abs() < 1e-35), "{format:?}");
            let usual = Vec::from_iter(usual.iter().map(|&sum| f64::from(sum)));
            assert_close("large", &Vec::from_iter(output[6..9].iter().map(|sum| sum / 1e30)), &usual, 1e-3);
            assert!(output[9..].iter().all(|sum| if rounds() { sum.is_nan() } else { !sum.is_finite() }), "{format:?}");
        });
    }
}

#[test]
fn the_gradient_is_the_transposed_product() {
    for format in Format::ALL {
        let case = Case::random(format, [601, 67_usize.next_multiple_of(format.block_len())]);
        let ([rows, columns], gradient) = (case.shape, random_floats::<f32>(6, 2 * 601));
        let term = |place: usize, row: usize| {
            f64::from(gradient[place / columns * rows + row]) * f64::from(case.weights[row * columns + place % columns])
        };
        let expected = Vec::from_iter((0..2 * columns).map(|place| (0..rows).map(|row| term(place, row)).sum()));
        on_every_isa(|| {
            let mut output = vec![f32::NAN; 2 * columns];
            case.packed().input_gradient(&gradient, &mut output).unwrap();
            assert_close(&format!("{format:?}"), &output, &expected, 2e-4);
        });
    }
}
