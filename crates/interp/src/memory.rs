//! Memory as separate objects, with the poison of each byte.

mod space;

use bisel_ir::{Symbol, Type};
use rustc_hash::FxHashMap;

use crate::{Bits, Outcome, undefined, unsupported};
use space::{Space, Vacancy};

const MAX_SIZE: u64 = 1 << 30;
const MAX_TOTAL: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Stack,
    Heap,
    Variable,
    Constant,
    /// A function, or data that is only declared.
    Symbol(Symbol),
    /// Something that only has an address.
    Token,
}

struct Object {
    kind: Kind,
    start: u64,
    /// Each byte, and its poison.
    bytes: Vec<[u8; 2]>,
}

pub struct Memory {
    pub pointer: Type,
    objects: FxHashMap<u32, Object>,
    space: Space,
    total: u64,
}

pub const POISON: [u8; 2] = [0, 0xff];

impl Memory {
    pub fn new(pointer: Type) -> Memory {
        Memory { pointer, objects: FxHashMap::default(), space: Space::new(pointer), total: 0 }
    }

    /// Its addresses differ from a new one's, with 32 bits in every byte.
    pub fn shifted(pointer: Type) -> Memory {
        let mut memory = Memory::new(pointer);
        memory.space.claim(0x1234_567f, 1, |_| false);
        memory
    }

    /// The size of a pointer, of a `long` and of a `size_t`.
    pub fn word_size(&self) -> u64 {
        self.pointer.bytes().into()
    }

    /// The address as a pointer holds it.
    #[inline]
    pub fn wrapped(&self, address: u64) -> u64 {
        if self.pointer == Type::I32 { address & u64::from(u32::MAX) } else { address }
    }

    /// Where `stack_save` and `frame_address` say that the stack starts. Nothing is there.
    pub fn stack_top(&self) -> u64 {
        self.space.top()
    }

    /// `None` if there is no room.
    pub fn try_allocate(
        &mut self,
        kind: Kind,
        size: u64,
        align: u64,
        fill: [u8; 2],
    ) -> Option<u64> {
        if size > MAX_SIZE || self.total + size > MAX_TOTAL || align > MAX_SIZE {
            return None;
        }
        let (number, start) = self.space.claim(size, align, |it| self.objects.contains_key(&it))?;
        self.objects.insert(number, Object { kind, start, bytes: vec![fill; size as usize] });
        self.total += size;
        Some(start)
    }

    pub fn allocate(&mut self, kind: Kind, size: u64, align: u64, fill: [u8; 2]) -> Outcome<u64> {
        self.try_allocate(kind, size, align, fill)
            .map_or_else(|| unsupported(format_args!("another object of {size} bytes")), Ok)
    }

    pub fn store_new(&mut self, kind: Kind, bytes: &[u8]) -> Outcome<u64> {
        let address = self.allocate(kind, bytes.len() as u64, 16, POISON)?;
        self.write(address, bytes).map(|()| address)
    }

    /// That of the object that starts here.
    pub fn kind(&self, address: u64) -> Option<Kind> {
        self.objects
            .get(&self.space.number(address))
            .filter(|it| it.start == address)
            .map(|it| it.kind)
    }

    /// That of the object that the address points into.
    pub fn kind_around(&self, address: u64) -> Option<Kind> {
        self.objects.get(&self.space.number(address)).map(|it| it.kind)
    }

    pub fn freeze(&mut self, address: u64) {
        self.objects
            .entry(self.space.number(address))
            .and_modify(|object| object.kind = Kind::Constant);
    }

    /// Gives its contents.
    pub fn free(&mut self, address: u64, kind: Kind) -> Outcome<Vec<[u8; 2]>> {
        if self.kind(address) != Some(kind) {
            return undefined("an address is freed that was not allocated, or was freed before");
        }
        let number = self.space.number(address);
        self.space.release(number);
        let bytes = self.objects.remove(&number).map(|it| it.bytes).unwrap_or_default();
        self.total -= bytes.len() as u64;
        Ok(bytes)
    }

