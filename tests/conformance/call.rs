//! A case's arguments, as the mappings in `ops/` read them.

use crate::{
    case::{Case, Stored, StoredKind, dtype_named, float},
    layout::Arrangement,
};
use dimwise::{AnyDevice, DType, DynTensor, Error, FloatType, Operand, Result, Scalar, num_complex::Complex64};
use serde::Deserialize;
use serde_json::Value;
use std::{cell::Cell, collections::BTreeMap};

/// What a mapping gives.
pub type Outcome = Result<Vec<DynTensor>, Stop>;

/// Why a mapping gave no results.
pub enum Stop {
    /// The op is not of this family.
    Unknown,
    /// The typed call is written for other kinds, ranks or options than this case has.
    Unfit,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Failed(error)
    }
}

#[derive(Clone)]
pub enum Arg {
    Null,
    Scalar(Scalar),
    DType(DType),
    Text(String),
    List(Vec<Arg>),
    Tensor(DynTensor),
}

/// Each argument is kept with whether it has been read.
pub struct Call {
    pub op: String,
    /// The name that op_db gives this form of the op, or nothing.
    pub variant: String,
    /// Where the case is being run.
    pub device: AnyDevice,
    /// The precision that the case is being run at.
    pub precision: FloatType,
    args: Vec<(Arg, Cell<bool>)>,
    kwargs: BTreeMap<String, (Arg, Cell<bool>)>,
    /// The tensors that the case has gradients for, in their order.
    pub tracked: Vec<DynTensor>,
}

impl Call {
    pub fn new(case: &Case, precision: FloatType, arrangement: Arrangement, device: &AnyDevice) -> Result<Call> {
        let mut tracked = Vec::new();
        let mut tensor = |stored: Stored| {
            let (shape, dtype) = (&stored.shape, stored.dtype(precision));
            let x = match stored.kind {
                StoredKind::Int => {
                    return arrangement.tensor(&stored.values(Value::as_i64), 1 << 40, shape, dtype, device);
                }
                StoredKind::Bool => {
                    return arrangement.tensor(&stored.values(Value::as_bool), true, shape, dtype, device);
                }
                StoredKind::Float => arrangement.tensor(&stored.values(float), f64::NAN, shape, dtype, device)?,
                StoredKind::Complex => {
                    let values = Vec::from_iter(stored.values(float).chunks(2).map(|z| Complex64::new(z[0], z[1])));
                    arrangement.tensor(&values, Complex64::new(f64::NAN, f64::NAN), shape, dtype, device)?
                }
            };
            if case.grad.is_none() || stored.constant {
                return Ok(x);
            }
            tracked.push(x.requires_grad()?);
            Ok(tracked[tracked.len() - 1].clone())
        };
        let mut unread = |value| Ok((Arg::new(value, precision, &mut tensor)?, Cell::new(false)));
        let args = case.args.iter().map(&mut unread).collect::<Result<_>>()?;
        let kwargs =
            case.kwargs.iter().map(|(name, value)| Ok((name.clone(), unread(value)?))).collect::<Result<_>>()?;
        let (op, variant) = (case.op.clone(), case.variant.clone());
        Ok(Call { op, variant, device: device.clone(), precision, args, kwargs, tracked })
    }

    /// The tensors of every kind.
    pub fn tensors(&self) -> Vec<DynTensor> {
        let mut tensors = Vec::new();
        self.mapped(&mut |tensor| {
            tensors.push(tensor.clone());
            tensor.clone()
        });
        tensors
    }

    /// The same call on other [tensors](Call::tensors).
    pub fn on(&self, tensors: &[DynTensor]) -> Call {
        let mut tensors = tensors.iter();
        self.mapped(&mut |_| tensors.next().expect("there is one for each").clone())
    }

    fn mapped(&self, change: &mut dyn FnMut(&DynTensor) -> DynTensor) -> Call {
        let mut unread = |(arg, _): &(Arg, _)| (arg.mapped(change), Cell::new(false));
        let args = self.args.iter().map(&mut unread).collect();
        let kwargs = self.kwargs.iter().map(|(name, arg)| (name.clone(), unread(arg))).collect();
        let (op, variant, device) = (self.op.clone(), self.variant.clone(), self.device.clone());
        Call { op, variant, device, precision: self.precision, args, kwargs, tracked: Vec::new() }
    }

    /// The argument at `position` or called `name`, if it is given and is not null.
    pub fn optional<T: FromArg>(&self, position: usize, name: &str) -> Option<T> {
        let (arg, read) = self.args.get(position).or(self.kwargs.get(name))?;
        read.set(true);
        (!matches!(arg, Arg::Null)).then(|| arg.to())
    }

