//! Scaled dot-product attention.

use super::scaled_bytes::widened;
use crate::{
    backend::{FastForm, Reduction},
    base::{Class, DType, Layout, Result, Scalar, Shape, ShapeText, broadcast_shapes, ensure, error},
    ir::composite,
    raw::{DynTensor, Elementwise, Operand, Rng, fast, map, op},
};
use smallvec::smallvec;
use std::ops::Range;

/// With a window, the queries go this many at a time, and each block reads only the keys that one of them sees.
const WINDOW_BLOCK: usize = 512;

/// The mask of [`AttentionOptions`] that have been given none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NoMask;

impl From<NoMask> for Option<&DynTensor> {
    fn from(_: NoMask) -> Self {
        None
    }
}

/// The mask of [`AttentionOptions`] that have dropout. It cannot be copied, so no two calls drop the same weights.
#[derive(Debug)]
pub struct WithDropout<Mask>(pub(crate) Mask);

impl<'a, Mask: Into<Option<&'a DynTensor>>> From<WithDropout<Mask>> for Option<&'a DynTensor> {
    fn from(mask: WithDropout<Mask>) -> Self {
        mask.0.into()
    }
}

/// The settings of [`crate::scaled_dot_product_attention`].
///
/// ```
/// # use dimwise::prelude::*;
/// let options = AttentionOptions::new().causal().scale(0.125);
/// assert_ne!(options, AttentionOptions::default());
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct AttentionOptions<Mask = NoMask> {
    pub(crate) scale: Option<f64>,
    pub(crate) causal: bool,
    window: Option<usize>,
    /// The probability, and the state of the generator.
    dropout: Option<(f64, [u64; 2])>,
    pub(crate) mask: Mask,
}

// Derived, it would leave the mask's type open.
impl Default for AttentionOptions {
    fn default() -> Self {
        AttentionOptions::new()
    }
}

impl AttentionOptions {
    /// Every query sees every key, and scores are divided by the square root of the number of features.
    pub const fn new() -> Self {
        AttentionOptions { scale: None, causal: false, window: None, dropout: None, mask: NoMask }
    }

    /// A mask for the scores `(.., Head, Query, Key)`. It applies as well as [`causal`](Self::causal).
    ///
    /// Typed attention takes a [`Keep`](crate::Keep), a [`Hide`](crate::Hide) or a [`Bias`](crate::Bias), a reference
    /// to one, or an `Option` of either. Its last axis is the keys' or a twin of it, and its others broadcast.
    ///
    /// A `DynTensor` takes a borrowed tensor that broadcasts, or an `Option` of one. As in PyTorch, a `Bool` one is
    /// true where a query may see a key, and a `Float` one is a bias.
    ///
    /// The precision of a bias does not change the result's, but a wider one is slower.
    #[doc(alias = "attn_mask")]
    pub fn mask<Mask>(self, mask: Mask) -> AttentionOptions<Mask> {
        self.map_mask(|NoMask| mask)
    }
}

impl<Mask> AttentionOptions<Mask> {
    /// Hides the keys after each query. The last query lines up with the last key, as a KV cache needs.
    #[doc(alias = "is_causal")]
    pub fn causal(self) -> Self {
        AttentionOptions { causal: true, ..self }
    }

    /// Hides the keys that are `size` or more positions from each query's own. `None` hides none.
    ///
    /// With [`causal`](Self::causal), a query sees `size` keys, of which its own is the last. Without, it sees as far
    /// ahead as behind. Either way the last query lines up with the last key. Time and memory grow with the queries
    /// times `size`, however many keys there are.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (x, values) = (tensor![[0.0], [0.0], [0.0]], tensor![[1.0], [3.0], [8.0]]);
    /// let near = AttentionOptions::new().window(2);
    /// assert_close!(scaled_dot_product_attention(&x, &x, &values, near), tensor![[2.0], [4.0], [5.5]]);
    /// assert_close!(scaled_dot_product_attention(&x, &x, &values, near.causal()), tensor![[1.0], [2.0], [5.5]]);
    /// ```
    #[doc(alias = "sliding_window", alias = "local_attention")]
    pub fn window(self, size: impl Into<Option<usize>>) -> Self {
        AttentionOptions { window: size.into(), ..self }
    }

