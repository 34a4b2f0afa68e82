//! An interpreter for PTX.
