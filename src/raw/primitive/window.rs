//! Part of a tensor, picked by the indices of its elements: as a view, and as a place to write.

use super::{
    Elementwise, Primitive, Results, Rules, bind_one,
    identity::identity,
    map::{execute, with_map},
    needs_rules, one, rules,
};
use crate::{
    backend::Combine,
    base::{DType, Layout, PerAxis, Result, ShapeText, SliceRange, element_count, ensure},
    ir::{Mask, composite},
    raw::{
        DynTensor, Operand,
        operand::Value,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        tensor::mixed_kinds,
        transform::Items,
        with_grad_mode,
    },
};
use smallvec::smallvec;
use std::sync::Arc;

/// Turns any layout of a tensor's shape into that of a part of it: a slice, a diagonal, sliding windows.
pub(crate) trait Edit: Fn(&mut Layout) + Send + Sync + 'static {
    fn kept(&self) -> Arc<dyn Edit>;
}

impl<F: Fn(&mut Layout) + Clone + Send + Sync + 'static> Edit for F {
    fn kept(&self) -> Arc<dyn Edit> {
        Arc::new(self.clone())
    }
}

/// A call borrows its edit, and a derivative keeps one.
#[derive(Clone, Copy)]
struct Window<E> {
    edit: E,
    /// How many leading axes hold the items of a `vmap`. The edit does not see them.
    item_axes: usize,
    /// Whether the edit holds only of a contiguous layout.
    needs_row_major: bool,
}

type Borrowed<'a> = Window<&'a dyn Edit>;
type Owned = Window<Arc<dyn Edit>>;

impl Owned {
    fn borrowed(&self) -> Borrowed<'_> {
        Window { edit: &*self.edit, item_axes: self.item_axes, needs_row_major: self.needs_row_major }
    }
}

impl<'a> Borrowed<'a> {
    fn new(edit: &'a dyn Edit, needs_row_major: bool) -> Self {
        Window { edit, item_axes: 0, needs_row_major }
    }

    fn owned(self) -> Owned {
        Window { edit: self.edit.kept(), item_axes: self.item_axes, needs_row_major: self.needs_row_major }
    }

    fn for_each_item(self) -> Self {
        Window { item_axes: self.item_axes + 1, ..self }
    }

    fn within(self, mut layout: Layout) -> Layout {
        let items: PerAxis<_> = (0..self.item_axes).map(|_| layout.remove_axis(0)).collect();
        (self.edit)(&mut layout);
        for (axis, (count, stride)) in items.into_iter().enumerate() {
            layout.insert_axis(axis, count, stride);
            layout.offset *= usize::from(count > 0);
        }
        layout
    }

    fn of(self, x: &DynTensor) -> Result<DynTensor> {
        bind_one(&self, &mut [x.into()])
    }
}

impl Primitive for Borrowed<'_> {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let copy = self.needs_row_major.then(|| operands[0].given().row_major()).transpose()?;
        let x = copy.as_ref().unwrap_or(operands[0].given());
        let view = x.with_layout(self.within(x.layout().clone()));
        // Kept for a gradient, a view would make the next write copy the whole buffer, and keep the old one alive.
        if x.is_rewritten() && view.numel() <= x.numel() / 2 {
            return one(view.copied(view.dtype()).unwrap_or(view));
        }
        one(view)
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.bind(&self.for_each_item())
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(self.owned(), Needs::NOTHING)
    }

    fn acts_on_planes(&self) -> bool {
        true
    }
}

impl Derivative for Owned {
    fn reverse(&self, _: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient();
        step.add_in_place(0, |mut total| {
            let window = self.borrowed().within(Layout::contiguous(total.shape()));
            if !window.may_overlap() {
                Overwrite { window: self.borrowed(), write: Write::Add }.apply(&mut total, gradient.into())?;
                return Ok(total);
            }
            let positions = &mut [Operand::iota(&window)];
            let positions =
                Elementwise::over(&window.shape, total.device(), composite!(Int, |i: Int| i), positions)?.run()?;
            let (shape, flat) = (total.layout().shape.clone(), total.reshaped(&[total.numel()])?);
            drop(total);
            let (positions, gradient) = (positions.reshaped(&[window.numel()])?, gradient.reshaped(&[window.numel()])?);
            flat.scattered(Combine::Add, 0, &positions, false, &gradient)?.reshaped(&shape)
        })
    }