    /// What the scores are multiplied by.
    pub fn scale(self, scale: f64) -> Self {
        AttentionOptions { scale: Some(scale), ..self }
    }

    /// Zeroes each attention weight with this probability, and scales up the others.
    ///
    /// The choices come from a generator that is forked from `rng` here, so set this anew for each call. Above 0, all
    /// the scores are held in memory at once.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = Float::ones((One, One), &Cpu);
    /// let mixed = scaled_dot_product_attention(&x, &x, &x, AttentionOptions::new().dropout(0.5, &mut Rng::new(0)));
    /// assert!([0.0, 2.0].contains(&mixed.to_vec::<f32>()?[0]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[doc(alias = "dropout_p")]
    pub fn dropout(self, probability: f64, rng: &mut Rng) -> AttentionOptions<WithDropout<Mask>> {
        AttentionOptions { dropout: None, ..self }.or_dropout(probability, rng).map_mask(WithDropout)
    }

    /// Sets the dropout unless there is one. The type stays, so the caller must use the result only once.
    pub(crate) fn or_dropout(self, probability: f64, rng: &mut Rng) -> Self {
        let dropout = self.dropout.or_else(|| (probability != 0.0).then(|| (probability, rng.fork().state())));
        AttentionOptions { dropout, ..self }
    }

    pub(crate) fn map_mask<NewMask>(self, change: impl FnOnce(Mask) -> NewMask) -> AttentionOptions<NewMask> {
        let AttentionOptions { scale, causal, window, dropout, mask } = self;
        AttentionOptions { scale, causal, window, dropout, mask: change(mask) }
    }
}

impl DynTensor {
    /// Attends from these queries to `keys`, and mixes `values`. See [`crate::scaled_dot_product_attention`].
    ///
    /// The operands are `(.., head, query, d)`, `(.., kv_head, key, d)` and `(.., kv_head, key, e)`, and the result is
    /// `(.., head, query, e)`. The leading axes broadcast, and the head axes may be missing.
    ///
    /// # Errors
    /// If an operand is not `Float`, the shapes are not as above, the KV heads do not divide the heads, or the mask is
    /// `Int` or does not broadcast to `(.., head, query, key)`. Also if the window is 0, or the dropout's
    /// probability is outside `[0, 1]`.
    #[track_caller]
    pub fn scaled_dot_product_attention<'a>(
        &self,
        keys: &DynTensor,
        values: &DynTensor,
        options: AttentionOptions<impl Into<Option<&'a DynTensor>>>,
    ) -> Result<DynTensor> {
        let options = options.map_mask(Into::into);
        op("scaled_dot_product_attention", || attend([self, keys, values], None, options))
    }
}

