//! The conversions of `java.lang.Number`.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, ToPrimitive};

use super::{Type, Value};
use crate::error::{Class, Java, unmodelled};

/// Arithmetic on a decimal takes time and memory by its scale.
const MAX_SCALE: u64 = 1000;
const MAX_DECIMAL_LEN: usize = 1000;

/// From the unscaled value in big-endian two's complement.
pub(crate) fn decimal_from_bytes(bytes: &[u8], scale: i64) -> Java<Value> {
    if bytes.is_empty() {
        return Err(Class::Data.because("a Decimal needs at least one byte"));
    }
    if bytes.len() > MAX_DECIMAL_LEN {
        return Err(
            unmodelled(format_args!("a Decimal of more than {MAX_DECIMAL_LEN} bytes")).into()
        );
    }
    Value::decimal(BigDecimal::new(BigInt::from_signed_bytes_be(bytes), scale))
}

impl Value {
    pub(crate) fn decimal(decimal: BigDecimal) -> Java<Self> {
        if decimal.fractional_digit_count().unsigned_abs() > MAX_SCALE {
            return Err(
                unmodelled(format_args!("a number with an exponent beyond {MAX_SCALE}")).into()
            );
        }
        Ok(Self::Decimal(decimal))
    }

    /// `longValue`, if this is a number.
    pub(crate) fn long(&self) -> Option<i64> {
        Some(match *self {
            Self::Int8(number) => number.into(),
            Self::Int16(number) => number.into(),
            Self::Int32(number) => number.into(),
            Self::Int64(number) => number,
            Self::Float32(number) => number as i64,
            Self::Float64(number) => number as i64,
            Self::Decimal(ref number) => {
                let (whole, _) = number.with_scale(0).into_bigint_and_exponent();
                (whole & BigInt::from(u64::MAX)).to_u64()? as i64
            }
            _ => return None,
        })
    }

    /// This number as another kind of number. Integers wrap, and floats saturate at `int` first.
    pub(crate) fn to_number(&self, kind: &Type) -> Option<Self> {
        let int = || match *self {
            Self::Float32(number) => Some(number as i32),
            Self::Float64(number) => Some(number as i32),
            _ => self.long().map(|long| long as i32),
        };
        Some(match (kind, self) {
            (Type::Int8, _) => Self::Int8(int()? as i8),
            (Type::Int16, _) => Self::Int16(int()? as i16),
            (Type::Int32, _) => Self::Int32(int()?),
            (Type::Int64, _) => Self::Int64(self.long()?),
            (Type::Float32, Self::Float32(_)) | (Type::Float64, Self::Float64(_)) => self.clone(),
            (Type::Float32, &Self::Float64(number)) => Self::Float32(number as f32),
            (Type::Float64, &Self::Float32(number)) => Self::Float64(number.into()),
            (Type::Float32, Self::Decimal(number)) => {
                Self::Float32(number.to_scientific_notation().parse().ok()?)
            }
            (Type::Float64, Self::Decimal(number)) => {
                Self::Float64(number.to_scientific_notation().parse().ok()?)
            }
            (Type::Float32, _) => Self::Float32(self.long()? as f32),
            (Type::Float64, _) => Self::Float64(self.long()? as f64),
            _ => return None,
        })
    }
}
