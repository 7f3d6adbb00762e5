//! Quantized weights in files: GGUF's tensors of blocks, and the safetensors layout of `docs/quantization.md`.

use super::error::{Cause, explained, quoted, refuse, require};
use super::gguf::blocks::BlockType;
use super::outgoing::{Named, Outgoing};
use super::stored::{Encoding, Metadata, Place, StoredTensor, StoredType, shape_text};
use super::{Weights, file, load::key_of, version::Versioned};
use crate::quantized::{DynQuantized, Scheme};
use crate::{AnyDevice, Cpu, DType, Device, Result};

/// Version 2 adds `NAME.blocks`. A file without any is written as version 1.
const LAYOUT: Versioned = Versioned { key: "dimwise.quantized.version", newest: 2, described_as: "quantized in" };
const SCHEME: &str = "dimwise.quantized.scheme";
const SHAPE: &str = "dimwise.quantized.shape";
const BLOCKS: &str = "blocks";

/// The keys of the values, the scales and the zero points of a uniform scheme.
fn uniform_keys(name: &str) -> [String; 3] {
    ["values", "scales", "zero_points"].map(|part| key_of(name, part))
}

/// The tensors as safetensors has them. What else it takes to read the quantized ones is added to `metadata`.
pub(super) fn in_parts(tensors: &Named, metadata: &mut Metadata) -> Vec<(String, Outgoing)> {
    let (mut parts, mut version) = (Vec::new(), None);
    for (name, tensor) in tensors {
        let Outgoing::Quantized(weights) = tensor else {
            parts.push((name.clone(), tensor.clone()));
            continue;
        };
        metadata.insert(key_of(SCHEME, name), weights.scheme().to_string());
        metadata.insert(key_of(SHAPE, name), format!("{:?}", weights.shape()));
        if weights.scheme().block().is_some() {
            parts.push((key_of(name, BLOCKS), tensor.clone()));
            version = Some(2);
        } else {
            let own = [Some(weights.stored_values()), Some(weights.scales()), weights.zero_points()];
            let own = uniform_keys(name).into_iter().zip(own);
            parts.extend(own.filter_map(|(key, part)| Some((key, Outgoing::Plain(part?.clone())))));
            version = version.or(Some(1));
        }
    }
    metadata.extend(version.map(|version: u64| (LAYOUT.key.to_owned(), version.to_string())));
    parts
}

impl Weights {
    /// Whether the file has quantized weights of this name, in a type that has a [`Scheme`]. See
    /// [`Writer::quantized`](super::Writer::quantized) for an example.
    pub fn is_quantized(&self, name: &str) -> bool {
        self.scheme(name).is_some() || self.metadata().contains_key(&key_of(SCHEME, name))
    }