/// With `scales`, the keys and the values are signed bytes.
pub(super) fn attend(
    [q, k, v]: [&DynTensor; 3],
    scales: Option<[&DynTensor; 2]>,
    options: AttentionOptions<Option<&DynTensor>>,
) -> Result<DynTensor> {
    let added = options.mask.filter(|mask| mask.class() == Class::Float);
    let [of_k, of_v] = scales.unwrap_or([k, v]).map(Some);
    // A wider mask is added unrounded, since in f16 its -1e9 would be infinite. It does not widen the result.
    let (promoted, dtype) = (q.float_dtype_with(&[of_k, of_v])?, q.float_dtype_with(&[of_k, of_v, added])?);
    let result_dtype = if scales.is_some() { q.dtype() } else { promoted };
    let batch = Batch::of(q, k, v)?;
    let ([queries, features], [keys, width]) = (matrix_shape(q), matrix_shape(v));

    // A cache that is narrower than the queries is not copied, if the device can help it.
    let is_narrow = dtype == DType::F32
        && options.dropout.is_none()
        && [k, v].iter().any(|x| x.dtype() != dtype)
        && !(k.is_differentiated() || v.is_differentiated());
    let as_heads = |x: &DynTensor, heads| batch.flattened(x, heads, matrix_shape(x));
    let as_held = |x: &DynTensor, side: usize| match scales {
        _ if is_narrow => as_heads(x, batch.kv_heads),
        Some(scales) => as_heads(&widened(x, Some(scales[side]))?.in_precision(dtype)?, batch.kv_heads),
        None => as_heads(&x.in_precision(dtype)?, batch.kv_heads),
    };
    let (q, k, v) = (as_heads(&q.in_precision(dtype)?, batch.heads)?, as_held(k, 0)?, as_held(v, 1)?);
    let scales = match scales.filter(|_| is_narrow) {
        Some([of_k, of_v]) => Some([as_heads(of_k, batch.kv_heads)?, as_heads(of_v, batch.kv_heads)?]),
        None => None,
    };
    let as_scores = |mask: &DynTensor| {
        let scores = batch.shape_with([queries, keys]);
        mask.require_broadcast_to(ShapeText::unnamed(&scores)).map_err(|cause| error!(Shape, "the mask {cause}"))?;
        mask.require_device_of(&q)?;
        batch.flattened(&additive(mask, dtype)?, batch.heads, [queries, keys])
    };
    let mask = options.mask.map(as_scores).transpose()?;

    let (scale, causal) = (options.scale.unwrap_or(1.0 / (features.max(1) as f64).sqrt()), options.causal);
    let mut dropout = options.dropout.map(|(probability, state)| (probability, Rng::from_state(state)));
    let mut mix = |q: &DynTensor, seen: Range<usize>, mask: Option<&DynTensor>| {
        let cut = |x: &DynTensor| if seen.len() == keys { x.clone() } else { x.narrowed(2, seen.start, seen.len()) };
        let (k, v, scales) = (cut(&k), cut(&v), scales.as_ref().map(|both| both.each_ref().map(cut)));
        let inputs @ [q, k, v, mask] = [Some(q), Some(&k), Some(&v), mask];
        let (form, narrow) = (FastForm::Attention { scale, causal }, FastForm::NarrowAttention { scale, causal });
        match (&mut dropout, &scales) {
            (Some((probability, rng)), _) => attention_composite(&form, &inputs, Some((*probability, rng))),
            (None, Some([of_k, of_v])) => fast(narrow, &[q, k, v, mask, Some(of_k), Some(of_v)], narrow_composite),
            (None, None) if is_narrow => fast(narrow, &inputs, narrow_composite),
            (None, None) => fast(form, &inputs, plain_composite),
        }
    };
    ensure!(options.window != Some(0), Value, "a window of 0 hides every key. For no window, give `None`");
    let mixed = match options.window.filter(|&size| queries > 0 && size < queries.max(keys)) {
        None => mix(&q, 0..keys, mask.as_ref())?,
        Some(size) => SlidingWindow { size, causal }.attend(&q, keys, mask.as_ref(), mix)?,
    };
    mixed.in_precision(result_dtype)?.reshaped(&batch.shape_with([queries, width]))
}

fn plain_composite(form: &FastForm, inputs: &[Option<&DynTensor>]) -> Result<DynTensor> {
    attention_composite(form, inputs, None)
}

fn narrow_composite(form: &FastForm, inputs: &[Option<&DynTensor>]) -> Result<DynTensor> {
    let (&FastForm::NarrowAttention { scale, causal }, &[q, Some(k), Some(v), mask, ref scales @ ..]) = (form, inputs)
    else {
        unreachable!("a composite is given its own form")
    };
    let scales = |side: usize| scales.get(side).copied().flatten();
    let (k, v) = (widened(k, scales(0))?, widened(v, scales(1))?);
    fast(FastForm::Attention { scale, causal }, &[q, Some(&k), Some(&v), mask], plain_composite)
}

fn matrix_shape(x: &DynTensor) -> [usize; 2] {
    [x.shape()[x.rank() - 2], x.shape()[x.rank() - 1]]
}

/// A mask as what it adds to the scores.
fn additive(mask: &DynTensor, dtype: DType) -> Result<DynTensor> {
    mask.require("the mask", &[Class::Bool, Class::Float])?;
    let mask = &mask.without_repeats();
    if mask.class() == Class::Float {
        return mask.in_precision(dtype);
    }
    let penalty = composite!(Bool, |seen| seen.select(0.0, f64::NEG_INFINITY));
    Elementwise::new(penalty, &mut [mask.into()])?.storing(dtype).run()
}

/// A window that is shorter than the queries or the keys.
#[derive(Clone, Copy)]
struct SlidingWindow {
    size: usize,
    causal: bool,
}

