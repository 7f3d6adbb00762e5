//! The batched matrix product.

use super::{Primitive, Results, Rules, allocate, bind_one, launch, needs_rules, one, rules};
use crate::{
    backend::{AnyDevice, Array, Input, Kernel},
    base::{
        Class, DType, Layout, Result, Scalar, Shape, ShapeText, bail, broadcast_shapes, element_count, ensure, error,
    },
    ir::Mask,
    raw::{
        DynTensor, Operand,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};
use smallvec::smallvec;

const LEFT: usize = 0;
const RIGHT: usize = 1;
const ADDEND: usize = 2;

/// `alpha * left · right + beta * addend`. The addend may be absent.
struct Product<'a> {
    alpha: Scalar,
    beta: Scalar,
    shape: &'a [usize],
    dtype: DType,
}

impl Primitive for Product<'_> {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let (left, right) = (operands[LEFT].given(), operands[RIGHT].given());
        let mut output = allocate(left.device(), Layout::contiguous(self.shape), self.dtype);
        let addend = operands[ADDEND].tensor().map(|addend| (Input::Array(addend.array()), self.beta));
        multiply(left.device(), [left.array(), right.array()], self.alpha, addend, &mut output)?;
        one(DynTensor::new(output, left.device().clone()))
    }

    /// A shared matrix meets all the items in one tall product. Its gradient is then one product too.
    fn batch(&self, mut items: Items) -> Result<Results> {
        if !items.is_mapped[LEFT] && !items.is_mapped[RIGHT] {
            items.spread(LEFT)?;
        }
        let (shape, items) = (items.shape_for_all(self.shape)?, items.aligned(self.shape.len())?);
        let (left, right, addend) = (items.operand(LEFT), items.operand(RIGHT), items.operands[ADDEND].tensor());
        let product = |left: &DynTensor, right, addend: Option<&DynTensor>| {
            left.scaled_product(right, self.alpha, addend.map(|addend| (addend, self.beta)))
        };
        let tall = |left: &DynTensor, right, addend: Option<DynTensor>| {
            let rows =
                |x: &DynTensor| x.reshaped(&[x.shape()[..x.rank() - 1].iter().product(), x.shape()[x.rank() - 1]]);
            product(&rows(left)?, right, addend.as_ref().map(rows).transpose()?.as_ref())
        };
        let spread = || addend.map(|addend| addend.expanded(&shape)).transpose();
        one(match (left.rank(), right.rank()) {
            (_, 2) if addend.is_some_and(|addend| addend.rank() > 1) => {
                tall(left, right, spread()?)?.reshaped(&shape)?
            }
            (2, rank) => {
                let mut turned = shape.clone();
                turned.swap(rank - 2, rank - 1);
                let addend = spread()?.map(|addend| addend.transposed());
                tall(&right.transposed(), &left.transposed(), addend)?.reshaped(&turned)?.transposed()
            }
            _ => product(left, right, addend)?,
        })
    }

    fn derivative(&self, operands: &[Operand], wanted: Mask) -> Rules {
        let column_major = [LEFT, RIGHT].map(|factor| is_column_major(operands[factor].given().layout()));
        let other_factors = (wanted >> LEFT & 1) << RIGHT | (wanted >> RIGHT & 1) << LEFT;
        rules(Multiplied { alpha: self.alpha, beta: self.beta, column_major }, Needs::operands(other_factors))
    }
}

struct Multiplied {
    alpha: Scalar,
    beta: Scalar,
    column_major: [bool; 2],
}

