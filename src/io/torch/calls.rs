//! The few classes and functions that a state dict names, and what they would give. None of them is run.

use super::value::{Id, Storage, Value, View};
use crate::DType;
use crate::io::error::{Cause, quoted};
use crate::io::stored::{MOST_AXES, StoredType};
use std::rc::Rc;

/// The most bytes of a storage's key, and the most characters of a name that a message repeats.
const LONGEST_NAME: usize = 100;

/// The names of each element type and of its storage's class, if it has one.
const TYPES: [(&str, &str, StoredType); 15] = [
    ("complex128", "ComplexDoubleStorage", StoredType::Native(DType::C128)),
    ("complex64", "ComplexFloatStorage", StoredType::Native(DType::C64)),
    ("float64", "DoubleStorage", StoredType::Native(DType::F64)),
    ("float32", "FloatStorage", StoredType::Native(DType::F32)),
    ("float16", "HalfStorage", StoredType::Native(DType::F16)),
    ("bfloat16", "BFloat16Storage", StoredType::Native(DType::BF16)),
    ("int64", "LongStorage", StoredType::Native(DType::I64)),
    ("int32", "IntStorage", StoredType::Native(DType::I32)),
    ("int16", "ShortStorage", StoredType::I16),
    ("int8", "CharStorage", StoredType::I8),
    ("uint64", "", StoredType::U64),
    ("uint32", "", StoredType::Native(DType::U32)),
    ("uint16", "", StoredType::U16),
    ("uint8", "ByteStorage", StoredType::Native(DType::U8)),
    ("bool", "BoolStorage", StoredType::Native(DType::Bool)),
];
/// What the names of the element types that dimwise lacks start with.
const OTHER_TYPES: [&str; 5] = ["float8_", "float4_", "bits", "complex32", "bcomplex32"];

pub(super) enum Global {
    DictClass,
    SizeClass,
    DeviceClass,
    TensorClass,
    StorageClass(StoredType),
    ElementType(StoredType),
    /// `has_type` if the element type is an argument, and not the storage's.
    RebuildTensor {
        has_type: bool,
    },
    RebuildParameter,
    /// For a tensor that has attributes.
    RebuildFromType,
}

pub(super) fn refusal(what: &str) -> Cause {
    let cause = format!(
        "its pickle holds {what}, and dimwise reads only tensors, dicts, lists, numbers and strings, since anything \
         else may run code. If you trust the file, open it in Python with `torch.load(path, weights_only=False)`, and \
         `torch.save` only its dict of tensors, which a model gives as `state_dict()`"
    );
    cause.into()
}

impl Global {
    pub fn named(module: &str, name: &str) -> Result<Global, Cause> {
        let known = match (module, name) {
            _ if name.is_empty() || name.len() > LONGEST_NAME => None,
            ("collections", "OrderedDict" | "Counter") => Some(Global::DictClass),
            ("torch", "Size") => Some(Global::SizeClass),
            ("torch", "device") => Some(Global::DeviceClass),
            ("torch", "Tensor") => Some(Global::TensorClass),
            ("torch.storage", "UntypedStorage") => Some(Global::StorageClass(StoredType::Native(DType::U8))),
            ("torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2") => {
                Some(Global::RebuildTensor { has_type: false })
            }
            ("torch._utils", "_rebuild_tensor_v3") => Some(Global::RebuildTensor { has_type: true }),
            ("torch._utils", "_rebuild_parameter" | "_rebuild_parameter_with_state")
            | ("torch.nn.parameter", "Parameter") => Some(Global::RebuildParameter),
            ("torch._tensor", "_rebuild_from_type_v2") => Some(Global::RebuildFromType),
            ("torch", _) if OTHER_TYPES.iter().any(|start| name.starts_with(start)) && !name.contains('.') => {
                Some(Global::ElementType(StoredType::Unsupported(name.to_owned())))
            }
            ("torch" | "torch.cuda", _) => TYPES.into_iter().find_map(|(own, storage, element)| match name {
                _ if name == own => Some(Global::ElementType(element)),
                _ => (name == storage).then_some(Global::StorageClass(element)),
            }),
            _ => None,
        };
        let path = || module.chars().chain(['.']).chain(name.chars()).take(LONGEST_NAME).collect::<String>();
        known.ok_or_else(|| refusal(&quoted(&path())))
    }

