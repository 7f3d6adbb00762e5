//! The types that the macros infer, the values that they give, and their panics.

use crate::panics::panic_message;
use dimwise::{Result, prelude::*};

dims! { Batch, Seq, Key, Hidden, Out, Head, Copies, HeadDim = 2, Side = 6 }

fn counting<D: Dims>(dims: D) -> Tensor<Float, D> {
    let count = dims.sizes().as_ref().iter().product();
    Float::from_vec((0..count).map(|index: usize| (index % 13) as f32).collect::<Vec<_>>(), dims, &Cpu).unwrap()
}

/// Checks a macro's result against the same pattern given at run time, whose values are tested against loops.
#[track_caller]
fn assert_gives<D: Dims>(typed: Tensor<Float, D>, dims: D, untyped: Result<DynTensor>) {
    let untyped = untyped.unwrap();
    assert_eq!((typed.dims(), typed.shape()), (dims, untyped.shape()));
    assert_eq!(typed.to_vec::<f32>().unwrap(), untyped.to_vec::<f32>().unwrap());
}

macro_rules! assert_einsum {
    ($pattern:literal, $($operand:ident),+ => $dims:expr) => {
        assert_gives(einsum!($pattern, $($operand),+), $dims, DynTensor::einsum($pattern, &[$($operand.as_dyn()),+]))
    };
}

#[test]
fn einsum_infers_every_form() {
    let (batch, seq, hidden, out) = (Batch(2), Seq(3), Hidden(4), Out(5));
    let (x, w, square) = (counting((batch, seq, hidden)), counting((hidden, out)), counting((seq, seq)));
    let (scale, bias, column) = (counting(()) + 2.0, counting((out,)), counting((batch, One, hidden)));
    assert_einsum!("bsh,ho->bso", x, w => (batch, seq, out));
    assert_einsum!("batch seq in, in type -> type (batch seq)", x, w => (out, Prod(batch, seq)));
    assert_einsum!("sbh,ho", x, w => (seq, out, batch));
    assert_einsum!("...h,ho,o->...", x, w, bias => (batch, seq));
    assert_einsum!("...h,...h->h...", column, x => (hidden, batch, seq));
    assert_einsum!("b...h->hb", x => (hidden, batch));
    assert_einsum!("ii->i", square => (seq,));
    assert_einsum!("ii,", square, scale => ());
    assert_einsum!("b 1 h -> h () b", column => (hidden, One, batch));
    assert_einsum!("o->...o", bias => (out,));
}

#[test]
fn einsum_splits_groups() {
    let heads = Prod(Head(3), HeadDim);
    let (q, k) = (counting((Seq(2), heads)), counting((Key(4), Prod(Copies(2), heads))));
    let untyped = |pattern| DynTensor::einsum_with_sizes(pattern, &[q.as_dyn(), k.as_dyn()], &[("d", 2)]);
    let expected = || untyped("q (h d), k (c (h d)) -> (c h) q k");
    let dims = (Prod(Copies(2), Head(3)), Seq(2), Key(4));
    assert_gives(einsum!("q (h d), k (c (h d)) -> (c h) q k", q, k), dims, expected());

    // `d` is read from the other operand, so the flat axis needs only `h`.
    let (flat, gain) = (counting((Hidden(6),)), counting((HeadDim,)));
    let expected = DynTensor::einsum("(h d), d -> h", &[flat.as_dyn(), gain.as_dyn()]);
    assert_gives(einsum!("(h d), d -> h", flat, gain, h = Head), (Head(3),), expected);
}

