//! Arrays in NumPy's `.npy` files. NumPy has no `bf16`, so that is its bits as `uint16`.
//!
//! The header has three fields. The crates for it bring a parser of Python, and a minute of building.

use bisel::internal::Array;
use bisel_graph::Kind;
use bisel_ir::Type;

const MAGIC: &[u8] = b"\x93NUMPY";

struct Header<'a> {
    /// The byte order, the kind and the size, as in `<f4`.
    descr: &'a str,
    is_fortran: bool,
    shape: Vec<u64>,
}

/// Also gives the data.
fn header(file: &[u8]) -> Option<(Header<'_>, &[u8])> {
    let (length, rest) = match file.strip_prefix(MAGIC)? {
        [1, 0, rest @ ..] => rest.split_at_checked(2)?,
        [2 | 3, 0, rest @ ..] => rest.split_at_checked(4)?,
        _ => return None,
    };
    let (text, data) = rest.split_at_checked(bisel_graph::little_endian(length) as usize)?;
    let text = str::from_utf8(text).ok()?;
    let value = |key: &str| Some(text.split_once(key)?.1.split_once(':')?.1.trim_start());
    let descr = value("descr")?.strip_prefix(['\'', '"'])?.split(['\'', '"']).next()?;
    let order = ["False", "True"]
        .iter()
        .position(|it| value("fortran_order").is_some_and(|own| own.starts_with(it)))?;
    let extents = value("shape")?.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    let shape =
        extents.filter(|it| !it.is_empty()).map(|it| it.parse().ok()).collect::<Option<_>>()?;
    Some((Header { descr, is_fortran: order == 1, shape }, data))
}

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
pub fn read(file: &[u8], kind: &Kind) -> Result<Array, String> {
    let (Header { descr, is_fortran, shape }, file) =
        header(file).ok_or("it is not a .npy file of plain numbers")?;
    let ((name, kinds), size) = (dtype(kind.element), kind.size() as usize);
    if !kinds
        .iter()
        .any(|it| descr.trim_start_matches(['<', '>', '|', '=']) == format!("{it}{size}"))
    {
        return Err(format!(
            "its elements are '{}', but a `{kind}` needs {name}",
            descr.escape_debug()
        ));
    } else if shape != kind.shape {
        return Err(format!("its shape is {shape:?}, but the argument is a `{kind}`"));
    } else if file.len() as u64 != kind.bytes() {
        return Err(format!(
            "it has {} bytes of data, but its shape needs {}",
            file.len(),
            kind.bytes()
        ));
    }
    let mut bytes = file.to_vec();
    if is_fortran {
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
    if descr.starts_with('>') {
        bytes.chunks_mut(size).for_each(<[u8]>::reverse);
    }
    Ok(Array { element: kind.element, shape: kind.shape.clone(), bytes })
}

pub fn write(Array { element, shape, bytes }: &Array) -> Vec<u8> {
    let (kind, size, shape) = (
        dtype(*element).1[0],
        element.bytes(),
        shape.iter().map(|it| format!("{it},")).collect::<String>(),
    );
    let header =
        format!("{{'descr': '<{kind}{size}', 'fortran_order': False, 'shape': ({shape}), }}");
    // The data starts at a multiple of 64, after the version, the header's length and its newline.
    let length = (MAGIC.len() + 5 + header.len()).next_multiple_of(64) - MAGIC.len() - 4;
    [
        MAGIC,
        &[1, 0],
        &(length as u16).to_le_bytes(),
        format!("{header:0$}\n", length - 1).as_bytes(),
        bytes,
    ]
    .concat()
}