impl SlidingWindow {
    /// Runs `mix` on each block of the queries, with the keys that it sees. The operands have four axes.
    fn attend(
        self,
        q: &DynTensor,
        keys: usize,
        mask: Option<&DynTensor>,
        mut mix: impl FnMut(&DynTensor, Range<usize>, Option<&DynTensor>) -> Result<DynTensor>,
    ) -> Result<DynTensor> {
        let [queries, _] = matrix_shape(q);
        let (behind, ahead) = (self.size as isize - 1, if self.causal { 0 } else { self.size as isize - 1 });
        let cut = |x: &DynTensor, axis, range: &Range<usize>| x.narrowed(axis, range.start, range.len());
        let block = |first: usize| {
            let rows = first..queries.min(first + WINDOW_BLOCK);
            let own = (first + keys) as isize - queries as isize;
            let key_at = |position: isize| position.clamp(0, keys as isize) as usize;
            let seen = key_at(own - behind)..key_at(own + rows.len() as isize + ahead);
            let scores = [q.shape()[0], q.shape()[1], rows.len(), seen.len()];
            let mask = mask.map(|mask| cut(&cut(mask, 2, &rows), 3, &seen).without_repeats());
            // A lone query sees all the keys that are left.
            let needs_band = rows.len() > 1 && !seen.is_empty();
            let band = needs_band.then(|| self.band(q, [rows.len(), seen.len()], seen.start as isize - own));
            let mask = match (mask, band.transpose()?) {
                (Some(mask), Some(band)) => Some(mask.add(band)?),
                (mask, band) => mask.or(band),
            };
            let mask = mask.map(|mask| mask.expanded(&scores)).transpose()?;
            mix(&cut(q, 2, &rows), seen, mask.as_ref())
        };
        match &(0..queries).step_by(WINDOW_BLOCK).map(block).collect::<Result<Vec<_>>>()?[..] {
            [only] => Ok(only.clone()),
            // With each position's heads together, as the kernels write them, merging the heads copies nothing.
            blocks => {
                let blocks = Vec::from_iter(blocks.iter().map(|block| block.swapped(1, 2)));
                Ok(DynTensor::joined(&Vec::from_iter(&blocks), 1)?.swapped(1, 2))
            }
        }
    }

    /// What the window adds to a block of scores whose first key is `lead` positions ahead of its first query.
    ///
    /// Each diagonal has one value, so this is a view of a vector.
    fn band(self, like: &DynTensor, [rows, columns]: [usize; 2], lead: isize) -> Result<DynTensor> {
        let diagonals = Layout::contiguous(&[rows + columns - 1]);
        let penalty = composite!(Float, |diagonal: Int, low: Int, high: Int| {
            diagonal.le(low).select(f64::NEG_INFINITY, diagonal.ge(high).select(f64::NEG_INFINITY, 0.0))
        });
        let (main, size) = (rows as i64 - 1 - lead as i64, self.size as i64);
        let operands = &mut [Operand::iota(&diagonals), (main - size).into(), (main + size).into()];
        let values = Elementwise::over(&diagonals.shape, like.device(), penalty, operands)?.storing(like.dtype());
        values.run()?.windowed(&Layout { shape: smallvec![rows, columns], strides: smallvec![-1, 1], offset: rows - 1 })
    }
}

/// The axes before each operand's last two, broadcast together.
struct Batch {
    lead: Shape,
    heads: usize,
    kv_heads: usize,
    has_heads: bool,
}

impl Batch {
    fn of(q: &DynTensor, k: &DynTensor, v: &DynTensor) -> Result<Batch> {
        let refuse = |rule: &str| {
            let (q, k, v) = (q.describe(), k.describe(), v.describe());
            error!(Shape, "{rule}: the queries are {q}, the keys {k} and the values {v}")
        };
        let ([q_lead @ .., _, q_features], [k_lead @ .., keys, k_features], [v_lead @ .., values, _]) =
            (q.shape(), k.shape(), v.shape())
        else {
            return Err(refuse("each operand needs at least two axes"));
        };
        if q_features != k_features {
            return Err(refuse(&format!("a query has {q_features} features but a key has {k_features}")));
        }
        if keys != values {
            return Err(refuse(&format!("there are {keys} keys but {values} values")));
        }

        let (mut lead, mut kv_lead) = (Shape::from_slice(q_lead), Shape::from_slice(k_lead));
        let clash = |_| refuse("the leading axes do not broadcast");
        broadcast_shapes(&mut kv_lead, v_lead).map_err(clash)?;
        let has_heads = !lead.is_empty() || !kv_lead.is_empty();
        let kv_heads = kv_lead.pop().unwrap_or(1);
        let heads = lead.pop().filter(|&heads| heads != 1).unwrap_or(kv_heads);
        broadcast_shapes(&mut lead, &kv_lead).map_err(clash)?;
        ensure!(
            heads.is_multiple_of(kv_heads),
            Shape,
            "{}",
            refuse(&format!("{heads} query heads cannot be shared evenly among {kv_heads} KV heads"))
        );
        Ok(Batch { lead, heads, kv_heads, has_heads })
    }

