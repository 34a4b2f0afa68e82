//! Reads the input, and replaces the output only once all of it has been written.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use memmap2::{Mmap, MmapOptions};
use tempfile::NamedTempFile;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub enum Input {
    Mapped(Mmap),
    Read(Vec<u8>),
}

impl Input {
    /// `None` is standard input.
    pub fn open(path: Option<&Path>) -> io::Result<Input> {
        let read = |source: &mut dyn Read| {
            let mut bytes = Vec::new();
            source.read_to_end(&mut bytes).map(|_| Input::Read(bytes))
        };
        let Some(path) = path else { return read(&mut io::stdin().lock()) };
        let mut file = File::open(path)?;
        // SAFETY: the mapping is only unsound if another process changes the file meanwhile, which
        // would spoil the compilation in any case. This process replaces files, and never rewrites one.
        match unsafe { MmapOptions::new().populate().map(&file) } {
            Ok(mapped) if !mapped.is_empty() => Ok(Input::Mapped(mapped)),
            _ => read(&mut file),
        }
    }
}

impl Deref for Input {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Input::Mapped(mapped) => mapped,
            Input::Read(bytes) => bytes,
        }
    }
}

pub enum Output {
    /// A new file beside the real one, which is deleted unless it is committed.
    Replacement(NamedTempFile, PathBuf),
    /// Something that cannot be replaced: a device or a pipe.
    Stream(Box<dyn Write>),
}

impl Output {
    /// A `path` of `None` is standard output.
    pub fn create(
        path: Option<&Path>,
        input: Option<&Path>,
        is_binary: bool,
    ) -> io::Result<Output> {
        let Some(path) = path else {
            if is_binary && io::stdout().is_terminal() {
                return Err(io::Error::other(
                    "it is a terminal; give `-o FILE` or `-filetype=asm`",
                ));
            }
            return Ok(Output::Stream(Box::new(io::stdout())));
        };
        if let Ok(existing) = fs::metadata(path) {
            // `/dev/stdout` and its like may lead to a file that others hold open.
            if !existing.is_file()
                || ["/dev/stdout", "/dev/fd", "/proc"]
                    .iter()
                    .any(|special| path.starts_with(special))
            {
                return Ok(Output::Stream(Box::new(File::options().append(true).open(path)?)));
            }
            if input
                .is_some_and(|input| fs::canonicalize(input).ok() == fs::canonicalize(path).ok())
            {
                return Err(io::Error::other("it is the input"));
            }
        }
        let mut path = path.to_path_buf();
        for _ in 0..MAX_LINKS {
            let Ok(target) = fs::read_link(&path) else { break };
            path.pop();
            path.push(target);
        }
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // Opening it ourselves gives it the permissions of any new file.
        let file = tempfile::Builder::new()
            .prefix(".bisel-")
            .make_in(folder, |name| File::create_new(name))?;
        Ok(Output::Replacement(file, path))
    }

    pub fn writer(&mut self) -> &mut dyn Write {
        match self {
            Output::Replacement(file, _) => file.as_file_mut(),
            Output::Stream(stream) => stream,
        }
    }

    pub fn commit(self) -> io::Result<()> {
        match self {
            Output::Replacement(file, path) => {
                file.persist(path).map(drop).map_err(|failure| failure.error)
            }
            Output::Stream(mut stream) => stream.flush(),
        }
    }
}