impl Derivative for Multiplied {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient();
        // Each gradient is laid out as its factor is. That of a transposed weight is then contiguous, like the weight.
        let product = |first: &DynTensor, second: &DynTensor, factor: usize| {
            if self.column_major[factor] {
                Ok(second.transposed().scaled_product(&first.transposed(), self.alpha, None)?.transposed())
            } else {
                first.scaled_product(second, self.alpha, None)
            }
        };
        step.give(LEFT, |_| product(&gradient, &saved.operand(RIGHT).transposed(), LEFT))?;
        step.give(RIGHT, |_| product(&saved.operand(LEFT).transposed(), &gradient, RIGHT))?;
        step.give(ADDEND, |_| if self.beta.to_f64() == 1.0 { Ok(gradient) } else { gradient.mul(self.beta) })
    }

    fn forward(&self, saved: Saved, mut push: Push) -> Result<Tangents> {
        let (of_left, of_right) = (push.take(LEFT), push.take(RIGHT));
        let terms = [
            of_left.as_ref().map(|tangent| (tangent, saved.operand(RIGHT))),
            of_right.as_ref().map(|tangent| (saved.operand(LEFT), tangent)),
        ];
        // Half-precision factors may belong to a wider product.
        let dtype = DType::from(push.result().dtype);
        let (mut total, mut weight) = (push.take(ADDEND), self.beta);
        for (left, right) in terms.into_iter().flatten() {
            let left = if right.dtype() == dtype { left.clone() } else { left.in_precision(dtype)? };
            let sum = left.scaled_product(right, self.alpha, total.as_ref().map(|total| (total, weight)))?;
            (total, weight) = (Some(sum), Scalar::Int(1));
        }
        Ok(smallvec![if weight.to_f64() == 1.0 { total } else { total.map(|total| total.mul(weight)).transpose()? }])
    }
}

impl DynTensor {
    /// `(.., m, k)` times `(.., k, n)`, with the leading axes broadcast.
    pub(crate) fn product(&self, right: &DynTensor) -> Result<DynTensor> {
        self.scaled_product(right, Scalar::Int(1), None)
    }

    /// `alpha * self · right + beta * addend`, where the addend broadcasts to the product.
    pub(crate) fn scaled_product(
        &self,
        right: &DynTensor,
        alpha: Scalar,
        addend: Option<(&DynTensor, Scalar)>,
    ) -> Result<DynTensor> {
        let (shape, mut dtype) = product_shape(self, right)?;
        if let Some((addend, _)) = addend {
            dtype = dtype.promote(self.common_dtype(addend)?).unwrap_or(dtype);
            addend.require_broadcast_to(ShapeText::unnamed(&shape))?;
        }

        if dtype.is_complex() || (dtype.is_float() && alpha.class() == Class::Complex) {
            return self.complex_product(right, alpha, addend);
        }

        // One tall product is faster than many short ones, and so is the gradient of the shared factor.
        if self.rank() > 2 && right.rank() == 2 && addend.is_none_or(|(addend, _)| addend.rank() <= 1) {
            let (inner, rows) = self.shape().split_last().expect("the rank is above 2");
            let tall = self.reshaped(&[rows.iter().product(), *inner])?;
            return tall.scaled_product(right, alpha, addend)?.reshaped(&shape);
        }

        let (alpha, beta) = (factor(alpha, dtype)?, factor(addend.map_or(Scalar::Int(0), |(_, beta)| beta), dtype)?);
        let (left, right) = (self.as_factor(dtype)?, right.as_factor(dtype)?);
        let addend = addend.map(|(addend, _)| addend.in_precision(dtype)).transpose()?;
        let operands = &mut [left.into(), right.into(), Operand::optional(addend.as_ref())];
        bind_one(&Product { alpha, beta, shape: &shape, dtype }, operands)
    }