    pub fn get<T: FromArg>(&self, position: usize, name: &str) -> T {
        self.optional(position, name).unwrap_or_else(|| panic!("argument `{name}` is missing"))
    }

    /// An argument that PyTorch takes by name only.
    pub fn named<T: FromArg>(&self, name: &str) -> Option<T> {
        self.optional(usize::MAX, name)
    }

    /// The tensor at `position`.
    pub fn tensor(&self, position: usize) -> DynTensor {
        self.get(position, "a tensor")
    }

    /// The positional arguments from `first` on.
    pub fn rest<T: FromArg>(&self, first: usize) -> Vec<T> {
        self.args.iter().skip(first).inspect(|(_, read)| read.set(true)).map(|(arg, _)| arg.to()).collect()
    }

    pub fn first_unread(&self) -> Option<String> {
        let position = self.args.iter().position(|(_, read)| !read.get()).map(|position| position.to_string());
        position.or_else(|| self.kwargs.iter().find(|(_, (_, read))| !read.get()).map(|(name, _)| name.clone()))
    }
}

impl Arg {
    fn new(value: &Value, precision: FloatType, tensor: &mut dyn FnMut(Stored) -> Result<DynTensor>) -> Result<Arg> {
        Ok(match value {
            Value::Null => Arg::Null,
            Value::Bool(value) => Arg::Scalar((*value).into()),
            Value::Array(items) => {
                Arg::List(items.iter().map(|item| Arg::new(item, precision, tensor)).collect::<Result<_>>()?)
            }
            Value::Object(fields) if fields.contains_key("shape") => {
                Arg::Tensor(tensor(Stored::deserialize(value).expect("it is a tensor"))?)
            }
            Value::Object(fields) if fields.contains_key("re") => {
                let [re, im] = ["re", "im"].map(|part| float(&value[part]).expect("it is a number"));
                Arg::Scalar(Complex64::new(re, im).into())
            }
            Value::Object(_) => Arg::DType(dtype_named(value["dtype"].as_str().expect("it is a dtype"), precision)),
            _ => match value.as_i64().map(Scalar::Int).or(float(value).map(Scalar::Float)) {
                Some(number) => Arg::Scalar(number),
                None => Arg::Text(value.as_str().unwrap_or_default().to_owned()),
            },
        })
    }

    fn mapped(&self, change: &mut dyn FnMut(&DynTensor) -> DynTensor) -> Arg {
        match self {
            Arg::Tensor(tensor) => Arg::Tensor(change(tensor)),
            Arg::List(items) => Arg::List(items.iter().map(|item| item.mapped(change)).collect()),
            other => other.clone(),
        }
    }

    pub fn to<T: FromArg>(&self) -> T {
        T::from_arg(self).unwrap_or_else(|| panic!("an argument is not a {}", std::any::type_name::<T>()))
    }
}

pub trait FromArg: Sized {
    fn from_arg(arg: &Arg) -> Option<Self>;
}

macro_rules! from_arg {
    ($($target:ty { $($pattern:pat => $value:expr),+ })*) => {$(
        impl FromArg for $target {
            fn from_arg(arg: &Arg) -> Option<Self> {
                match arg {
                    $($pattern => Some($value),)+
                    _ => None,
                }
            }
        }
    )*};
}

from_arg! {
    DynTensor { Arg::Tensor(x) => x.clone() }
    Operand<'static> { Arg::Tensor(x) => x.clone().into(), Arg::Scalar(value) => (*value).into() }
    Scalar { Arg::Scalar(value) => *value }
    DType { Arg::DType(dtype) => *dtype }
    String { Arg::Text(text) => text.clone() }
    bool { Arg::Scalar(Scalar::Bool(value)) => *value }
    f64 { Arg::Scalar(Scalar::Float(value)) => *value, Arg::Scalar(Scalar::Int(value)) => *value as f64 }
    Complex64 { Arg::Scalar(Scalar::Complex(value)) => *value, Arg::Scalar(real) => f64::from_arg(&Arg::Scalar(*real))?.into() }
    i64 { Arg::Scalar(Scalar::Int(value)) => *value }
    isize { Arg::Scalar(Scalar::Int(value)) => (*value).try_into().ok()? }
    usize { Arg::Scalar(Scalar::Int(value)) => (*value).try_into().ok()? }
}

impl FromArg for Arg {
    fn from_arg(arg: &Arg) -> Option<Arg> {
        Some(arg.clone())
    }
}

/// As in PyTorch, one value serves as a list of one.
impl<T: FromArg> FromArg for Vec<T> {
    fn from_arg(arg: &Arg) -> Option<Vec<T>> {
        match arg {
            Arg::List(items) => items.iter().map(T::from_arg).collect(),
            _ => Some(vec![T::from_arg(arg)?]),
        }
    }
}
