//! Quantized weights in safetensors files, as `docs/quantization.md` lays them out.

use super::error::{Cause, explained, quoted, refuse, require};
use super::{Weights, Writer, load::key_of, stored::shape_text, version::Versioned};
use crate::quantized::{DynQuantized, Scheme};
use crate::{AnyDevice, Cpu, Device, Result, nn::WeightForm};

const LAYOUT: Versioned = Versioned { key: "dimwise.quantized.version", newest: 1, described_as: "quantized in" };
const SCHEME: &str = "dimwise.quantized.scheme";
const SHAPE: &str = "dimwise.quantized.shape";

/// The keys of the values, the scales and the zero points.
pub(super) fn part_keys(name: &str) -> [String; 3] {
    ["values", "scales", "zero_points"].map(|part| key_of(name, part))
}

impl Writer {
    /// Adds quantized weights, with their scheme and shape in the metadata. [`Writer::module`] does this by itself.
    ///
    /// ```
    /// # use dimwise::{io::{Weights, Writer}, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// let table = Quantized::new(&tensor![[0.0, 1.0, 15.0]], Scheme::Q4)?;
    /// Writer::new().quantized("table", table.as_dyn()).save_safetensors(&path)?;
    ///
    /// let weights = Weights::open(&path)?;
    /// assert!(weights.is_quantized("table"));
    /// assert_eq!(weights.get_quantized_dyn("table")?.dequantize()?.to_vec::<f32>()?, [0.0, 1.0, 15.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn quantized(self, name: impl Into<String>, weights: &DynQuantized) -> Writer {
        let name = &name.into();
        let writer = self
            .metadata(LAYOUT.key, LAYOUT.newest)
            .metadata(key_of(SCHEME, name), weights.scheme())
            .metadata(key_of(SHAPE, name), format_args!("{:?}", weights.shape()));
        let parts = [Some(weights.stored_values()), Some(weights.scales()), weights.zero_points()];
        let present = part_keys(name).into_iter().zip(parts).filter_map(|(key, part)| Some((key, part?)));
        present.fold(writer, |writer, (key, part)| writer.tensor(key, part))
    }
}

impl Weights {
    /// Whether the file has quantized weights of this name. See [`Writer::quantized`] for an example.
    pub fn is_quantized(&self, name: &str) -> bool {
        self.metadata().contains_key(&key_of(SCHEME, name))
    }

    /// Reads quantized weights, on [`Cpu`]. [`Quantized::from_dyn`](crate::Quantized::from_dyn) gives them types.
    ///
    /// # Errors
    /// If there are none of this name, the format is newer than this library, or the metadata and the parts do not fit
    /// together as [`DynQuantized::from_parts`] requires.
    pub fn get_quantized_dyn(&self, name: &str) -> Result<DynQuantized> {
        let context = format!("cannot read {} from {}", quoted(name), self.path().display());
        self.read_quantized(name, &Cpu.to_any()).map_err(|cause| explained(context, cause))
    }

    pub(super) fn quantized_names(&self) -> impl Iterator<Item = &str> {
        let rests = self.metadata().keys().filter_map(|key| key.strip_prefix(SCHEME));
        rests.filter_map(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') })
    }

    /// The weights that are to replace `current` in a module.
    pub(super) fn quantized_for(&self, key: &str, current: WeightForm) -> Result<DynQuantized, Cause> {
        let weights = self.read_quantized(key, current.device())?;
        let (found, own) = (weights.shape(), current.shape());
        require!(found == own, "the file has {}, and the module {}", shape_text(found), shape_text(own));
        Ok(weights)
    }

    /// Comes before any other key is looked for, since a later version may have other keys.
    pub(super) fn check_quantized_version(&self) -> Result<(), Cause> {
        LAYOUT.is_in(self.metadata()).map(drop)
    }

    fn read_quantized(&self, name: &str, device: &AnyDevice) -> Result<DynQuantized, Cause> {
        let entry = |key: &str| self.metadata().get(key).ok_or_else(|| format!("the metadata has no {}", quoted(key)));
        self.check_quantized_version()?;
        let scheme = entry(&key_of(SCHEME, name))?;
        entry(LAYOUT.key)?;
        let scheme: Scheme = scheme.parse()?;
        let shape = entry(&key_of(SHAPE, name))?;
        let Ok(sizes) = serde_json::from_str::<Vec<usize>>(shape) else {
            refuse!("its shape is {}, which is not a list of sizes", quoted(shape))
        };
        let read = |key: &str| self.stored(key)?.read(device);
        let [values, scales, zero_points] = part_keys(name);
        let zero_points = self.contains(&zero_points).then(|| read(&zero_points)).transpose()?;
        let parts = Vec::from_iter([read(&values)?, read(&scales)?].into_iter().chain(zero_points));
        Ok(DynQuantized::from_parts(scheme, &sizes, &parts)?)
    }
}
