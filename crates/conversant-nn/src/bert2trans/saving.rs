//! A trainer's files: the model that replies, and all that is needed to go on training exactly where it was.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensors};

use super::{Layout, Trainer};
use crate::architectures::bert2trans::Config;
use crate::learning::{Moments, Parameter};
use crate::{Checkpoint, ModelError, Result, Runtime, write_atomically};

pub(super) const MODEL: &str = "model.safetensors";
pub(super) const SPELLING: &str = "spelling.json";
const STATE: &str = "training.safetensors";
/// What the names of a parameter's moments start with.
const MOMENTS: [&str; 2] = ["adam.first.", "adam.second."];

type Named<'a> = (String, &'a [usize], Cow<'a, [f32]>);

/// The library's own writer neither waits for the disk nor leaves a file that others may read.
fn write_tensors<'a>(
    path: &Path,
    tensors: impl Iterator<Item = Result<Named<'a>>>,
    notes: HashMap<String, String>,
) -> Result<()> {
    let (tensors, mut end) = (tensors.collect::<Result<Vec<_>>>()?, 0);
    let places = tensors.iter().map(|(name, shape, values)| {
        let data_offsets = (end, end + size_of_val(&**values));
        end = data_offsets.1;
        (name.clone(), TensorInfo { dtype: Dtype::F32, shape: shape.to_vec(), data_offsets })
    });
    let metadata = Metadata::new(Some(notes).filter(|notes| !notes.is_empty()), places.collect());
    write_atomically(path, |file| {
        let mut header = serde_json::to_vec(&metadata.map_err(std::io::Error::other)?)?;
        header.resize(header.len().next_multiple_of(8), b' ');
        file.write_all(&(header.len() as u64).to_le_bytes())?;
        file.write_all(&header)?;
        tensors.iter().try_for_each(|(.., values)| file.write_all(bytemuck::cast_slice(values)))
    })
}

impl Trainer {
    /// The names of the files that [`Self::publish`] and [`Self::save`] write.
    pub const FILES: [&str; 2] = [MODEL, STATE];

    fn weights(&self) -> impl Iterator<Item = Result<Named<'_>>> {
        self.parameters
            .iter()
            .map(|(name, parameter)| Ok((name.clone(), &parameter.shape[..], parameter.current_values()?)))
    }

    /// Writes the files that training does not change.
    pub fn describe(&self, folder: &Path) -> Result<()> {
        let tokenizer = crate::checkpoint::read_text(&self.origin.require("tokenizer.json")?)?;
        write_atomically(&folder.join("tokenizer.json"), |file| file.write_all(tokenizer.as_bytes()))?;
        write_atomically(&folder.join(SPELLING), |file| Ok(serde_json::to_writer(file, &self.spelling)?))?;
        write_atomically(&folder.join("config.json"), |file| Ok(serde_json::to_writer_pretty(file, &self.config)?))
    }

    /// Makes the weights as they are now those of the model in a `folder` that it has described.
    pub fn publish(&self, folder: &Path) -> Result<()> {
        write_tensors(&folder.join(MODEL), self.weights(), HashMap::new())
    }

    /// Keeps its whole state, with the caller's own in `note`, in one file.
    pub fn save(&self, folder: &Path, note: String) -> Result<()> {
        let moments = self.moments.iter().flat_map(|(name, moments)| {
            let parameter = &self.parameters[name];
            [0, 1].map(|which| {
                Ok((format!("{}{name}", MOMENTS[which]), &parameter.shape[..], moments.current(which, parameter)?))
            })
        });
        let notes = HashMap::from([("steps".into(), self.steps.to_string()), ("note".into(), note)]);
        write_tensors(&folder.join(STATE), self.weights().chain(moments), notes)
    }

    /// The trainer that was last saved in `folder`, and its note.
    pub fn resume(folder: &Path, runtime: &Runtime) -> Result<Option<(Self, String)>> {
        let path = folder.join(STATE);
        if !path.is_file() {
            return Ok(None);
        }
        let origin = Checkpoint::in_folder(folder);
        let (config, layout) = (Config::read(&origin)?, Layout::load(&origin)?);
        let damaged = |cause: &dyn ToString| ModelError::bad_file(&path, cause.to_string());
        let bytes = std::fs::read(&path).map_err(|error| damaged(&error))?;
        let tensors = SafeTensors::deserialize(&bytes).map_err(|error| damaged(&error))?;
        let notes = SafeTensors::read_metadata(&bytes)
            .map_err(|error| damaged(&error))?
            .1
            .metadata()
            .clone()
            .unwrap_or_default();
        let progress = notes.get("steps").and_then(|steps| steps.parse().ok()).zip(notes.get("note").cloned());
        let (steps, note) = progress.ok_or_else(|| damaged(&"it has no record of its progress"))?;

        let (mut parameters, mut moments) = (BTreeMap::new(), BTreeMap::new());
        for (name, tensor) in tensors.iter().filter(|(name, _)| !MOMENTS.iter().any(|kind| name.starts_with(kind))) {
            let both = MOMENTS.map(|kind| tensors.tensor(&format!("{kind}{name}")));
            if let [Ok(first), Ok(second)] = both {
                moments.insert(
                    name.to_owned(),
                    Moments([first, second].map(|one| bytemuck::pod_collect_to_vec(one.data()))),
                );
            }
            let values = bytemuck::pod_collect_to_vec(tensor.data());
            parameters.insert(
                name.to_owned(),
                Arc::new(Parameter::new(tensor.shape().to_vec(), values, moments.contains_key(name), runtime)?),
            );
        }
        let spelling = origin.json(SPELLING)?.unwrap_or_default();
        Ok(Some((
            Self { origin, config, layout, spelling, parameters, moments, steps, runtime: runtime.clone() },
            note,
        )))
    }
}