    #[inline]
    pub fn bytes(&mut self, address: u64, size: u64, is_write: bool) -> Outcome<&mut [[u8; 2]]> {
        let verb = if is_write { "write" } else { "read" };
        let Some(object) = self.objects.get_mut(&self.space.number(address)) else {
            return match self.space.vacancy(address) {
                _ if size == 0 => Ok(&mut []),
                Vacancy::Null => undefined(format_args!("a {verb} through a null pointer")),
                Vacancy::Freed => {
                    undefined(format_args!("a {verb} of an object whose life has ended"))
                }
                Vacancy::Unused => {
                    undefined(format_args!("a {verb} at {address:#x}, where there is no object"))
                }
            };
        };
        let (offset, whole) = (address.wrapping_sub(object.start), object.bytes.len());
        match object.bytes.get_mut(offset as usize..offset.saturating_add(size) as usize) {
            Some(_) if is_write && size > 0 && object.kind == Kind::Constant => {
                undefined("a write to a constant")
            }
            Some(bytes) => Ok(bytes),
            None if matches!(object.kind, Kind::Symbol(_)) => {
                unsupported("access to code, or to data that is only declared")
            }
            None => undefined(format_args!(
                "a {verb} of {size} bytes at offset {} of an object of {whole}",
                offset as i64
            )),
        }
    }

    #[inline]
    pub fn load(&mut self, address: u64, width: u32) -> Outcome<Bits> {
        let bytes = self.bytes(address, width.div_ceil(8).into(), false)?;
        if width <= 128 {
            let half =
                |part: usize| bytes.iter().rfold(0, |all, byte| all << 8 | u128::from(byte[part]));
            return Ok(Bits::from_halves(width, half(0), half(1)));
        }
        let (values, poison): (Vec<_>, Vec<_>) =
            bytes.iter().map(|byte| (byte[0], byte[1])).unzip();
        Ok(Bits::from_bytes(width, &values, &poison))
    }

    /// The rest of the last byte is poison, except that an `i1` is stored as 0 or 1.
    #[inline]
    pub fn store(&mut self, address: u64, width: u32, bits: &Bits) -> Outcome<()> {
        let bytes = self.bytes(address, width.div_ceil(8).into(), true)?;
        bytes.iter_mut().enumerate().for_each(|(index, byte)| *byte = bits.byte(index));
        if let Some(last) = bytes.last_mut().filter(|_| width > 1 && !width.is_multiple_of(8)) {
            last[1] |= 0xff << (width % 8);
        }
        Ok(())
    }

    /// Of up to 8 bytes.
    pub fn number(&mut self, address: u64, size: u32) -> Outcome<u64> {
        self.load(address, 8 * size)?
            .known()
            .map_or_else(|| undefined("libc is given memory that is poison"), Ok)
    }

    /// The one at that index, in an array of pointers.
    pub fn word(&mut self, address: u64, index: u64) -> Outcome<u64> {
        self.number(address.wrapping_add(index * self.word_size()), self.pointer.bytes())
    }

    pub fn write_words(&mut self, address: u64, words: &[u64]) -> Outcome<()> {
        let size = self.word_size() as usize;
        let bytes = words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(size));
        self.write(address, &bytes.collect::<Vec<_>>())
    }

    /// A new variable that holds these pointers.
    pub fn store_words(&mut self, words: &[u64]) -> Outcome<u64> {
        let size = words.len() as u64 * self.word_size();
        let address = self.allocate(Kind::Variable, size, 16, POISON)?;
        self.write_words(address, words).map(|()| address)
    }

    pub fn read(&mut self, address: u64, size: u64) -> Outcome<Vec<u8>> {
        match self.bytes(address, size, false)? {
            bytes if bytes.iter().any(|byte| byte[1] != 0) => {
                undefined("libc is given memory that is poison")
            }
            bytes => Ok(bytes.iter().map(|byte| byte[0]).collect()),
        }
    }

    pub fn write(&mut self, address: u64, values: &[u8]) -> Outcome<()> {
        let bytes = self.bytes(address, values.len() as u64, true)?;
        bytes.iter_mut().zip(values).for_each(|(byte, &value)| *byte = [value, 0]);
        Ok(())
    }

    /// Up to its zero, or to the limit.
    pub fn string(&mut self, address: u64, limit: u64) -> Outcome<Vec<u8>> {
        let bytes =
            (0..limit).map(|index| self.number(address.wrapping_add(index), 1).map(|it| it as u8));
        bytes.take_while(|byte| *byte != Ok(0)).collect()
    }

    /// As `memmove`, poison included.
    pub fn copy(&mut self, to: u64, from: u64, size: u64) -> Outcome<()> {
        let bytes = self.bytes(from, size, false)?.to_vec();
        self.bytes(to, size, true).map(|place| place.copy_from_slice(&bytes))
    }
}
