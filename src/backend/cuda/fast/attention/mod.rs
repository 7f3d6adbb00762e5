//! Attention a tile at a time, so that the scores never reach memory.

mod tiling;

use crate::{
    backend::{
        Array, FastBackward, Input, InputOutline,
        cuda::runtime::{Gpu, Launch, Stream, is_aligned},
        fast::{Gradients, operand, operands},
    },
    base::{DType, Result, Scalar},
};
use dimwise_cuda_kernels::{ATTENTION, ATTENTION_DECODE, ATTENTION_KEY_GRADIENTS, ATTENTION_QUERY_GRADIENTS};
use std::borrow::Cow;
use tiling::{Pass, Tiling, WARP_ROWS};

const MASK: usize = 3;
/// The numbers for each query that turn its scores into weights.
pub(super) const SAVED: usize = 2;
/// Kernels read rows in pieces of this many bytes.
const CHUNK_BYTES: usize = 16;
/// Kernels count rows in `i32`, and add two such counts. Offsets are `i64`.
const MOST_ROWS: usize = 1 << 29;
/// With fewer bytes of keys than this in a head, a second launch to merge their parts costs more than it saves.
const LEAST_SPLIT_BYTES: usize = 128 << 10;
const MOST_SPLITS: usize = 32;

/// The sizes of a call that the kernels can take.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    gpu: &'static Gpu,
    dtype: DType,
    batch: usize,
    heads: usize,
    kv_heads: usize,
    queries: usize,
    keys: usize,
    key_width: usize,
    value_width: usize,
}

impl Plan {
    fn new(gpu: &'static Gpu, dtype: DType, query: &[usize], value: &[usize]) -> Option<Plan> {
        let (&[batch, heads, queries, key_width], &[_, kv_heads, keys, value_width]) = (query, value) else {
            unreachable!("the core passes attention operands of rank 4")
        };
        let plan = Plan { gpu, dtype, batch, heads, kv_heads, queries, keys, key_width, value_width };
        let blocks = [batch * heads * queries.div_ceil(WARP_ROWS), batch * kv_heads * keys.div_ceil(WARP_ROWS)];
        let can_count = plan.query_rows().max(keys) <= MOST_ROWS && blocks.iter().all(|&n| i32::try_from(n).is_ok());
        // The other passes need no more shared memory than this one.
        (can_count && plan.tiling(Pass::KeyGradients).is_some()).then_some(plan)
    }

    /// Whether both passes accept such operands.
    pub fn accepts(stream: &Stream, inputs: &[InputOutline]) -> bool {
        let [Some(query), _, Some(value), ..] = inputs else { return false };
        Plan::new(stream.gpu, query.dtype, &query.layout.shape, &value.layout.shape).is_some()
    }

    fn tiling(&self, pass: Pass) -> Option<Tiling> {
        Tiling::new(self.gpu, pass, self.dtype, self.key_width.max(self.value_width))
    }

    /// The queries of all the heads that share a KV head.
    fn query_rows(&self) -> usize {
        self.heads / self.kv_heads * self.queries
    }

    /// How many blocks it takes to give each KV head `rows`.
    fn blocks(&self, rows: usize, tiling: Tiling) -> usize {
        self.batch * self.kv_heads * rows.div_ceil(tiling.rows())
    }
}

/// The settings and operands of one call.
pub(super) struct Call<'a> {
    stream: &'a Stream,
    plan: Plan,
    scale: f64,
    causal: bool,
    operands: [&'a Array; 3],
    mask: Option<&'a Array>,
}

