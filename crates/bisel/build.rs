//! Links the command at a fixed address. The targets' tables hold tens of thousands of pointers, and
//! relocating them would take longer than compiling a small file.

use std::env::var;

fn main() {
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.contains("crt-static"));
    if var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) && !is_static {
        println!("cargo::rustc-link-arg-bin=bisel=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