    /// The shape of a result whose last two axes are `matrix`.
    fn shape_with(&self, matrix: [usize; 2]) -> Shape {
        self.lead.iter().copied().chain(self.has_heads.then_some(self.heads)).chain(matrix).collect()
    }

    /// `x` broadcast to `(batch, heads, rows, columns)`.
    fn flattened(&self, x: &DynTensor, heads: usize, [rows, columns]: [usize; 2]) -> Result<DynTensor> {
        // Merging the leading axes may copy, so the others stretch only after that.
        let own = [3, 2, 1].map(|from_end| x.rank().checked_sub(from_end).map_or(1, |axis| x.shape()[axis]));
        let batch = self.lead.iter().product();
        if self.lead.len() == 1 && x.shape() == [batch, heads, rows, columns] {
            return Ok(x.unchanged());
        }
        x.expanded(&self.lead.iter().copied().chain(own).collect::<Shape>())?
            .reshaped(&[batch, own[0], own[1], own[2]])?
            .expanded(&[batch, heads, rows, columns])
    }
}

fn attention_composite(
    form: &FastForm,
    inputs: &[Option<&DynTensor>],
    dropout: Option<(f64, &mut Rng)>,
) -> Result<DynTensor> {
    let (&FastForm::Attention { scale, causal }, &[Some(q), Some(k), Some(v), mask]) = (form, inputs) else {
        unreachable!("a composite is given its own form")
    };
    let (&[batch, heads, queries, features], &[_, kv_heads, keys, width]) = (q.shape(), v.shape()) else {
        unreachable!("the operands of attention have four axes")
    };
    // The queries of all the heads that share a KV head are rows of one matrix, so no key or value is repeated.
    let rows = heads / kv_heads.max(1) * queries;
    let grouped = q.in_accumulator()?.reshaped(&[batch, kv_heads, rows, features])?;
    let mut scores = grouped
        .scaled_product(&k.transposed(), Scalar::Float(scale), None)?
        .reshaped(&[batch, heads, queries, keys])?;
    if let Some(mask) = mask {
        scores.add_(mask)?;
    }
    if causal {
        let ahead = Layout { shape: smallvec![queries, keys], strides: smallvec![-1, 1], offset: 0 };
        let hide = composite!(Float, |score, ahead: Int, reach: Int| ahead.le(reach).select(score, f64::NEG_INFINITY));
        scores = map(hide, [scores.into(), Operand::iota(&ahead), (keys as i64 - queries as i64).into()])?;
    }

    // A query that sees no key has weights of zero and a total of zero. Neither may become NaN.
    let peak: Operand = if keys == 0 { 0.0.into() } else { scores.detach().reduced(Reduction::Max, &[3])?.into() };
    let weight = composite!(Float, |score, peak| (score - peak.eq(f64::NEG_INFINITY).select(0.0, peak)).exp());
    let mut weights = map(weight, [scores.into(), peak])?;
    let total = weights.reduced(Reduction::Sum, &[3])?;
    if let Some((probability, rng)) = dropout {
        weights = weights.dropout(probability, rng)?;
    }
    let mixed = weights.reshaped(&[batch, kv_heads, rows, keys])?.product(v)?;
    let mixed = mixed.reshaped(&[batch, heads, queries, width])?;
    let average = composite!(Float, |mixed, total| mixed / total.eq(0.0).select(1.0, total));
    Elementwise::new(average, &mut [mixed.into(), total.into()])?.storing(q.dtype()).run()
}
