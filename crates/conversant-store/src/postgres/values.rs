//! The store's values in PostgreSQL's binary form.

use bytes::{BufMut, BytesMut};
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::values::Value;

type Converted<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// PostgreSQL's text cannot hold a NUL, so that is spelt with a character that Unicode keeps for private use.
const ESCAPES: [(&str, &str); 2] = [("\u{FDD0}", "\u{FDD0}1"), ("\0", "\u{FDD0}0")];

impl ToSql for Value {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(number) => number.to_sql_checked(kind, out),
            Self::Real(number) => number.to_sql_checked(kind, out),
            Self::Text(text) => ESCAPES
                .iter()
                .fold(text.clone(), |text, (plain, spelt)| text.replace(plain, spelt))
                .to_sql_checked(kind, out),
            // pgvector's form: the length, a word that is not used, and the numbers, all big-endian.
            Self::Bytes(vector) if kind.name() == "halfvec" => {
                out.put_u32(u32::from(u16::try_from(vector.len() / 2)?) << 16);
                vector.as_chunks().0.iter().for_each(|&half| out.put_u16(u16::from_le_bytes(half)));
                Ok(IsNull::No)
            }
            Self::Bytes(bytes) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Value {
    fn from_sql(kind: &Type, raw: &[u8]) -> Converted<Self> {
        Ok(match *kind {
            Type::BOOL => bool::from_sql(kind, raw)?.into(),
            Type::INT4 => Self::Integer(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Self::Integer(i64::from_sql(kind, raw)?),
            Type::FLOAT8 => Self::Real(f64::from_sql(kind, raw)?),
            Type::TEXT => {
                let text = String::from_sql(kind, raw)?;
                Self::Text(ESCAPES.iter().rev().fold(text, |text, (plain, spelt)| text.replace(spelt, plain)))
            }
            _ => raw.into(),
        })
    }

    fn from_sql_null(_: &Type) -> Converted<Self> {
        Ok(Self::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
