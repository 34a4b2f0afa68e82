//! Literals of wide integers and of floats. No float is ever rounded twice: as in LLVM, a literal
//! is a `double` unless a letter says otherwise, and must fit a narrower type exactly.

use bisel_ir::Type;

/// The little-endian bytes of an integer in decimal, or in hexadecimal after `u0x` or `s0x`,
/// modulo `2^(8 * size)`.
pub fn integer(text: &[u8], size: usize) -> Option<Vec<u8>> {
    let (digits, radix) = match text {
        [b'u' | b's', b'0', b'x', digits @ ..] => (digits, 16),
        _ => (text.strip_prefix(b"-").unwrap_or(text), 10),
    };
    if digits.is_empty() || digits.len() > 2 * Type::MAX_INT_BITS as usize {
        return None;
    }
    let mut limbs = vec![0u64; size.div_ceil(8)];
    for chunk in digits.chunks(15) {
        let digit = |sum: u64, &byte: &u8| {
            Some(sum * radix + u64::from((byte as char).to_digit(radix as u32)?))
        };
        let mut carry = chunk.iter().try_fold(0, digit)?;
        for limb in &mut limbs {
            let wide =
                u128::from(*limb) * u128::from(radix.pow(chunk.len() as u32)) + u128::from(carry);
            (*limb, carry) = (wide as u64, (wide >> 64) as u64);
        }
    }
    match text[0] {
        b'-' => negate(&mut limbs),
        b's' => extend_highest_one(&mut limbs),
        _ => {}
    }
    Some(limbs.into_iter().flat_map(u64::to_le_bytes).take(size).collect())
}

fn negate(limbs: &mut [u64]) {
    let mut carry = true;
    for limb in limbs {
        (*limb, carry) = (!*limb).overflowing_add(carry.into());
    }
}

/// A signed hexadecimal literal is as wide as its highest set bit, which is therefore its sign.
fn extend_highest_one(limbs: &mut [u64]) {
    if let Some(top) = limbs.iter().rposition(|&limb| limb != 0) {
        limbs[top] |= u64::MAX << limbs[top].ilog2();
        limbs[top + 1..].fill(u64::MAX);
    }
}

/// The bits of a float of that type.
pub fn float(text: &[u8], ty: Type) -> Option<u128> {
    let hex = |digits: &[u8], most: usize| {
        let digit =
            |bits: u128, &byte: &u8| Some(bits << 4 | u128::from((byte as char).to_digit(16)?));
        (1..=most).contains(&digits.len()).then(|| digits.iter().try_fold(0, digit))?
    };
    let double = match (text, ty) {
        ([b'0', b'x', b'H', digits @ ..], Type::F16)
        | ([b'0', b'x', b'R', digits @ ..], Type::BF16) => return hex(digits, 4),
        ([b'0', b'x', b'K', digits @ ..], Type::F80) if digits.len() == 20 => {
            return hex(digits, 20);
        }
        // The low half comes first.
        ([b'0', b'x', b'L', digits @ ..], Type::F128) if digits.len() == 32 => {
            return Some(hex(digits, 32)?.rotate_left(64));
        }
        ([b'0', b'x', digits @ ..], _) => hex(digits, 16)? as u64,
        _ if text.contains(&b'.') => str::from_utf8(text).ok()?.parse::<f64>().ok()?.to_bits(),
        _ => return None,
    };
    match ty {
        Type::F64 => Some(double),
        Type::F32 => narrow(double, 8, 23),
        Type::F16 => narrow(double, 5, 10),
        Type::BF16 => narrow(double, 8, 7),
        _ => None,
    }
    .map(u128::from)
}

/// The same number in a narrower format, if that has it. A NaN keeps its payload.
fn narrow(double: u64, exponent_bits: u32, fraction_bits: u32) -> Option<u64> {
    let (exponent, fraction) = ((double >> 52) as i32 & 0x7ff, double & ((1 << 52) - 1));
    let (largest, dropped) = ((1 << exponent_bits) - 1, 52 - fraction_bits);
    let biased = exponent - 1023 + largest / 2;
    let (exponent, fraction, dropped) = match exponent {
        0x7ff => (largest, fraction, dropped),
        0 if fraction == 0 => (0, 0, 0),
        _ if biased >= largest => return None,
        _ if biased > 0 => (biased, fraction, dropped),
        _ => (0, fraction | 1 << 52, dropped + (1 - biased) as u32),
    };
    let sign = double >> 63 << (exponent_bits + fraction_bits);
    (fraction.trailing_zeros() >= dropped)
        .then(|| sign | (exponent as u64) << fraction_bits | fraction >> dropped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_agrees_with_the_processor() {
        for bits in (0..=u32::MAX).step_by(4099).chain([1, 0x7f_ffff, 0x80_0000, 0x7f80_0000]) {
            let single = f32::from_bits(bits);
            if !single.is_nan() {
                let double = f64::from(single).to_bits();
                assert_eq!(narrow(double, 8, 23), Some(bits.into()), "{single}");
                assert_eq!(narrow(double + 1, 8, 23), None, "{single}");
            }
        }
    }

    #[test]
    fn wide_integers_agree_with_the_standard_library() {
        for number in [0, -1, i128::MIN, i128::MAX, 1 << 64, -(1 << 64), 10i128.pow(30) + 7] {
            assert_eq!(integer(number.to_string().as_bytes(), 16).unwrap(), number.to_le_bytes());
        }
    }
}
