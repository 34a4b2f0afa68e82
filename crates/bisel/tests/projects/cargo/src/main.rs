use std::backtrace::Backtrace;
use std::panic;

unsafe extern "C" {
    safe fn triple(number: i32) -> i32;
}

fn main() {
    panic::set_hook(Box::new(|_| println!("{}", Backtrace::force_capture())));
    let caught = panic::catch_unwind(|| library::share(0)).unwrap_err();
    let message = caught.downcast_ref::<&str>().unwrap();
    println!("{message}: {} {} {}", macros::count!(a b c), triple(5), cfg!(own_flag));
}

#[test]
fn shares() {
    assert_eq!(library::share(4), 21);
}
