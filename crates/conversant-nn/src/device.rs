//! Where models run.

use std::fmt;
use std::str::FromStr;

use crate::{ModelError, Result};

/// The processor that runs the models. A GPU needs the cargo feature of its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
#[non_exhaustive]
pub enum Device {
    /// `cpu`
    #[default]
    Cpu,
    /// `cuda` or `cuda:N`
    Cuda(usize),
    /// `metal` or `metal:N`
    Metal(usize),
    /// `cpu-tensors`: the GPUs' code on the CPU. It is slow, and for checking that code.
    CpuTensors,
}

impl Device {
    /// `None` for the CPU's own kernels.
    pub(crate) fn open(self) -> Result<Option<candle_core::Device>> {
        let unusable = |cause: String| ModelError::Device { device: self.to_string(), cause };
        let (feature, is_built, opened) = match self {
            Self::Cpu => return Ok(None),
            Self::CpuTensors => return Ok(Some(candle_core::Device::Cpu)),
            Self::Cuda(index) => ("cuda", cfg!(feature = "cuda"), candle_core::Device::new_cuda(index)),
            Self::Metal(index) => ("metal", cfg!(feature = "metal"), candle_core::Device::new_metal(index)),
        };
        if !is_built {
            return Err(unusable(format!("this build lacks it; install Conversant with `--features {feature}`")));
        }
        opened.map(Some).map_err(|error| unusable(format!("{error}; check the GPU's number and its driver")))
    }
}

impl FromStr for Device {
    type Err = String;

    fn from_str(name: &str) -> std::result::Result<Self, String> {
        let name = name.to_lowercase();
        let (kind, index) = name.split_once(':').unwrap_or((&name, "0"));
        match (kind, index.parse()) {
            ("cpu", Ok(0)) => Ok(Self::Cpu),
            ("cpu-tensors", Ok(0)) => Ok(Self::CpuTensors),
            ("cuda", Ok(index)) => Ok(Self::Cuda(index)),
            ("metal", Ok(index)) => Ok(Self::Metal(index)),
            _ => Err("a device is cpu, cuda, cuda:N, metal, metal:N or cpu-tensors".into()),
        }
    }
}

impl TryFrom<String> for Device {
    type Error = String;

    fn try_from(name: String) -> std::result::Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => write!(formatter, "cpu"),
            Self::CpuTensors => write!(formatter, "cpu-tensors"),
            Self::Cuda(index) => write!(formatter, "cuda:{index}"),
            Self::Metal(index) => write!(formatter, "metal:{index}"),
        }
    }
}
