//! Prints the IR of a `.bc` or `.ll` file, or with `--time` measures how fast it is read.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use bisel_ir::{Function, verify};
use bisel_llvm::Error;

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let (action, path): (fn(&[u8]) -> _, _) = match &args[..] {
        [flag, path] if flag == "--time" => (time, path),
        [path] => (print, path),
        _ => {
            eprintln!("usage: dump [--time] FILE");
            return ExitCode::from(2);
        }
    };
    let outcome = match std::fs::read(path) {
        Ok(input) => action(&input).map_err(|error: Error| format!("{error:?}")),
        Err(error) => Err(error.to_string()),
    };
    outcome.map_or_else(
        |message| {
            eprintln!("{path}: {message}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn print(input: &[u8]) -> Result<(), Error> {
    let (module, bodies) = bisel_llvm::read(input)?;
    let (mut decoder, mut function) = (bodies.decoder(&module), Function::default());
    let mut text = module.to_string();
    for index in 0..bodies.len() {
        decoder.decode(index, &mut function)?;
        verify::all(&function).expect("a decoded function is valid");
        text += &format!("\n{}", function.display(&module));
    }
    print!("{text}");
    Ok(())
}

fn time(input: &[u8]) -> Result<(), Error> {
    let (mut top_level, mut total) = (Duration::MAX, Duration::MAX);
    for _ in 0..20 {
        let start = Instant::now();
        let (module, bodies) = bisel_llvm::read(input)?;
        top_level = top_level.min(start.elapsed());
        let (mut decoder, mut function) = (bodies.decoder(&module), Function::default());
        (0..bodies.len()).try_for_each(|index| decoder.decode(index, &mut function))?;
        total = total.min(start.elapsed());
    }
    let speed = input.len() as f64 / total.as_secs_f64() / 1e6;
    println!(
        "best of 20: {total:.2?}, of which {top_level:.2?} for the top level; {speed:.0} MB/s"
    );
    Ok(())
}
