//! The spellings of types and of numbers.

use bisel_ir::Type;

use super::commas;

/// With `is_pointer`, the integers are `ptr`.
pub fn type_name(ty: Type, is_pointer: bool) -> String {
    match ty {
        _ if ty.is_vector() => {
            format!("<{} x {}>", ty.lanes(), type_name(ty.element(), is_pointer))
        }
        _ if is_pointer => "ptr".into(),
        Type::F16 => "half".into(),
        Type::BF16 => "bfloat".into(),
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        Type::F80 => "x86_fp80".into(),
        Type::F128 => "fp128".into(),
        _ => ty.to_string(),
    }
}

/// As in the name of an overloaded intrinsic.
pub fn suffix(ty: Type) -> String {
    if ty.is_vector() { format!("v{}{}", ty.lanes(), ty.element()) } else { ty.to_string() }
}

/// `bytes` are as a store writes them.
pub fn number(ty: Type, bytes: &[u8]) -> String {
    if !ty.is_vector() {
        return scalar(ty, bytes, 0);
    } else if bytes.iter().all(|&byte| byte == 0) {
        return "zeroinitializer".into();
    }
    let (element, name) = (ty.element(), type_name(ty.element(), false));
    let lane = |index: u32| format!("{name} {}", scalar(element, bytes, index * element.bits()));
    format!("<{}>", commas((0..ty.lanes()).map(lane)))
}

fn scalar(ty: Type, bytes: &[u8], first_bit: u32) -> String {
    let bit = |index: u32| {
        let at = first_bit + index;
        if index < ty.bits() { u128::from(bytes[at as usize / 8] >> (at % 8) & 1) } else { 0 }
    };
    let field =
        |start: u32, count: u32| (0..count).fold(0, |bits, it| bits | bit(start + it) << it);
    let low = field(0, ty.bits().min(128));
    match ty {
        Type::I1 => (low != 0).to_string(),
        Type::F16 => format!("0xH{low:04X}"),
        Type::BF16 => format!("0xR{low:04X}"),
        Type::F32 => double(widened(low as u32)),
        Type::F64 => double(low as u64),
        Type::F80 => format!("0xK{low:020X}"),
        Type::F128 => format!("0xL{:016X}{:016X}", low as u64, low >> 64),
        _ if ty.bits() <= 128 => {
            ((low as i128) << (128 - ty.bits()) >> (128 - ty.bits())).to_string()
        }
        _ if (127..ty.bits()).all(|index| bit(index) == bit(127)) => (low as i128).to_string(),
        _ => {
            let digits =
                (0..ty.bits().div_ceil(4)).rev().map(|it| format!("{:X}", field(4 * it, 4)));
            format!("u0x{}", digits.collect::<String>())
        }
    }
}

/// A `float` is written as the `double` of its value. The hardware would change a signalling NaN.
fn widened(bits: u32) -> u64 {
    match f32::from_bits(bits) {
        nan if nan.is_nan() => {
            u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << 29
        }
        number => f64::from(number).to_bits(),
    }
}

fn double(bits: u64) -> String {
    let decimal = format!("{:?}", f64::from_bits(bits));
    let is_neat = decimal.len() < 12 && decimal.contains('.') && !decimal.contains('e');
    if is_neat { decimal } else { format!("0x{bits:016X}") }
}
