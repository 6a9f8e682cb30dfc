//! Reads tensors from safetensors files one at a time, so that a model never stands in memory twice.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::path::PathBuf;

use memmap2::{Mmap, MmapOptions};
use safetensors::tensor::TensorInfo;
use safetensors::{Dtype, SafeTensors};
use sha2::{Digest, Sha256};

use super::Checkpoint;
use crate::kernels::Rows;
use crate::learning::Held;
use crate::{ModelError, Result};

pub(crate) struct Weights<'a> {
    pub checkpoint: &'a Checkpoint,
    shards: Vec<Shard>,
    tensors: BTreeMap<String, (usize, TensorInfo)>,
    held: Option<Holder<'a>>,
}

/// Gives the parameter with a name and a shape.
type Holder<'a> = &'a (dyn Fn(&str, &[usize]) -> Result<Held> + Sync);

struct Shard {
    path: PathBuf,
    file: File,
    data_start: usize,
}

#[derive(serde::Deserialize)]
struct ShardIndex {
    weight_map: HashMap<String, String>,
}

fn map(shard: &Shard, options: &MmapOptions) -> Result<Mmap> {
    // SAFETY: a checkpoint is not rewritten in place while it is in use; the hub's cache only adds files.
    unsafe { options.map(&shard.file) }.map_err(|error| ModelError::bad_file(&shard.path, error))
}

impl<'a> Weights<'a> {
    /// Tensor names lose `prefix`, which a checkpoint has or lacks by the class that saved it.
    pub fn open(checkpoint: &'a Checkpoint, prefix: &str) -> Result<Self> {
        let paths = match checkpoint.find("model.safetensors")? {
            Some(path) => vec![path],
            None => match checkpoint.json::<ShardIndex>("model.safetensors.index.json")? {
                Some(index) => {
                    let files: BTreeSet<_> = index.weight_map.into_values().collect();
                    files.iter().map(|file| checkpoint.require(file)).collect::<Result<_>>()?
                }
                None => vec![checkpoint.require("model.safetensors")?],
            },
        };
        let mut weights = Self { checkpoint, shards: Vec::new(), tensors: BTreeMap::new(), held: None };
        for (index, path) in paths.into_iter().enumerate() {
            let file = File::open(&path).map_err(|error| ModelError::bad_file(&path, error))?;
            let mut shard = Shard { path, file, data_start: 0 };
            let (header_len, metadata) = SafeTensors::read_metadata(&map(&shard, &MmapOptions::new())?)
                .map_err(|error| ModelError::bad_file(&shard.path, error))?;
            shard.data_start = size_of::<u64>() + header_len;
            for (name, info) in metadata.tensors() {
                // Early BERT checkpoints keep TensorFlow's names.
                let name = name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias");
                weights.tensors.insert(name.strip_prefix(prefix).unwrap_or(&name).to_owned(), (index, info.clone()));
            }
            weights.shards.push(shard);
        }
        Ok(weights)
    }

    /// The parameters of a model in training, which has every tensor that is asked for.
    pub fn held(checkpoint: &'a Checkpoint, holder: Holder<'a>) -> Self {
        Self { checkpoint, shards: Vec::new(), tensors: BTreeMap::new(), held: Some(holder) }
    }

    pub fn has(&self, name: &str) -> bool {
        self.held.is_some() || self.tensors.contains_key(name)
    }

