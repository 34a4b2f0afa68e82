//! Symbols as PTX spells them. It has no quoting, so a name is written only if it is an identifier.
//!
//! The names that we make up start with `$`, and no symbol keeps a name that does.

use std::borrow::Cow;

use bisel_ir::{Module, Symbol};

pub fn is_identifier(name: &[u8]) -> bool {
    let follows = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
    match name {
        b"WARP_SZ" => false,
        [b'a'..=b'z' | b'A'..=b'Z', ..] | [b'_', _, ..] => name.iter().all(follows),
        _ => false,
    }
}

/// A local symbol gets another name if it must.
pub fn of(module: &Module, symbol: Symbol) -> Result<Cow<'_, str>, String> {
    let data = module.symbol(symbol);
    let name = module.name(data.name);
    if is_identifier(name) {
        return Ok(String::from_utf8_lossy(name));
    } else if !data.is_local() {
        let name = module.display_name(symbol);
        return Err(format!("`{}` cannot be the name of a symbol in PTX", name.escape_debug()));
    }
    let plain = |&byte: &u8| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' };
    Ok(format!("${}_{}", symbol.0, name.iter().map(plain).collect::<String>()).into())
}
