//! The functions that the driver gives to every module: `printf`, in part, and `assert`.

use super::access::{Step, little_endian};
use super::shared::Use;
use crate::Result;
use crate::program::Space;

pub const BUILT_IN: [&str; 2] = ["vprintf", "__assertfail"];

impl Step<'_, '_> {
    pub fn built_in(&mut self, lane: usize, name: &str, arguments: &[u64]) -> Result<u64> {
        match (name, arguments) {
            ("vprintf", &[format, values]) => self.print(lane, format, values),
            ("__assertfail", &[message, file, line, _, _]) => {
                let (message, file) = (self.string(lane, message)?, self.string(lane, file)?);
                let thread = self.threads.first + lane;
                Err(format!("thread {thread} fails the assertion `{message}` at {file}:{line}"))
            }
            _ => Err(format!("the module does not define `{name}` with these parameters")),
        }
    }

    fn string(&mut self, lane: usize, start: u64) -> Result<String> {
        let mut bytes = Vec::new();
        loop {
            match self.bytes(lane, (Space::Generic, start + bytes.len() as u64), 1, Use::Read)?[0] {
                0 => return Ok(String::from_utf8_lossy(&bytes).into()),
                byte => bytes.push(byte),
            }
        }
    }

    /// The values lie at their natural alignments. It gives their number, as CUDA's does.
    fn print(&mut self, lane: usize, format: u64, mut next: u64) -> Result<u64> {
        let (format, mut count) = (self.string(lane, format)?, 0);
        let mut rest = &*format;
        while let Some((plain, after)) = rest.split_once('%') {
            self.context.printed.push_str(plain);
            let unsupported = || format!("`vprintf` does not support a conversion in {format:?}");
            let (options, after) =
                after.split_at(after.find(|c| !".0123456789l".contains(c)).unwrap_or(0));
            let (conversion, after) = after.split_at_checked(1).ok_or_else(unsupported)?;
            rest = after;
            if conversion == "%" {
                self.context.printed.push('%');
                continue;
            }
            let size = if options.ends_with('l') || "fps".contains(conversion) { 8 } else { 4 };
            next = next.wrapping_add(size - 1) & !(size - 1);
            let value = little_endian(self.bytes(
                lane,
                (Space::Generic, next),
                size as usize,
                Use::Read,
            )?);
            (next, count) = (next + size, count + 1);
            let options = options.trim_end_matches('l');
            let (width, precision) =
                options.split_once('.').map_or((options, None), |(w, p)| (w, Some(p)));
            let number =
                |digits: &str| digits.parse::<u8>().map(usize::from).map_err(|_| unsupported());
            let text = match (conversion, precision) {
                ("d" | "i", None) if size == 4 => (value as i32).to_string(),
                ("d" | "i", None) => (value as i64).to_string(),
                ("u", None) => value.to_string(),
                ("x", None) => format!("{value:x}"),
                ("p", None) => format!("{value:#x}"),
                ("c", None) => char::from(value as u8).into(),
                ("s", None) => self.string(lane, value)?,
                ("f", _) => {
                    let digits = precision.map_or(Ok(6), number)?;
                    format!("{:.digits$}", f64::from_bits(value)).to_lowercase()
                }
                _ => return Err(unsupported()),
            };
            let columns = if width.is_empty() { 0 } else { number(width)? };
            *self.context.printed += &match (width.starts_with('0'), text.strip_prefix('-')) {
                (true, Some(digits)) => format!("-{digits:0>0$}", columns.saturating_sub(1)),
                (true, None) => format!("{text:0>columns$}"),
                (false, _) => format!("{text:>columns$}"),
            };
        }
        self.context.printed.push_str(rest);
        Ok(count)
    }
}