    pub fn described(&self) -> &'static str {
        match self {
            Global::DictClass => "a dict",
            Global::SizeClass => "a size",
            Global::DeviceClass => "a device",
            Global::StorageClass(_) => "a storage",
            Global::ElementType(_) => "an element type",
            Global::RebuildParameter => "a parameter",
            Global::TensorClass | Global::RebuildTensor { .. } | Global::RebuildFromType => "a tensor",
        }
    }

    /// What calling it would give, if the arguments are such as PyTorch writes.
    pub fn result(&self, values: &[Value], arguments: &[Id]) -> Option<Value> {
        let argument = |position: usize| arguments.get(position).map(|&id| &values[id]);
        match (self, argument(0)) {
            (Global::DictClass, None) => Some(Value::Dict(Vec::new())),
            (Global::DictClass, Some(Value::Dict(items))) => Some(Value::Dict(items.clone())),
            // Python 2 passes a list of pairs.
            (Global::DictClass, Some(Value::List(pairs))) => {
                let pairs = pairs.iter().map(|&pair| values[pair].items().filter(|pair| pair.len() == 2));
                Some(Value::Dict(pairs.collect::<Option<Vec<_>>>()?.concat()))
            }
            (Global::SizeClass, Some(sizes)) => Some(Value::Tuple(sizes.items()?.to_vec())),
            (Global::DeviceClass, Some(Value::Text(_))) => Some(Value::Nothing),
            (Global::RebuildParameter, Some(Value::Tensor(view))) => Some(Value::Tensor(view.clone())),
            (Global::RebuildFromType, Some(Value::Global(rebuild @ Global::RebuildTensor { .. }))) => {
                rebuild.result(values, argument(2)?.items()?)
            }
            (&Global::RebuildTensor { has_type }, Some(Value::Storage(storage))) => {
                let element = match argument(6) {
                    _ if !has_type => &storage.element,
                    Some(Value::Global(Global::ElementType(element))) => element,
                    _ => return None,
                };
                let (shape, strides) = (sizes(values, argument(2)?)?, sizes(values, argument(3)?)?);
                let [is_conjugated, is_negated] = lazy_ops(values, argument(6 + usize::from(has_type)))?;
                let (storage, element, offset) = (storage.clone(), element.clone(), argument(1)?.size()?);
                let view = View { storage, element, offset, shape, strides, is_conjugated, is_negated };
                (view.shape.len() == view.strides.len()).then(|| Value::Tensor(Box::new(view)))
            }
            _ => None,
        }
    }
}

fn sizes(values: &[Value], list: &Value) -> Option<Vec<usize>> {
    list.items().filter(|items| items.len() <= MOST_AXES)?.iter().map(|&id| values[id].size()).collect()
}

/// Whether a tensor's values are yet to be conjugated, and to be negated.
fn lazy_ops(values: &[Value], flags: Option<&Value>) -> Option<[bool; 2]> {
    let mut set = [false; 2];
    match flags {
        None | Some(Value::Nothing) => {}
        Some(Value::Dict(items)) if items.len() <= 2 * set.len() => {
            for &[name, value] in items.as_chunks().0 {
                let position = ["conj", "neg"].iter().position(|&known| values[name].text() == Some(known))?;
                set[position] = matches!(values[value], Value::Bool(true));
            }
        }
        Some(_) => return None,
    }
    Some(set)
}

/// The storage for a persistent id: `("storage", class, key, device, count)`, and in the older format a view of it.
pub(super) fn storage(values: &[Value], id: Id) -> Option<Value> {
    let &[tag, class, key, _device, _count, ref view @ ..] = values[id].items()? else { return None };
    let (Some("storage"), Value::Global(Global::StorageClass(element))) = (values[tag].text(), &values[class]) else {
        return None;
    };
    let offset = match view.first().and_then(|&view| values[view].items()) {
        Some(view) => values[*view.get(1)?].size()?,
        None => 0,
    };
    let key = values[key].text().filter(|key| key.len() <= LONGEST_NAME)?.to_owned();
    Some(Value::Storage(Rc::new(Storage { key, element: element.clone(), element_size: element.size()?, offset })))
}
