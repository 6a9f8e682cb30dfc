//! Reads the rows of a Parquet file as if each were a JSON object.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::FormatError;

pub(crate) fn is_parquet(name: &str) -> bool {
    name.ends_with(".parquet")
}

pub(crate) fn records<T: DeserializeOwned>(path: &Path, bytes: Vec<u8>) -> Result<Vec<T>, FormatError> {
    let failed = |cause| FormatError::Parquet { path: path.to_owned(), cause };
    let record = |(row, value)| serde_json::from_value(value).map_err(|cause| failed(format!("row {row}: {cause}")));
    (1..).zip(rows(bytes).map_err(failed)?).map(record).collect()
}

#[cfg(feature = "parquet")]
fn rows(bytes: Vec<u8>) -> Result<Vec<Value>, String> {
    use parquet::errors::ParquetError;
    use parquet::file::reader::{FileReader, SerializedFileReader};

    let read = || -> Result<_, ParquetError> {
        let file = SerializedFileReader::new(bytes::Bytes::from(bytes))?;
        file.get_row_iter(None)?.map(|row| Ok(row?.to_json_value())).collect()
    };
    // The row reader panics on some types and on some damage.
    let rows = std::panic::catch_unwind(read).unwrap_or_else(|_| Err(ParquetError::General("unreadable rows".into())));
    rows.map_err(|cause| format!("{cause}; download it again, or save it with Snappy, gzip or Zstandard compression"))
}

#[cfg(not(feature = "parquet"))]
fn rows(_: Vec<u8>) -> Result<Vec<Value>, String> {
    Err("this build has no reader for it; turn on the `parquet` feature of conversant-formats".to_owned())
}