    fn forward(&self, _: Saved, push: Push) -> Result<Tangents> {
        push.through(|tangent| self.borrowed().of(&tangent))
    }

    #[cfg(feature = "linalg")]
    fn role(&self) -> crate::raw::tape::Role {
        crate::raw::tape::Role::Moves
    }
}

/// How written values meet those that are there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Write {
    Replace,
    Add,
}

/// `[base, values]`. The values broadcast to the window, which does not overlap.
#[derive(Clone, Copy)]
struct Overwrite<W> {
    window: W,
    write: Write,
}

impl Overwrite<Borrowed<'_>> {
    fn apply(self, target: &mut DynTensor, values: Operand) -> Result<()> {
        if !needs_rules([&*target].into_iter().chain(values.tensor())) {
            self.in_place(target, values)?;
            target.mutated();
            return Ok(());
        }
        let operands = &mut [target.give_up_values().into(), values];
        let result = bind_one(&self, operands)?;
        target.replace_with(result);
        Ok(())
    }

    fn in_place(self, target: &mut DynTensor, values: Operand) -> Result<()> {
        target.make_writable(self.window.needs_row_major)?;
        target.write_region(self.window.within(target.layout().clone()), self.write, values)
    }
}

impl Primitive for Overwrite<Borrowed<'_>> {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let mut base = operands[0].take();
        self.in_place(&mut base, operands[1].borrowed())?;
        one(base.renewed())
    }

    fn batch(&self, mut items: Items) -> Result<Results> {
        items.spread(0)?;
        let rank = self.window.within(Layout::contiguous(items.item_shape(0))).rank();
        items.align(1, rank)?;
        items.bind(&Overwrite { window: self.window.for_each_item(), write: self.write })
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(Overwrite { window: self.window.owned(), write: self.write }, Needs::NOTHING)
    }
}

impl Derivative for Overwrite<Owned> {
    fn reverse(&self, _: Saved, step: &mut Step) -> Result<()> {
        let (mut gradient, window) = (step.gradient(), self.window.borrowed());
        // A view would share the buffer, and a chain of writes would then copy the whole gradient at each link.
        step.give(1, |_| window.of(&gradient)?.copied(gradient.dtype()))?;
        step.give(0, |_| {
            if self.write == Write::Replace {
                Overwrite { window, write: Write::Replace }.apply(&mut gradient, 0.0.into())?;
            }
            Ok(gradient)
        })
    }

    fn forward(&self, _: Saved, mut push: Push) -> Result<Tangents> {
        let mut tangent = push.take(0).map_or_else(|| push.result().zeros(), Ok)?;
        let values = push.take(1).map_or(0.0.into(), Operand::from);
        Overwrite { window: self.window.borrowed(), write: self.write }.apply(&mut tangent, values)?;
        Ok(smallvec![Some(tangent)])
    }
}

impl DynTensor {
    pub(super) fn with_layout(&self, layout: Layout) -> DynTensor {
        let mut view = DynTensor::new(self.array().view(layout), self.device().clone());
        if self.is_rewritten() {
            view.inner_mut().forced_copies = self.forced_copies();
        }
        view
    }

    /// Whether writes keep finding the buffer shared, as in a loop that fills each row from the one before.
    fn is_rewritten(&self) -> bool {
        self.forced_copies() > 1
    }

    /// The part that `edit` picks, which must lie within this tensor.
    pub(crate) fn viewed(&self, edit: impl Edit) -> DynTensor {
        Window::new(&edit, false).of(self).expect("nothing is computed")
    }

    /// `len` positions of `axis` from `start`, which must lie within it.
    pub(crate) fn narrowed(&self, axis: usize, start: usize, len: usize) -> DynTensor {
        if len == self.shape()[axis] {
            return self.unchanged();
        }
        self.viewed(move |layout| layout.narrow(axis, SliceRange::span(start, len)))
    }

    pub(crate) fn flipped(&self, axis: usize) -> DynTensor {
        self.viewed(move |layout| layout.narrow(axis, SliceRange::clamped(None, None, -1, layout.shape[axis])))
    }

    /// The elements that `window` addresses in this tensor's contiguous form.
    pub(crate) fn windowed(&self, window: &Layout) -> Result<DynTensor> {
        self.require_window(window)?;
        Window::new(&placing(window), true).of(self)
    }

