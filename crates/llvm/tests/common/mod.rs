//! What the tests share: reading a whole module, and LLVM's assembler.

use std::io::Write;
use std::process::{Command, Stdio};

use bisel_ir::{Function, verify};
use bisel_llvm::Error;

/// The module and its functions as text. Panics if an accepted function is not valid.
pub fn print(input: &[u8]) -> Result<String, Error> {
    let (module, bodies) = bisel_llvm::read(input)?;
    let (mut decoder, mut function) =
        (bodies.decoder(&module).with_hints(true), Function::default());
    let mut text = module.to_string();
    for index in 0..bodies.len() {
        decoder.decode(index, &mut function)?;
        assert_eq!(verify::all(&function), Ok(()), "in {}", function.display(&module));
        text += &format!("\n{}", function.display(&module));
    }
    Ok(text)
}

/// The bitcode that `llvm-as` of that version writes, or its complaint.
pub fn assemble(version: u32, text: &[u8]) -> Result<Vec<u8>, String> {
    let tool = format!("llvm-as-{version}");
    let mut child = Command::new(&tool)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("the tests need {tool}: {error}"));
    // It reads all of its input before it writes anything.
    child.stdin.take().unwrap().write_all(text).unwrap();
    let output = child.wait_with_output().unwrap();
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
    }
}
