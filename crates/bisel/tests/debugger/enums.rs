//! The types of Rust: enums with and without a niche, slices, generics and methods.

#![allow(dead_code, reason = "only the debugger reads some of it")]

enum Command {
    Stop,
    Move { x: i32, y: i32 },
    Say(&'static str),
}

struct Robot<T> {
    name: &'static str,
    cargo: Option<T>,
    steps: [u8; 3],
}

static GREETING: &str = "hello";

impl<T> Robot<T> {
    fn obey(&mut self, command: Command, urgent: Option<&u8>) -> u128 {
        let weight = 1u128 << 100; // @obey
        if let Command::Move { x, .. } = command {
            self.steps[0] = x as u8; // @move
        }
        weight + u128::from(urgent.is_some())
    }
}

fn main() {
    let mut robot = Robot { name: "r2", cargo: Some(-7i64), steps: [0, 1, 2] };
    let commands = (Command::Stop, Command::Say(GREETING));
    robot.obey(Command::Move { x: 9, y: -4 }, None); // @main
    robot.obey(commands.1, Some(&1));
}

// > break enums.rs:@main
// > continue
// < enums::main () at
// > print commands
// < = (enums::Command::Stop, enums::Command::Say("hello"))
// > print enums::GREETING
// < = "hello"
// > step
// < enums::Robot<i64>::obey<i64> (self=0x
// < enums.rs:@obey
// > break @move
// > continue
// > print command
// < = enums::Command::Move{x: 9, y: -4}
// > print urgent
// < = core::option::Option<&u8>::None
// > print x
// < = 9
// > next
// > print *self
// < = enums::Robot<i64> {name: "r2", cargo: core::option::Option<i64>::Some(-7), steps: [9, 1, 2]}
// > backtrace
// < in enums::main () at
// < enums.rs:@main
// > print/x weight
// < = 0x10000000000000000000000000