    /// The parameter with that name, if it is being trained.
    pub fn learning(&self, name: &str, shape: &[usize]) -> Result<Option<Held>> {
        Ok(self.held.map(|holder| holder(name, shape)).transpose()?.filter(|held| held.parameter.learns()))
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Matrix> {
        let columns = shape[shape.len() - 1];
        let (values, dtype) = match self.held {
            Some(holder) => (Values::Held(holder(name, shape)?), Dtype::F32),
            None => self.mapped(name, shape)?,
        };
        Ok(Matrix { values, dtype, rows: shape.iter().product::<usize>() / columns, columns, transposed: false })
    }

    fn mapped(&self, name: &str, shape: &[usize]) -> Result<(Values, Dtype)> {
        let (shard, info) =
            self.tensors.get(name).ok_or_else(|| self.checkpoint.mismatch(format!("{name} is missing")))?;
        if !matches!(info.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16) {
            return Err(self.checkpoint.unsupported(format!("{} weights", info.dtype)));
        }
        if info.shape != shape || shape.contains(&0) {
            return Err(self.checkpoint.mismatch(format!("{name} is {:?}, not {shape:?}", info.shape)));
        }
        let (shard, (start, end)) = (&self.shards[*shard], info.data_offsets);
        let bytes = map(shard, MmapOptions::new().offset((shard.data_start + start) as u64).len(end - start))?;
        Ok((Values::Mapped(bytes), info.dtype))
    }

    pub fn matrix(&self, name: &str, rows: usize, columns: usize) -> Result<Matrix> {
        self.tensor(name, &[rows, columns])
    }

    /// A matrix that the file holds as `[columns, rows]`.
    pub fn transposed(&self, name: &str, rows: usize, columns: usize) -> Result<Matrix> {
        Ok(Matrix { rows, columns, transposed: true, ..self.tensor(name, &[columns, rows])? })
    }

    pub fn vector(&self, name: &str, len: usize) -> Result<Vec<f32>> {
        Ok(self.tensor(name, &[len])?.row(0))
    }

    /// Tells these weights from others, by the end of every tensor.
    pub fn fingerprint(&self) -> Result<Sha256> {
        let mut hash = Sha256::new();
        for (shard, info) in self.tensors.values() {
            let (shard, (start, end)) = (&self.shards[*shard], info.data_offsets);
            let len = (end - start).min(1024);
            hash.update(&*map(shard, MmapOptions::new().offset((shard.data_start + end - len) as u64).len(len))?);
        }
        Ok(hash)
    }
}

/// A tensor as its file holds it. Only the rows that are read take memory, until it is dropped.
pub(crate) struct Matrix {
    values: Values,
    dtype: Dtype,
    rows: usize,
    columns: usize,
    transposed: bool,
}

enum Values {
    Mapped(Mmap),
    Held(Held),
}

impl Matrix {
    /// Present while it is being trained.
    pub fn learning(&self) -> Option<&Held> {
        match &self.values {
            Values::Held(held) if held.parameter.learns() => Some(held),
            _ => None,
        }
    }

    /// Present while it is being trained on a GPU.
    pub fn variable(&self) -> Option<&candle_core::Tensor> {
        self.learning()?.parameter.variable()
    }

    pub fn row(&self, row: usize) -> Vec<f32> {
        let mut values = vec![0.0; self.columns];
        self.read_row(row, &mut values);
        values
    }

    fn convert<const SIZE: usize>(&self, row: usize, out: &mut [f32], convert: impl Fn([u8; SIZE]) -> f32) {
        let values = match &self.values {
            Values::Mapped(bytes) => bytes.as_chunks().0,
            Values::Held(held) => bytemuck::cast_slice::<_, u8>(&held.parameter.values).as_chunks().0,
        };
        if self.transposed {
            out.iter_mut().zip(values[row..].iter().step_by(self.rows)).for_each(|(out, &value)| *out = convert(value));
        } else {
            out.iter_mut().zip(&values[row * self.columns..]).for_each(|(out, &value)| *out = convert(value));
        }
    }
}

impl Rows for Matrix {
    fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    fn read_row(&self, row: usize, out: &mut [f32]) {
        assert!(row < self.rows && out.len() == self.columns);
        match self.dtype {
            Dtype::BF16 => self.convert(row, out, |bytes| f32::from_bits(u32::from(u16::from_le_bytes(bytes)) << 16)),
            Dtype::F16 => self.convert(row, out, |bytes| rten_simd::f16::from_bits(u16::from_le_bytes(bytes)).to_f32()),
            _ => self.convert(row, out, f32::from_le_bytes),
        }
    }
}

/// Matrices of one width, one below the other.
impl Rows for Vec<Matrix> {
    fn shape(&self) -> (usize, usize) {
        (self.iter().map(|part| part.rows).sum(), self[0].columns)
    }

    fn read_row(&self, mut row: usize, out: &mut [f32]) {
        for part in self {
            if row < part.rows {
                return part.read_row(row, out);
            }
            row -= part.rows;
        }
    }
}
