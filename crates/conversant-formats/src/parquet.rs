//! Reads the rows of a Parquet file as if each were a JSON object.

use std::path::Path;

#[cfg(feature = "parquet")]
use parquet::record::Field;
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
        file.get_row_iter(None)?.map(|row| Ok(json(&Field::Group(row?)))).collect()
    };
    // The row reader panics on some types and on some damage.
    let rows = std::panic::catch_unwind(read).unwrap_or_else(|_| Err(ParquetError::General("unreadable rows".into())));
    rows.map_err(|cause| format!("{cause}; download it again, or save it with Snappy, gzip or Zstandard compression"))
}

#[cfg(feature = "parquet")]
fn json(field: &Field) -> Value {
    match field {
        Field::Group(row) => row.get_column_iter().map(|(name, field)| (name.clone(), json(field))).collect(),
        Field::ListInternal(list) => list.elements().iter().map(json).collect(),
        // Some writers do not mark their text as text, and the library would give it in Base64.
        Field::Bytes(bytes) => bytes.as_utf8().ok().into(),
        // pandas makes floats of a column of integers that has a gap.
        Field::Double(number) if *number as i64 as f64 == *number => (*number as i64).into(),
        other => other.to_json_value(),
    }
}

#[cfg(not(feature = "parquet"))]
fn rows(_: Vec<u8>) -> Result<Vec<Value>, String> {
    Err("this build has no reader for it; turn on the `parquet` feature of conversant-formats".to_owned())
}