    /// Writes `values`, broadcast, to the part that `edit` picks. It must not overlap.
    ///
    /// The buffer is kept unless it is shared, even if the write is recorded. Bad values change nothing.
    pub(crate) fn write(&mut self, edit: impl Edit, write: Write, values: Operand) -> Result<()> {
        self.write_checked(Window::new(&edit, false), write, values)
    }

    /// As [`DynTensor::write`], to the elements that `window` addresses in this tensor's contiguous form.
    pub(crate) fn write_window(&mut self, window: &Layout, write: Write, values: Operand) -> Result<()> {
        self.require_window(window)?;
        let (sizes, strides) = (&window.shape, &window.strides);
        ensure!(!window.may_overlap(), Value, "sizes {sizes:?} with strides {strides:?} may address an element twice");
        self.write_checked(Window::new(&placing(window), true), write, values)
    }

    fn write_checked(&mut self, window: Borrowed, write: Write, values: Operand) -> Result<()> {
        let values = self.checked_values(values, &window.within(Layout::contiguous(self.shape())).shape)?;
        if self.is_complex() {
            return self
                .change_planes(&mut |number, plane| Overwrite { window, write }.apply(plane, values.plane(number)));
        }
        Overwrite { window, write }.apply(self, values)
    }

    fn require_window(&self, window: &Layout) -> Result<()> {
        element_count(&window.shape)?;
        ensure!(
            window.fits(self.numel()),
            Index,
            "sizes {:?} with strides {:?} from offset {} reach outside the {} elements of {}",
            window.shape,
            window.strides,
            window.offset,
            self.numel(),
            self.describe()
        );
        Ok(())
    }

    /// Gives this tensor a buffer of its own if it lacks one. Its values, identity and place on the tape stay.
    pub(crate) fn make_writable(&mut self, contiguous: bool) -> Result<()> {
        if self.is_complex() {
            return self.change_planes(&mut |_, plane| plane.make_writable(contiguous));
        }
        if !self.is_writable() || (contiguous && !self.layout().is_contiguous()) {
            let copy = with_grad_mode(false, || self.copied(self.dtype()))?;
            let inner = self.inner_mut();
            (inner.array, inner.forced_copies) = (copy.array().clone(), inner.forced_copies.saturating_add(1));
        }
        Ok(())
    }

    fn checked_values<'a>(&self, values: Operand<'a>, shape: &[usize]) -> Result<Operand<'a>> {
        if let Some(tensor) = values.tensor() {
            self.common_dtype(tensor)?;
            tensor.require_broadcast_to(ShapeText::unnamed(shape))?;
            if tensor.class() != self.class() {
                return Ok(tensor.in_precision(self.dtype())?.into());
            }
        }
        values.require_within(self.dtype())?;
        match values.scalar() {
            Some(value) => {
                value.coerce(self.class()).ok_or_else(|| mixed_kinds(self.class(), value.class()))?;
                Ok(value.bound_for(self.dtype()).into())
            }
            None => Ok(values),
        }
    }

    /// The buffer must be writable.
    pub(super) fn write_region(&mut self, region: Layout, write: Write, values: Operand) -> Result<()> {
        let is_f64 = self.dtype() == DType::F64 || values.tensor().is_some_and(|values| values.dtype() == DType::F64);
        let precision = if is_f64 { DType::F64 } else { DType::F32 };
        let operands = [Operand(Value::Output(0)), values];
        let (op, operands) = match write {
            Write::Replace => (identity(), &operands[1..]),
            Write::Add => (composite!(Float Int, |old, new| old + new), &operands[..]),
        };
        let program = op.program(self.class());
        let inner = self.inner_mut();
        let whole = std::mem::replace(&mut inner.array.layout, region);
        let outcome =
            with_map(program, operands, precision, |map| execute(map, &inner.device, &mut [&mut inner.array]));
        inner.array.layout = whole;
        outcome
    }
}

/// Puts `window` where it lies in the buffer under a contiguous layout.
fn placing(window: &Layout) -> impl Edit + use<> {
    let window = window.clone();
    move |within: &mut Layout| {
        let strides = window.axes().map(|(size, stride)| if size == 1 { 0 } else { stride }).collect();
        *within = match window.numel() {
            0 => Layout::contiguous(&window.shape),
            _ => Layout { shape: window.shape.clone(), strides, offset: window.offset + within.offset },
        };
    }
}
