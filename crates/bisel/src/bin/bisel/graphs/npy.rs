//! Arrays in NumPy's `.npy` files. NumPy has no `bf16`, so that is its bits as `uint16`.

use bisel::internal::Array;
use bisel_graph::Kind;
use bisel_ir::Type;
use npyz::{DType, Endianness, NpyHeader, Order};

/// NumPy's name for an element type, and the kinds that may hold it. The first of those is written.
fn dtype(element: Type) -> (String, &'static [&'static str]) {
    match element {
        Type::I1 => ("bool".into(), &["b"]),
        Type::BF16 => ("uint16".into(), &["u", "V"]),
        _ if element.is_float() => (format!("float{}", element.bits()), &["f"]),
        _ => (format!("int{}", 8 * element.bytes()), &["i", "u"]),
    }
}

/// The error says how the file differs from that kind.
pub fn read(mut file: &[u8], kind: &Kind) -> Result<Array, String> {
    let header = NpyHeader::from_reader(&mut file)
        .map_err(|error| format!("it is not a .npy file: {error}"))?;
    let ((name, kinds), size) = (dtype(kind.element), kind.size() as usize);
    let order = match header.dtype() {
        DType::Plain(it)
            if kinds.contains(&it.type_char().to_str()) && it.num_bytes() == Some(size) =>
        {
            it.endianness()
        }
        other => {
            return Err(format!("its elements are {}, but a `{kind}` needs {name}", other.descr()));
        }
    };
    if header.shape() != kind.shape {
        return Err(format!("its shape is {:?}, but the argument is a `{kind}`", header.shape()));
    } else if file.len() as u64 != kind.bytes() {
        return Err(format!(
            "it has {} bytes of data, but its shape needs {}",
            file.len(),
            kind.bytes()
        ));
    }
    let mut bytes = file.to_vec();
    if header.order() == Order::Fortran {
        for (flat, element) in (0..).zip(bytes.chunks_mut(size)) {
            let place = kind
                .shape
                .iter()
                .rev()
                .fold((flat, 0), |(rest, place), extent| {
                    (rest / extent, place * extent + rest % extent)
                })
                .1;
            element.copy_from_slice(&file[place as usize * size..][..size]);
        }
    }
    if order == Endianness::Big {
        bytes.chunks_mut(size).for_each(<[u8]>::reverse);
    }
    Ok(Array { element: kind.element, shape: kind.shape.clone(), bytes })
}

pub fn write(Array { element, shape, bytes }: &Array) -> Vec<u8> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    let (kind, size, shape) = (
        dtype(*element).1[0],
        element.bytes(),
        shape.iter().map(|it| format!("{it},")).collect::<String>(),
    );
    let header =
        format!("{{'descr': '<{kind}{size}', 'fortran_order': False, 'shape': ({shape}), }}");
    // The data starts at a multiple of 64, after the header's length and its newline.
    let length = (MAGIC.len() + 3 + header.len()).next_multiple_of(64) - MAGIC.len() - 2;
    [MAGIC, &(length as u16).to_le_bytes(), format!("{header:0$}\n", length - 1).as_bytes(), bytes]
        .concat()
}
