//! Hashes numbers on a pool of threads, and passes the digests through tasks and a pipe.

use std::time::Duration;

use rayon::prelude::*;
use sha2::{Digest, Sha256, Sha512};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let count = clap::arg!(--count <N>).value_parser(clap::value_parser!(u32)).default_value("500");
    let mut command = clap::Command::new("crates").arg(count);
    println!("{}", command.render_help());
    let count = *command.get_matches().get_one::<u32>("count").ok_or("no count")?;

    let hash = |number: u32| Sha256::digest(number.to_string().repeat(100));
    let mut digests: Vec<_> = (0..count).into_par_iter().map(hash).collect();
    digests.par_sort();

    let runtime = tokio::runtime::Builder::new_multi_thread().enable_time().build()?;
    let (sender, mut receiver) = tokio::sync::mpsc::channel(4);
    runtime.spawn(async move {
        tokio::time::sleep(Duration::from_millis(1)).await;
        for digest in digests {
            sender.send(digest).await.expect("the receiver waits for all");
        }
    });
    let mut total = Sha512::new();
    while let Some(digest) = runtime.block_on(receiver.recv()) {
        total.update(digest);
    }

    let ((output, input), mut bytes) = (rustix::pipe::pipe()?, [0u8; 64]);
    rustix::io::write(&input, &total.finalize())?;
    let read = rustix::io::read(&output, &mut bytes)?;
    println!("{:02x?}, {:?}", &bytes[..read], rustix::fs::stat("absent").err());
    Ok(())
}
