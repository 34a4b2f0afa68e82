//! Reads LLVM bitcode and text.