    /// Sets this tensor, which has the product's shape, to `alpha * left · right + beta * self`.
    pub(crate) fn add_product(
        &mut self,
        left: &DynTensor,
        right: &DynTensor,
        alpha: Scalar,
        beta: Scalar,
    ) -> Result<()> {
        let (shape, dtype) = product_shape(left, right)?;
        let (own, product) = (self.describe(), ShapeText::unnamed(&shape));
        ensure!(own.sizes == product.sizes, Shape, "a product of shape {product} does not fit in place in {own}");
        self.common_dtype(left)?;
        let fits = self.dtype().promote(dtype) == Some(self.dtype());
        if !fits || needs_rules([&*self, left, right]) {
            let result = left.scaled_product(right, alpha, Some((self, beta)))?.in_precision(self.dtype())?;
            self.replace_with(result);
            return Ok(());
        }
        let (alpha, beta) = (factor(alpha, self.dtype())?, factor(beta, self.dtype())?);
        let (left, right) = (left.as_factor(self.dtype())?, right.as_factor(self.dtype())?);
        self.make_writable(true)?;
        self.mutated();
        let output = &mut self.inner_mut().array;
        multiply(left.device(), [left.array(), right.array()], alpha, Some((Input::Output(0), beta)), output)
    }

    /// Devices read half-precision factors of an f32 product as they are.
    fn as_factor(&self, dtype: DType) -> Result<DynTensor> {
        if dtype == DType::F32 { Ok(self.clone()) } else { self.in_precision(dtype) }
    }
}

fn factor(value: Scalar, dtype: DType) -> Result<Scalar> {
    let class = dtype.class();
    value.coerce(class).ok_or_else(|| error!(Kind, "a product of {class} tensors cannot be scaled by {value}"))
}

fn is_column_major(layout: &Layout) -> bool {
    matches!(layout.strides[..], [.., 1, columns] if columns != 1)
}

fn product_shape(left: &DynTensor, right: &DynTensor) -> Result<(Shape, DType)> {
    let dtype = left.common_dtype(right)?;
    left.require("a factor", &[Class::Float, Class::Int, Class::Complex])?;
    let (left_text, right_text) = (left.describe(), right.describe());
    let ([left_batch @ .., rows, left_inner], [right_batch @ .., right_inner, columns]) = (left.shape(), right.shape())
    else {
        bail!(Shape, "each factor needs at least two axes: {left_text} and {right_text}");
    };
    let mismatch = |from_right: usize, left_size: usize, right_size: usize| {
        let name = left.axis_name(left.rank() - from_right);
        error!(
            Shape,
            "axis {name} is {left_size} on the left but {right_size} on the right: {left_text} and {right_text}"
        )
    };
    if left_inner != right_inner {
        return Err(mismatch(1, *left_inner, *right_inner));
    }
    let mut shape = Shape::from_slice(left_batch);
    broadcast_shapes(&mut shape, right_batch).map_err(|from_right| {
        mismatch(from_right + 2, left_batch[left_batch.len() - from_right], right_batch[right_batch.len() - from_right])
    })?;
    shape.extend([*rows, *columns]);
    element_count(&shape)?;
    Ok((shape, dtype))
}

fn multiply(
    device: &AnyDevice,
    factors: [&Array; 2],
    alpha: Scalar,
    addend: Option<(Input, Scalar)>,
    output: &mut Array,
) -> Result<()> {
    let batch = &output.shape()[..output.layout.rank() - 2];
    let [left, right] = factors.map(|factor| {
        let mut shape = Shape::from_slice(batch);
        shape.extend_from_slice(&factor.shape()[factor.layout.rank() - 2..]);
        (*shape != *factor.shape()).then(|| factor.view(factor.layout.expanded(&shape)))
    });
    let (left, right) = (left.as_ref().unwrap_or(factors[0]), right.as_ref().unwrap_or(factors[1]));
    let (left, right, alpha) = (Input::Array(left), Input::Array(right), Input::Scalar(alpha));
    let inputs: &[Input] = match addend.filter(|(_, beta)| beta.to_f64() != 0.0) {
        Some((addend, beta)) => &[left, right, alpha, addend, Input::Scalar(beta)],
        None => &[left, right, alpha],
    };
    launch(device, &Kernel::Matmul, inputs, &mut [output])
}
