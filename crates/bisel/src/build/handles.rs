//! Small copyable names for what a module or a function holds.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Tells one module or function body from all others, so that a stray handle is noticed. Never 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Owner(u32);

impl Owner {
    pub fn new() -> Owner {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        Owner(NEXT.fetch_add(2, Relaxed))
    }
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident $noun:literal $owner:literal;)*) => {$(
        $(#[$doc])*
        ///
        #[doc = concat!("It belongs to one ", $owner, ". The default stands for nothing, and is an error to use.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(u64);

        impl $name {
            /// The handle as a number, for bindings to other languages. The default is 0.
            #[inline]
            pub fn to_bits(self) -> u64 {
                self.0
            }

            /// The inverse of [`to_bits`](Self::to_bits). A made-up number is checked where it is used.
            #[inline]
            pub fn from_bits(bits: u64) -> $name {
                $name(bits)
            }

            #[inline]
            #[allow(dead_code, reason = "a symbol is only ever converted from another handle")]
            pub(crate) fn new(owner: Owner, index: u32) -> $name {
                $name(u64::from(owner.0) << 32 | u64::from(index))
            }

            /// What `find` gives for its index, if it is this owner's.
            #[inline]
            pub(crate) fn look_up<T>(
                self,
                owner: Owner,
                find: impl FnOnce(u32) -> Option<T>,
            ) -> Result<T, crate::Error> {
                let index = Some(self.0 as u32).filter(|_| (self.0 >> 32) as u32 == owner.0);
                index.and_then(find).ok_or_else(|| {
                    crate::Error::new(concat!("the ", $noun, " is not one of this ", $owner, "'s"))
                })
            }
        }
    )*};
}

handles! {
    /// A function, from [`Module::declare_function`](crate::Module::declare_function).
    Function "function" "module";
    /// A global constant or variable, from [`Module::declare_data`](crate::Module::declare_data).
    Data "data" "module";
    /// A [`Function`] or [`Data`]: anything that has an address.
    Symbol "symbol" "module";
    /// The parameters and results of a function, from [`Module::signature`](crate::Module::signature)
    /// or [`Module::c_signature`](crate::Module::c_signature).
    Signature "signature" "module";
    /// A type of C's with its layout, from [`Module::c_scalar`](crate::Module::c_scalar) and its like.
    CType "C type" "module";
    /// A file that locations refer to, from [`Module::source_file`](crate::Module::source_file).
    SourceFile "source file" "module";
    /// A constant, a parameter, or the result of an instruction. It never changes, and may be used
    /// wherever control must have passed through the place where it was made.
    Value "value" "function";
    /// A place to jump to, from [`FunctionBuilder::new_block`](crate::FunctionBuilder::new_block).
    Block "block" "function";
    /// A mutable local, from [`FunctionBuilder::variable`](crate::FunctionBuilder::variable).
    Variable "variable" "function";
}

impl From<Function> for Symbol {
    fn from(function: Function) -> Symbol {
        Symbol(function.0)
    }
}

impl From<Data> for Symbol {
    fn from(data: Data) -> Symbol {
        Symbol(data.0)
    }
}
