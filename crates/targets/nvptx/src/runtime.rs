//! The routines that the legalizer may call. No library has them, so a module gets its own copies.

/// Each is defined under its name after a `$`.
const ROUTINES: [(&str, &str); 3] = [
    ("memcpy", include_str!("../runtime/memcpy.ptx")),
    ("memmove", include_str!("../runtime/memmove.ptx")),
    ("memset", include_str!("../runtime/memset.ptx")),
];

pub fn definition(name: &str) -> Result<&'static str, String> {
    ROUTINES.iter().find(|it| it.0 == name).map(|it| it.1).ok_or_else(|| {
        format!("this operation is not supported in PTX: it needs the library routine `{name}`")
    })
}