#[test]
fn rearrange_splits_and_merges() {
    let x = counting((Batch(2), Hidden(12), Side));
    let untyped = |pattern, sizes: &[(&str, usize)]| x.as_dyn().rearrange(pattern, sizes);
    let split = || untyped("b (h p) s -> p b h s", &[("p", 4)]);
    let named = rearrange!("b (h p) s -> p b h s", x, h = Dyn, p = Const::<4>);
    assert_gives(named, (Const::<4>, Batch(2), Dyn(3), Side), split());
    assert_gives(rearrange!("b (h p) s -> p b h s", x, p = Head(4)), (Head(4), Batch(2), Hidden(3), Side), split());

    let (fixed, loose) =
        (rearrange!("... (s p) -> s ... p", x, p = HeadDim), rearrange!("... (s p) -> s ... p", x, p = Dyn(2)));
    let split = || untyped("... (s p) -> s ... p", &[("p", 2)]);
    assert_gives(fixed, (Const::<3>, Batch(2), Hidden(12), HeadDim), split());
    assert_gives(loose, (Dyn(3), Batch(2), Hidden(12), Dyn(2)), split());

    let merged = rearrange!("b ... -> (... b) 1", x);
    assert_gives(merged.clone(), (Prod(Prod(Hidden(12), Side), Batch(2)), One), untyped("b ... -> (... b) 1", &[]));
    assert_gives(rearrange!("(h s b) () -> b h s", merged), x.dims(), Ok(x.as_dyn().clone()));
    let nested = rearrange!("((h p) s b) 1 -> (p (b s)) h", merged, h = Head, p = HeadDim);
    let dims = (Prod(HeadDim, Prod(Batch(2), Side)), Head(6));
    assert_gives(nested, dims, untyped("b (h p) s -> (p b s) h", &[("p", 2)]));
    assert_eq!(rearrange!("... -> (...)", counting(())).dims(), (One,));
}

#[test]
fn reduce_and_repeat_follow_their_patterns() -> Result<()> {
    let x = counting((Seq(4), Side));
    let raw = x.as_dyn();
    assert_gives(
        reduce!("(t 2) (s 3) -> s t", x, "mean"),
        (Const::<2>, Seq(2)),
        raw.reduce("(t 2) (s 3) -> s t", "mean", &[]),
    );
    assert_gives(reduce!("t ... -> t 1", x, sum), (Seq(4), One), raw.reduce("t ... -> t 1", "sum", &[]));
    assert_gives(reduce!("t 6 -> t", x, max), (Seq(4),), raw.reduce("t s -> t", "max", &[]));
    assert_gives(reduce!("t s -> s", x, min), (Side,), raw.reduce("t s -> s", "min", &[]));
    assert_gives(reduce!("t s -> s", x, prod), (Side,), raw.reduce("t s -> s", "prod", &[]));
    let mask = x.to_bool();
    assert_eq!(reduce!("t s -> t", mask, all).to_vec::<bool>()?, [false, true, false, true]);
    assert!(reduce!("... ->", mask, any).item::<bool>()?);
    assert_eq!(reduce!("t s -> t", mask.to_int(), sum).to_vec::<i64>()?, [5, 6, 5, 6]);

    let repeated = repeat!("t s -> (t r) 3 s", x, r = Copies(2));
    assert_gives(repeated, (Prod(Seq(4), Copies(2)), Const::<3>, Side), raw.repeat_axes("t s -> (t 2) 3 s", &[]));
    Ok(())
}

fn feed_forward<D: Axes<Last = Hidden>, Dev: Device>(
    x: &Tensor<Float, D, Dev>,
    w: &Tensor<Float, (Hidden, Out), Dev>,
) -> Tensor<Float, D, Dev> {
    x + einsum!("... o, h o -> ... h", einsum!("... h, h o -> ... o", x, w), w)
}

fn squared_norms<D: Axes>(x: &Tensor<Float, D>) -> Tensor<Float, D::Lead> {
    einsum!("... d, ... d -> ...", x, x)
}

fn total<D: Dims>(x: &Tensor<Float, D>) -> Tensor<Float, ()> {
    reduce!("... ->", x, sum)
}

fn pair_means<D: Axes<Last = Hidden>>(x: &Tensor<Float, D>) -> Tensor<Float, D> {
    reduce!("... (h 2) -> ... h", x, mean)
}

fn traces<D: Axes<Last = Seq, Lead: Axes<Last = Seq>>>(x: &Tensor<Float, D>) -> Tensor<Float, <D::Lead as Axes>::Lead> {
    einsum!("...ii", x)
}

fn split_heads<K: Kind, B: Dim, H: Dim, W: Dim>(x: &Tensor<K, (B, Prod<H, W>)>) -> Tensor<K, (H, B, W)> {
    rearrange!("b (h w) -> h b w", x)
}

