//! The functions of `include/bisel.h`, each a thin layer over the `bisel` crate's public interface.
//!
//! The header is their documentation and their safety contract. Every one runs inside
//! [`errors::guard`], so no panic leaves it, and reads its pointers through `arguments`.

#![allow(clippy::missing_safety_doc, reason = "the header has the contract")]

/// Defines exported functions, whose bodies give a `Result` and may use what the header promises.
macro_rules! exports {
    ($(fn $name:ident($($param:ident: $ty:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, reason = "not every function takes a pointer")]
        pub unsafe extern "C" fn $name($($param: $ty),*) $(-> $result)? {
            // SAFETY: the caller keeps to the header.
            crate::errors::guard(|| unsafe { $body })
        }
    )*};
}

mod arguments;
mod compiler;
mod errors;
mod instructions;
#[cfg(target_os = "linux")]
mod jit;
mod module;
