//! Links other compilers' objects for each processor, and has an emulated host map and run the image.

use std::process::Command;

use super::*;

/// Far from the host, as `host.cpp` has them too.
const ADDRESSES: [usize; POOLS] = [0x10_1000_0000, 0x10_1010_0000, 0x10_1020_0000];
const POOL_SIZE: usize = 0x10_0000;

/// The host's symbols, as `nm` lists them.
struct Host(String);

impl Surroundings for Host {
    fn loaded(&mut self, _: &[u8]) -> Option<Definition> {
        None
    }

    fn process(&mut self, name: &[u8], _: bool) -> Option<Definition> {
        let line = self.0.lines().find(|line| line.as_bytes().get(19..) == Some(name))?;
        Some(Definition::Address(usize::from_str_radix(&line[..16], 16).unwrap()))
    }
}

#[test]
fn images_run_on_each_processor() {
    let folder = tempfile::tempdir().unwrap();
    let shell = |script: String| {
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script, concat!(env!("CARGO_MANIFEST_DIR"), "/tests")]);
        let output = shell.current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    for arch in arch::ALL {
        let triple = format!("{}-linux-gnu", arch.name);
        let mut host =
            Host(shell(format!("{triple}-g++ -static \"$0\"/host.cpp -o host; {triple}-nm host")));
        for compiler in [format!("{triple}-g++"), format!("clang++-22 --target={triple}")] {
            for level in ["-O0", "-O2"] {
                shell(format!("{compiler} {level} -fPIC -c \"$0\"/guest.cpp"));
                let object = std::fs::read(folder.path().join("guest.o")).unwrap();
                let plan = Plan::new(&[&object], arch, &mut host).unwrap();
                let (bases, mut pools) =
                    (plan.bases(ADDRESSES, 0), ADDRESSES.map(|_| vec![0; POOL_SIZE]));
                plan.fill(&bases, pools.each_mut().map(Vec::as_mut_slice)).unwrap();
                std::fs::write(folder.path().join("image"), pools.concat()).unwrap();
                let Some((_, Target::At(entry))) = plan.exports().find(|it| it.0 == b"guest")
                else {
                    panic!("no entry");
                };
                let [entry, table] = [entry, plan.unwind_tables[0]].map(|it| bases.address(it));
                let printed = shell(format!("qemu-{} ./host {entry} {table}", arch.name));
                assert_eq!(printed, "one 2.5 7 300 unwound caught 5 5\n", "{compiler} {level}");
            }
        }
    }
}