impl<'a> Call<'a> {
    pub fn new(stream: &'a Stream, scale: f64, causal: bool, inputs: &[Input<'a>]) -> Call<'a> {
        let operands @ [query, _, value] = operands(inputs);
        let plan = Plan::new(stream.gpu, query.dtype, query.shape(), value.shape()).expect("the sizes were accepted");
        Call { stream, plan, scale, causal, operands, mask: operand(inputs, MASK) }
    }

    pub fn forward(&self, output: &Array, normalizers: Option<&Array>) -> Result<()> {
        let Plan { gpu, keys, .. } = self.plan;
        let operands = self.aligned_operands()?;

        let (rows, tiling) = (self.plan.query_rows(), self.tiling(Pass::Forward));
        let blocks = self.plan.blocks(rows, tiling);
        let leaves_gpu_idle = 4 * blocks <= gpu.multiprocessors && keys * tiling.row_bytes() > 2 * LEAST_SPLIT_BYTES;
        if rows <= WARP_ROWS || leaves_gpu_idle {
            self.decode(&operands, output, normalizers)?;
        } else {
            let mut launch = self.stream.launch(gpu.kernel(ATTENTION, "attend", &tiling.defines(self.is_masked()))?);
            self.pass_problem(&mut launch, &operands).writes_heads(Some(output)).writes(normalizers);
            // SAFETY: the arrays have the problem's sizes, rows are aligned, and the grid is the tiling's.
            unsafe { launch.run(tiling.grid(blocks, 1)) }?;
        }
        Ok(())
    }

    fn decode(&self, operands: &[Cow<Array>; 3], output: &Array, normalizers: Option<&Array>) -> Result<()> {
        let Plan { gpu, dtype, batch, heads, queries, keys, value_width, .. } = self.plan;
        let tiling = self.tiling(Pass::Decode);
        let (blocks, defines) = (self.plan.blocks(self.plan.query_rows(), tiling), tiling.defines(self.is_masked()));
        let steps =
            if keys * tiling.row_bytes() > LEAST_SPLIT_BYTES { keys / (tiling.warps * tiling.columns) } else { 1 };
        let splits = (2 * gpu.multiprocessors / blocks).min(steps).clamp(1, MOST_SPLITS);
        let shape = [batch * heads * queries, splits, 2 + tiling.width];
        let parts = (splits > 1).then(|| self.stream.new_array(&shape, dtype.accumulator())).transpose()?;

        let mut launch = self.stream.launch(gpu.kernel(ATTENTION_DECODE, "attend_few", &defines)?);
        self.pass_problem(&mut launch, operands).writes_heads(Some(output)).writes(normalizers).writes(parts.as_ref());
        // SAFETY: as in `forward`, and there is a part for each query and split.
        unsafe { launch.run(tiling.grid(blocks, splits)) }?;
        let Some(parts) = &parts else { return Ok(()) };

        let mut launch = self.stream.launch(gpu.kernel(ATTENTION_DECODE, "merge_attention", &defines)?);
        self.pass_problem(&mut launch, operands).writes_heads(Some(output)).writes(normalizers);
        launch.reads(parts).value(splits as i32);
        // SAFETY: there is a block for each query, since keys are split only when those are few, and a thread for each
        // feature of the output.
        unsafe { launch.run(self.stream.grid(shape[0], value_width)) }
    }

    pub fn backward(&self, pass: FastBackward, [of_query, of_key, of_value, _]: Gradients<&Array>) -> Result<()> {
        let Plan { gpu, dtype, batch, heads, queries, keys, .. } = self.plan;
        let (operands, gradient) = (self.aligned_operands()?, self.aligned(pass.gradient)?);
        let (output, normalizers) = (self.aligned(pass.saved[0].expect_array())?, pass.saved[1].expect_array());
        let baselines = self.stream.new_array(&[batch, heads, queries], dtype.accumulator())?;
        // The kernels write the gradients of both the keys and the values, or of neither.
        let unwanted = match (of_key, of_value) {
            (None, Some(_)) => Some(self.stream.new_array(operands[1].shape(), dtype)?),
            (Some(_), None) => Some(self.stream.new_array(operands[2].shape(), dtype)?),
            _ => None,
        };
        let [of_key, of_value] = [of_key, of_value].map(|gradient| gradient.or(unwanted.as_ref()));

        let tiling = self.tiling(Pass::QueryGradients);
        let defines = tiling.defines(self.is_masked());
        let mut launch =
            self.stream.launch(gpu.kernel(ATTENTION_QUERY_GRADIENTS, "attention_query_gradients", &defines)?);
        self.pass_problem(&mut launch, &operands).reads_heads(Some(&gradient)).reads(normalizers).writes(&baselines);
        launch.reads_heads(Some(&output)).writes_heads(of_query);
        // SAFETY: the arrays have the problem's sizes, rows are aligned, and the grid is the tiling's.
        unsafe { launch.run(tiling.grid(self.plan.blocks(self.plan.query_rows(), tiling), 1)) }?;
        drop(launch);

        let tiling = self.tiling(Pass::KeyGradients);
        let rounds: &[_] = if tiling.holds_two_gradients() { &[(true, true)] } else { &[(true, false), (false, true)] };
        for &(for_keys, for_values) in rounds.iter().filter(|_| of_key.is_some()) {
            let mut defines = tiling.defines(self.is_masked());
            defines.extend([("FOR_KEYS", for_keys.into()), ("FOR_VALUES", for_values.into())]);
            let mut launch =
                self.stream.launch(gpu.kernel(ATTENTION_KEY_GRADIENTS, "attention_key_gradients", &defines)?);
            self.pass_problem(&mut launch, &operands).reads_heads(Some(&gradient)).reads(normalizers).reads(&baselines);
            launch.writes_heads(of_key).writes_heads(of_value);
            // SAFETY: as above.
            unsafe { launch.run(tiling.grid(self.plan.blocks(keys, tiling), 1)) }?;
        }
        Ok(())
    }

    fn tiling(&self, pass: Pass) -> Tiling {
        self.plan.tiling(pass).expect("a plan is made only if its tiles fit")
    }

    /// Unless it is, the kernels take the greatest dot product for the greatest score.
    fn is_masked(&self) -> bool {
        self.mask.is_some() || !(self.scale > 0.0 && (self.scale as f32).is_normal())
    }

    fn aligned_operands(&self) -> Result<[Cow<'a, Array>; 3]> {
        let [query, key, value] = self.operands.map(|operand| self.aligned(operand));
        Ok([query?, key?, value?])
    }

    /// `array` with rows of whole chunks, of which the last may end in zeros. It is copied only if it has to be.
    fn aligned<'b>(&self, array: &'b Array) -> Result<Cow<'b, Array>> {
        let chunk = CHUNK_BYTES / array.dtype.size_in_bytes();
        let [batch, heads, rows, width] = [0, 1, 2, 3].map(|axis| array.shape()[axis]);
        let is_whole = |count: usize| count.is_multiple_of(chunk);
        let rows_are_aligned =
            array.layout.axes().take(3).all(|(size, step)| size == 1 || is_whole(step.unsigned_abs()));
        if is_aligned(array, chunk) && rows_are_aligned && is_whole(width) && array.layout.strides[3] == 1 {
            return Ok(Cow::Borrowed(array));
        }
        let mut copy = self.stream.new_array(&[batch, heads, rows, width.next_multiple_of(chunk)], array.dtype)?;
        if !is_whole(width) {
            self.stream.fill(Scalar::Float(0.0), &copy)?;
        }
        copy.layout.shape[3] = width;
        self.stream.copy(array, &copy)?;
        Ok(Cow::Owned(copy))
    }

    /// A `Problem`.
    fn pass_problem<'l, 'b>(&'b self, launch: &'l mut Launch<'b>, operands: &'b [Cow<Array>; 3]) -> &'l mut Launch<'b> {
        let Plan { batch, heads, kv_heads, queries, keys, key_width, value_width, .. } = self.plan;
        let reach = keys as i32 - if self.causal { queries as i32 } else { 0 };
        launch.structure(|launch| {
            for operand in operands {
                launch.reads_heads(Some(operand));
            }
            launch.reads_heads(self.mask).value(self.mask.map_or(0, |mask| mask.layout.strides[3] as i64));
            let sizes = [batch, kv_heads, heads / kv_heads, queries, keys, key_width, value_width];
            launch.value(self.scale).value(sizes.map(|size| size as i32)).value(reach);
        })
    }
}

impl<'a> Launch<'a> {
    /// An `Operand` that the kernel reads, or a null one.
    fn reads_heads(&mut self, array: Option<&'a Array>) -> &mut Self {
        self.structure(|launch| _ = launch.reads(array).value(outer_strides(array)))
    }

    /// An `Operand` that the kernel writes, or a null one.
    fn writes_heads(&mut self, array: Option<&'a Array>) -> &mut Self {
        self.structure(|launch| _ = launch.writes(array).value(outer_strides(array)))
    }
}

fn outer_strides(array: Option<&Array>) -> [i64; 3] {
    [0, 1, 2].map(|axis| array.map_or(0, |array| array.layout.strides[axis] as i64))
}
