//! Reads records from JSON Lines or a JSON array, as a stream: only the fields that a record names are kept.

use std::fmt;
use std::io::{BufReader, Read};
use std::marker::PhantomData;
use std::path::Path;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::FormatError;

/// Whether a file of this name holds JSON.
pub(crate) fn is_json(name: &str) -> bool {
    [".json", ".jsonl", ".ndjson"].iter().any(|extension| name.ends_with(extension))
}

/// The records in `input`, which is UTF-8.
pub(crate) fn records<T: DeserializeOwned>(path: &Path, input: impl Read) -> Result<Vec<T>, FormatError> {
    let mut records = Vec::new();
    for value in serde_json::Deserializer::from_reader(BufReader::new(input)).into_iter() {
        match value {
            Ok(OneOrMany(more)) => records.extend::<Vec<T>>(more),
            Err(cause) if cause.is_io() => return Err(FormatError::reading(path, cause)),
            Err(cause) => return Err(FormatError::Json { path: path.to_owned(), cause }),
        }
    }
    Ok(records)
}

/// An object or an array of them. An untagged enum would do, but it buffers the whole value and loses its errors.
struct OneOrMany<T>(Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrManyVisitor(PhantomData)).map(Self)
    }
}

struct OneOrManyVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrManyVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or an array of objects")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Vec<T>, A::Error> {
        Ok(vec![T::deserialize(MapAccessDeserializer::new(fields))?])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items))
    }
}