    /// The scheme in which the file has these weights. No values are read.
    ///
    /// It is `None` for floats, and for the types of GGUF that are converted on loading.
    ///
    /// ```
    /// # use dimwise::{io::{Weights, Writer}, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.gguf");
    /// let table = Float::ones((Dyn(3), Dyn(32)), &Cpu);
    /// let small = Quantized::new(&table, Scheme::Q4_0)?;
    /// Writer::new().tensor("floats", &table).quantized("small", small.as_dyn()).save_gguf(&path)?;
    ///
    /// let weights = Weights::open(&path)?;
    /// assert_eq!((weights.scheme("floats"), weights.scheme("small")), (None, Some(Scheme::Q4_0)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn scheme(&self, name: &str) -> Option<Scheme> {
        match self.stored_in_blocks(name) {
            Some((_, BlockType::Computed(scheme))) => Some(scheme),
            Some(_) => None,
            None => self.metadata().get(&key_of(SCHEME, name))?.parse().ok(),
        }
    }

    /// Reads quantized weights, on [`Cpu`]. [`Quantized::from_dyn`](crate::Quantized::from_dyn) gives them types.
    ///
    /// A type of GGUF that has no [`Scheme`] is converted, as it would be for a layer.
    ///
    /// # Errors
    /// If there are none of this name, the format is newer than this library, or the metadata and the parts do not fit
    /// together as [`DynQuantized::from_parts`] requires.
    pub fn get_quantized_dyn(&self, name: &str) -> Result<DynQuantized> {
        let read = || -> Result<_, Cause> {
            if let Some((stored, blocks)) = self.stored_in_blocks(name) {
                return read_blocks(stored, blocks);
            }
            if self.gguf_metadata().is_some() {
                refuse!("it is {}, and not quantized", self.stored(name)?.encoding.element.dtype()?);
            }
            match self.described_blocks(name)? {
                Some((stored, blocks)) => read_blocks(&stored, blocks),
                None => self.read_uniform(name, &Cpu.to_any()),
            }
        };
        let context = format!("cannot read {} from {}", quoted(name), self.path().display());
        read().map_err(|cause| explained(context, cause))
    }

    /// The quantized weights that the metadata describes. Those of GGUF are ordinary tensors.
    pub(super) fn quantized_names(&self) -> impl Iterator<Item = &str> {
        let rests = self.metadata().keys().filter_map(|key| key.strip_prefix(SCHEME));
        rests.filter_map(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') })
    }

    /// The keys of the tensors that hold one of the [`Weights::quantized_names`]. The values come first.
    pub(super) fn part_keys(&self, name: &str) -> Vec<String> {
        if self.scheme(name).and_then(Scheme::block).is_some() {
            vec![key_of(name, BLOCKS)]
        } else {
            uniform_keys(name).into()
        }
    }

    /// Comes before any other key is looked for, since a later version may have other keys.
    pub(super) fn check_quantized_version(&self) -> Result<(), Cause> {
        LAYOUT.is_in(self.metadata()).map(drop)
    }

    /// One of the [`Weights::quantized_names`] as a GGUF file would have it, unless its scheme is uniform.
    pub(super) fn described_blocks(&self, name: &str) -> Result<Option<(StoredTensor, BlockType)>, Cause> {
        let (scheme, shape) = self.description(name)?;
        if scheme.block().is_none() {
            return Ok(None);
        }
        let (blocks, stored) = (BlockType::Computed(scheme), self.stored(&key_of(name, BLOCKS))?);
        let (len, row_bytes) = (blocks.checked_len(&shape)?, blocks.bytes_of(shape.last().copied().unwrap_or(1)));
        require!(len > 0, "there must be at least one weight, but the shape is {}", shape_text(&shape));
        let (wanted, dtype) = ([len / row_bytes, row_bytes], stored.encoding.element.dtype()?);
        require!(
            dtype == DType::U8 && stored.encoding.shape == wanted,
            "the blocks of {} as {scheme} must be u8 {}, but they are {dtype} {}",
            shape_text(&shape),
            shape_text(&wanted),
            shape_text(&stored.encoding.shape)
        );
        let place = Place::Plain(stored.row_major_bytes().ok_or("blocks are read only from safetensors files")?);
        let encoding = Encoding { element: StoredType::Blocks(blocks), shape, ..stored.encoding };
        Ok(Some((StoredTensor { file: stored.file.clone(), place, encoding }, blocks)))
    }

    pub(super) fn read_uniform(&self, name: &str, device: &AnyDevice) -> Result<DynQuantized, Cause> {
        let (scheme, shape) = self.description(name)?;
        let read = |key: &str| self.stored(key)?.read(device);
        let [values, scales, zero_points] = uniform_keys(name);
        let zero_points = self.contains(&zero_points).then(|| read(&zero_points)).transpose()?;
        let parts = Vec::from_iter([read(&values)?, read(&scales)?].into_iter().chain(zero_points));
        Ok(DynQuantized::from_parts(scheme, &shape, &parts)?)
    }

    fn description(&self, name: &str) -> Result<(Scheme, Vec<usize>), Cause> {
        let entry = |key: &str| self.metadata().get(key).ok_or_else(|| format!("the metadata has no {}", quoted(key)));
        self.check_quantized_version()?;
        let scheme = entry(&key_of(SCHEME, name))?;
        entry(LAYOUT.key)?;
        let scheme: Scheme = scheme.parse()?;
        let shape = entry(&key_of(SHAPE, name))?;
        let Ok(sizes) = serde_json::from_str::<Vec<usize>>(shape) else {
            refuse!("its shape is {}, which is not a list of sizes", quoted(shape))
        };
        Ok((scheme, sizes))
    }

    fn stored_in_blocks(&self, name: &str) -> Option<(&StoredTensor, BlockType)> {
        let stored = self.contains(name).then(|| self.stored(name).ok())??;
        if let StoredType::Blocks(blocks) = stored.encoding.element { Some((stored, blocks)) } else { None }
    }
}

fn read_blocks(stored: &StoredTensor, blocks: BlockType) -> Result<DynQuantized, Cause> {
    let range = stored.row_major_bytes().expect("blocks lie in a file as they are");
    stored.file.read(|bytes| {
        let source: &mut dyn std::io::Read = &mut file::stream_of(bytes, range);
        Ok(blocks.quantized(&stored.encoding.shape, &mut |_, rows| Ok(source.read_exact(rows)?))?)
    })
}
