//! The values that go to a database and come from it.

use crate::error::Failure;
use crate::sql::Outcome;

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
    Bytes(Vec<u8>),
}

/// An array of [`Value`]s.
macro_rules! values {
    ($($value:expr),*) => {
        [$($crate::values::Value::from($value)),*]
    };
}
pub(crate) use values;

macro_rules! into_value {
    ($($variant:ident: $($type:ty),*;)*) => {$($(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

into_value! {
    Integer: i64, u32, bool;
    Real: f32;
    Text: String, &String, &str;
    Bytes: Vec<u8>, &[u8];
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

pub(crate) trait FromValue: Sized {
    fn from_value(value: Value) -> Option<Self>;
}

macro_rules! from_value {
    ($($type:ty: $pattern:pat => $result:expr;)*) => {$(
        impl FromValue for $type {
            fn from_value(value: Value) -> Option<Self> {
                if let $pattern = value { $result } else { None }
            }
        }
    )*};
}

from_value! {
    i64: Value::Integer(number) => Some(number);
    u32: Value::Integer(number) => number.try_into().ok();
    bool: Value::Integer(number) => Some(number != 0);
    f32: Value::Real(number) => Some(number as f32);
    String: Value::Text(text) => Some(text);
    Vec<u8>: Value::Bytes(bytes) => Some(bytes);
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Option<Self> {
        if matches!(value, Value::Null) { Some(None) } else { T::from_value(value).map(Some) }
    }
}

/// The first column of a row, or a tuple of its columns.
pub(crate) trait FromRow: Sized {
    fn from_row(row: Vec<Value>) -> Outcome<Self>;
}

fn next<T: FromValue>(columns: &mut impl Iterator<Item = Value>) -> Outcome<T> {
    columns.next().and_then(T::from_value).ok_or_else(|| Failure::damaged("a value is of the wrong type"))
}

impl<T: FromValue> FromRow for T {
    fn from_row(row: Vec<Value>) -> Outcome<Self> {
        next(&mut row.into_iter())
    }
}

macro_rules! from_row {
    ($last:ident) => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: FromValue, $($rest: FromValue),*> FromRow for ($first, $($rest),*) {
            fn from_row(row: Vec<Value>) -> Outcome<Self> {
                let columns = &mut row.into_iter();
                Ok((next::<$first>(columns)?, $(next::<$rest>(columns)?),*))
            }
        }
        from_row!($($rest)*);
    };
}

from_row!(A B C D E F G H I);
