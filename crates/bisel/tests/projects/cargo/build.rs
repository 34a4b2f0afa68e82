fn main() {
    cc::Build::new().file("triple.c").compile("triple");
    println!("cargo::rustc-check-cfg=cfg(own_flag)");
}
