//! Decimals of up to 38 digits, as unscaled integers.

use super::{Kind, write_sized};
use crate::Result;
use crate::error::Quoted;

/// The unscaled value of `-12.50` or `1.25e1`. Nothing is rounded.
pub(super) fn read(text: &str, precision: u32, scale: u32) -> Result<i128> {
    let unscaled = || {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let zero = if !fraction.is_empty() && matches!(whole, "" | "-" | "+") { "0" } else { "" };
        let fraction = fraction.trim_end_matches('0');
        let digits: i128 = format!("{whole}{zero}{fraction}").parse().ok()?;
        let shift =
            i64::from(scale) + i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64;
        let factor = 10i128.checked_pow(shift.unsigned_abs().try_into().ok()?)?;
        if shift < 0 {
            (digits % factor == 0).then_some(digits / factor)
        } else {
            digits.checked_mul(factor)
        }
    };
    let digits = precision.min(38);
    let fitting = unscaled().filter(|value| value.unsigned_abs() < 10u128.pow(digits));
    fitting.ok_or_else(|| {
        error!("{} is not a decimal of {digits} digits, {scale} after the point", Quoted(text))
    })
}

pub(super) fn write(unscaled: i128, kind: &Kind, out: &mut Vec<u8>) -> Result<()> {
    let needed = (128 - (unscaled ^ (unscaled >> 127)).leading_zeros()) as usize / 8 + 1;
    let bytes = &unscaled.to_be_bytes()[16 - needed..];
    match *kind {
        Kind::Fixed(size) => {
            ensure!(needed <= size, "the decimal does not fit in {size} bytes");
            out.resize(out.len() + size - needed, (unscaled >> 127) as u8);
            out.extend_from_slice(bytes);
        }
        _ => write_sized(bytes, out),
    }
    Ok(())
}

pub(super) fn print(bytes: &[u8], scale: u32, out: &mut Vec<u8>) -> Result<()> {
    let sign = bytes.first().map_or(0, |&byte| i128::from(byte as i8 >> 7));
    let push = |value: i128, &byte| value.checked_mul(256)?.checked_add(i128::from(byte));
    let unscaled =
        bytes.iter().try_fold(sign, push).ok_or_else(|| error!("a decimal has over 38 digits"))?;
    let digits = format!("{:01$}", unscaled.unsigned_abs(), scale as usize + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale as usize);
    out.extend((unscaled < 0).then_some(b'-'));
    out.extend(whole.bytes().chain((scale > 0).then_some(b'.')).chain(fraction.bytes()));
    Ok(())
}
