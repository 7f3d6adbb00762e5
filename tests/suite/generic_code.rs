//! Code over any batch axes, with one short bound. That it compiles is half the test.

use dimwise::{Result, nn::Linear, prelude::*};

dims! { Batch: Items, Beam: Items, Head: Items, Seq: Positions, Key: Twin<Seq>, Hidden, HeadDim, Token, Height, Width }

fn random<D: Dims>(dims: D) -> Tensor<Float, D> {
    Float::randn(dims, &mut Rng::new(0), &Cpu)
}

fn pooled<D: EndsWith2<Seq, Hidden>>(x: &Tensor<Float, D>) -> Tensor<Float, With<D::Lead, Hidden>> {
    x.mean(Seq)
}

fn standardised<D: EndsWith2<Seq, Hidden>>(
    x: &Tensor<Float, D>,
    table: &Tensor<Float, (Seq, Hidden)>,
) -> Tensor<Float, D> {
    let x = table + (x - x.mean_keep(Across(Seq))) / x.std_keep((Seq, Hidden), 0);
    x.transpose(Seq, Hidden).t().cumsum(Seq).slice(s![..., 1.., ..]) * 2.0
}

fn attended<D: EndsWith2<Seq, HeadDim>>(x: &Tensor<Float, D>) -> Tensor<Float, D> {
    let keys = x.with_axis(Seq, Key);
    let later = Bool::ones((x.axis(Seq), keys.axis(Key)), &Cpu).triu(1);
    x.matmul(&keys.t()).masked_fill(&later, f64::NEG_INFINITY).softmax(Key).matmul(&keys)
}

fn by_patterns<D: EndsWith2<Seq, Hidden>>(x: &Tensor<Float, D>) -> Tensor<Float, D> {
    let heads = rearrange!("... t (h d) -> ... h t d", x, h = Head(2), d = HeadDim);
    let scores = einsum!("... h q d, ... h k d -> ... h q k", heads, heads.prime(Seq)).softmax(Prime(Seq));
    let mixed = attended(&scores.matmul(&heads.prime(Seq)));
    rearrange!("... h t d -> ... t (h d)", mixed).with_axis(Last, Hidden)
}

fn per_token<D: Axes<Last = Hidden>>(x: &Tensor<Float, D>, layer: &Linear<Hidden, Hidden>) -> Tensor<Float, D> {
    let rows = x.flatten_lead(Hidden);
    layer.forward(&rows.flip(Axis::<0>)).flip(Axis::<0>).unflatten_lead()
}

fn any_names<D: EndsWith2<T, F>, T: Dim, F: Dim>(x: &Tensor<Float, D>) -> Tensor<Float, With2<D, T, T::Twin>> {
    let (steps, features) = (x.dims().lead().last(), x.dims().last());
    let unit = x / x.vector_norm_keep(features, 2.0);
    unit.matmul(&unit.prime(steps).t())
}

#[test]
fn each_item_of_any_batch_gets_what_it_would_alone() {
    let x = random((Batch(2), Beam(3), Seq(4), Hidden(4)));
    let (one, table) = (x.slice(s![1, 2]), random((Seq(4), Hidden(4))));
    assert_close!(pooled(&x).slice(s![1, 2]), pooled(&one));
    assert_close!(pooled(&one), one.mean(Axis::<0>));
    assert_close!(standardised(&x, &table).slice(s![1, 2]), standardised(&one, &table));
    assert_close!(by_patterns(&x).slice(s![1, 2]), by_patterns(&one));
    assert_close!(any_names(&x).slice(s![1, 2]), any_names(&one));
    assert_eq!(any_names(&one).dims(), (Seq(4), Prime(Seq(4))));
}

#[test]
fn flattened_leading_axes_come_back_whatever_their_names() {
    let layer = Linear::new(Hidden(4), Hidden(4), &mut Rng::new(1), &Cpu);
    let x = random((Token(2), Prod(Head(1), Seq(3)), Hidden(4)));
    assert_close!(per_token(&x, &layer), layer.forward(&x));
    assert_close!(per_token(&x.slice(s![0, 0]), &layer), layer.forward(&x.slice(s![0, 0])));
    assert_eq!(per_token(&x.slice(s![..0]), &layer).dims(), x.slice(s![..0]).dims());
}

#[test]
fn a_shape_may_outgrow_a_tuple() -> Result<()> {
    let x = random((One, Dyn(2), One, One, One, Batch(2), Seq(3), Hidden(4)));
    let (nine, ten) = (by_patterns(&x), x.unsqueeze(Last).unsqueeze(Last));
    assert_close!(nine.slice(s![0, 1, 0, 0, 0]), by_patterns(&x.slice(s![0, 1, 0, 0, 0])));
    assert_eq!(ten.shape(), [1, 2, 1, 1, 1, 2, 3, 4, 1, 1]);
    assert_eq!((&ten + &ten).sum(Seq).to_vec::<f32>()?, (x.sum(Seq) * 2.0).to_vec::<f32>()?);
    Ok(())
}

#[test]
fn axes_line_up_by_name_in_any_order() {
    let (x, table) = (random((Batch(2), Height(2), Seq(2), Width(2))), random((Width(2), Height(2))));
    assert_close!(table.align_to(x.dims()), table.t().slice(s![.., None]).expand(x.dims()));
    let message = crate::panics::panic_message(|| random((Height(3),)).align_to(x.dims()));
    assert!(message.starts_with("align_to: axis Height is 3 on the left but 2 on the right"), "{message}");
}

#[test]
fn broadcasts_and_reshapes_that_are_meant_compile() {
    fn split<B: Dim, T: Dim>(x: &Tensor<Float, (B, T, Hidden)>) -> Tensor<Float, (B, T, Head, HeadDim)> {
        x.reshape((x.dims().0, x.dims().1, Head(2), HeadDim))
    }
    let x = random((Batch(2), Seq(3), Hidden(4)));
    assert_eq!(split(&x).reshape((Token, Head, HeadDim)).dims(), (Token(6), Head(2), HeadDim(2)));
    assert_eq!(x.reshape((Dyn(4), Dyn)).shape(), [4, 6]);
    assert_eq!((x.unsqueeze(Hidden) - random((Key(5), Hidden(4)))).shape(), [2, 3, 5, 4]);
    assert_eq!((random((Dyn(2), One, Dyn(4))) - random((Dyn(3), Dyn(4)))).shape(), [2, 3, 4]);
    assert_eq!((random((Hidden(4),)) * random((One, One))).shape(), [1, 4]);
    assert_close!(x.softmax(Across(Batch)), x.softmax(Across(Axis::<0>)));
}