#[test]
fn generic_code_needs_no_where_clause() -> Result<()> {
    let (x, w) = (counting((Batch(2), Hidden(2))), counting((Hidden(2), Out(1))));
    assert_eq!(feed_forward(&x, &w).to_vec::<f32>()?, [0.0, 2.0, 2.0, 6.0]);
    assert_eq!(feed_forward(&counting((Hidden(2),)), &w).to_vec::<f32>()?, [0.0, 2.0]);
    assert_eq!(squared_norms(&x).to_vec::<f32>()?, [1.0, 13.0]);
    assert_eq!(total(&x).item::<f32>()?, 6.0);
    assert_eq!(pair_means(&x).to_vec::<f32>()?, [0.5, 2.5]);
    assert_eq!(traces(&counting((Batch(2), Seq(2), Seq(2)))).to_vec::<f32>()?, [3.0, 11.0]);
    assert_eq!(split_heads(&counting((Batch(4), Prod(Head(3), HeadDim)))).dims(), (Head(3), Batch(4), HeadDim));
    Ok(())
}

#[test]
fn dot_general_is_typed() {
    let (q, k) = (counting((Seq(3), Batch(2), Hidden(4))), counting((Batch(2), Hidden(4), Key(5))));
    let untyped = |pattern| DynTensor::einsum(pattern, &[q.as_dyn(), k.as_dyn()]);
    assert_gives(
        q.dot_general(&k, (Last, Hidden), (Batch, Axis::<0>)),
        (Batch(2), Seq(3), Key(5)),
        untyped("sbh,bhk->bsk"),
    );
    assert_gives(
        q.dot_general(&k, ((Hidden, Batch), (Hidden, Batch)), ((), ())),
        (Seq(3), Key(5)),
        untyped("sbh,bhk->sk"),
    );
    let message = panic_message(|| q.dot_general(&counting((Hidden(1),)), (Hidden, Hidden), ((), ())));
    assert!(message.starts_with("dot_general: axis Hidden is 4 on the left but 1 on the right"), "{message}");
}

#[test]
fn sizes_that_disagree_panic_with_names_and_shapes() {
    let (x, w) = (counting((Batch(2), Hidden(3))), counting((Hidden(1), Out(4))));
    assert_eq!(
        panic_message(|| einsum!("bh,ho->bo", x, w)),
        "einsum: label `h` is Hidden=3 in operand 1 but Hidden=1 in operand 2: \"bh,ho->bo\" on (Batch=2, Hidden=3) \
         and (Hidden=1, Out=4)."
    );
    let (wide, tall) = (counting((Prod(Head(2), Dyn(3)),)), counting((Prod(Head(3), Dyn(2)),)));
    let (one, oblong, empty) = (counting((Batch(1), Hidden(3))), counting((Seq(2), Seq(3))), counting((Seq(0),)));
    let panics = [
        (
            panic_message(|| einsum!("e,e", wide, tall)),
            "`e` is Head*Dyn=2*3 in operand 1 but Head*Dyn=3*2 in operand 2",
        ),
        (panic_message(|| einsum!("(h d), (h d)", wide, tall)), "`h` is Head=2 in operand 1 but Head=3 in operand 2"),
        (panic_message(|| einsum!("ii", oblong)), "`i` is both Seq=2 and Seq=3"),
        (panic_message(|| einsum!("...h,...h", x, one)), "`...` is both (Batch=2,) and (Batch=1,)"),
        (panic_message(|| reduce!("b (h 2) -> b h", x, max)), "Hidden=3 of the tensor does not fit `(h 2)`"),
        (panic_message(|| rearrange!("b (h p) -> b h p", x, h = Dyn(2), p = Dyn(2))), "that takes size 4"),
        (panic_message(|| rearrange!("b (h p) -> b h p", x, h = Dyn, p = Dyn(0))), "beside a part of size 0"),
        (panic_message(|| rearrange!("1 h -> h", x)), "Batch=2 of the tensor does not fit `1`"),
        (panic_message(|| reduce!("s ->", empty, max)), "reduce: axis Seq of (Seq=0,) is empty"),
    ];
    for (message, words) in panics {
        assert!(message.contains(words), "{message}");
    }
}
