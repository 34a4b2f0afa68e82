//! Loads, stores, atomics and asynchronous copies. Each lane's access is checked by itself.

use super::shared::Use;
use super::{Context, lanes};
use crate::Result;
use crate::program::{Address, Lanes, Memory, Space};

/// Local addresses start here, so that a null pointer is none.
const STACK_START: u64 = 256;
const STACK_BYTES: u64 = 512 << 10;

struct Copy {
    lane: usize,
    /// The number of groups that the thread had committed.
    group: u64,
    to: u64,
    bytes: usize,
    data: [u8; 16],
}

/// What the threads of a warp have beside their registers.
#[derive(Default)]
pub struct Threads {
    /// The number of lane 0 within its block.
    pub first: usize,
    /// Each is exactly as long as its stack is deep.
    stacks: [Vec<u8>; 32],
    copies: Vec<Copy>,
    committed: Lanes,
    /// The lanes that wrote to global or shared memory since this was last cleared.
    pub stored: u32,
}

impl Threads {
    pub fn reset(&mut self) {
        self.stacks.iter_mut().for_each(Vec::clear);
        self.copies.clear();
    }

    pub fn stack_top(&self, lane: usize) -> u64 {
        STACK_START + self.stacks[lane].len() as u64
    }

    pub fn push(&mut self, lane: usize, bytes: u64, align: u64) -> Result<u64> {
        let start = self.stack_top(lane).next_multiple_of(align);
        let depth = (start - STACK_START).saturating_add(bytes);
        if depth > STACK_BYTES {
            return Err(format!("thread {} overflows its stack", self.first + lane));
        }
        self.stacks[lane].resize(depth as usize, 0xcd);
        Ok(start)
    }

    pub fn pop(&mut self, lane: usize, top: u64) {
        self.stacks[lane].truncate(top.wrapping_sub(STACK_START) as usize);
    }

    pub fn local(&mut self, lane: usize, address: u64, length: usize) -> Result<&mut [u8]> {
        let offset = address.wrapping_sub(STACK_START) as usize;
        let bytes = self.stacks[lane].get_mut(offset..offset.saturating_add(length));
        bytes.ok_or_else(|| "out of bounds: that is outside the thread's stack".into())
    }
}

/// Some lanes of a warp at one instruction.
pub struct Step<'s, 'm> {
    pub context: &'s mut Context<'m>,
    pub threads: &'s mut Threads,
    pub registers: &'s mut [Lanes],
    pub active: u32,
    pub line: u32,
}

#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

impl Step<'_, '_> {
    #[inline]
    pub fn locate(&self, address: &Address, lane: usize) -> (Space, u64) {
        (
            address.space,
            self.registers[address.base][lane].wrapping_add(address.offset) & address.mask,
        )
    }

    /// The length is a power of two, and the alignment.
    #[inline]
    pub fn bytes(
        &mut self,
        lane: usize,
        at: (Space, u64),
        length: usize,
        kind: Use,
    ) -> Result<&mut [u8]> {
        self.part(lane, at, length, length, kind)
    }

    #[inline]
    fn part(
        &mut self,
        lane: usize,
        (space, address): (Space, u64),
        align: usize,
        length: usize,
        kind: Use,
    ) -> Result<&mut [u8]> {
        let (space, address) = resolve(space, address);
        let (context, thread) = (&mut *self.context, self.threads.first + lane);
        if kind.writes() && space != Space::Local {
            self.threads.stored |= 1 << lane;
        }
        let bytes = match space {
            _ if address & (align as u64 - 1) != 0 => {
                Err(format!("misaligned: that is no multiple of {align}"))
            }
            _ if length == 0 => Ok(&mut [][..]),
            Space::Shared => context.shared.access(address, length, kind, thread as u16, self.line),
            Space::Local if kind == Use::Atomic => Err("there are no atomics on it".into()),
            Space::Local => self.threads.local(lane, address, length),
            Space::Parameter | Space::Constant if kind.writes() => Err("it is read-only".into()),
            Space::Parameter => {
                let range = address as usize..(address as usize).saturating_add(length);
                context.parameters.get_mut(range).ok_or_else(|| "out of bounds".into())
            }
            _ if Space::containing(address) != space => {
                Err("that is an address of another space".into())
            }
            _ => context.global.bytes(address, length),
        };
        bytes.map_err(|why| fault(thread, kind, length.max(align), space, address, &why))
    }

    pub fn memory(&mut self, op: &Memory) -> Result<()> {
        let active = lanes(self.active);
        match op {
            Memory::Load { address, element, to, strong } => {
                let (size, kind) =
                    (element.bytes(), if *strong { Use::StrongRead } else { Use::Read });
                for lane in active {
                    let bytes =
                        self.bytes(lane, self.locate(address, lane), size * to.len(), kind)?;
                    let mut values = [0; 4];
                    for (index, value) in values[..to.len()].iter_mut().enumerate() {
                        *value = little_endian(&bytes[index * size..][..size]);
                    }
                    for (&slot, value) in to.iter().zip(values) {
                        self.registers[slot][lane] =
                            if element.pair { value } else { element.extend(value) };
                    }
                }
            }
            Memory::Store { address, element, from, strong } => {
                let (size, kind) =
                    (element.bytes(), if *strong { Use::StrongWrite } else { Use::Write });
                for lane in active {
                    // Each element overwrites the junk above the one before.
                    let mut data = [0; 24];
                    for (index, &slot) in from.iter().enumerate() {
                        data[index * size..][..8]
                            .copy_from_slice(&self.registers[slot][lane].to_le_bytes());
                    }
                    let data = &data[..size * from.len()];
                    self.bytes(lane, self.locate(address, lane), data.len(), kind)?
                        .copy_from_slice(data);
                }
            }
            Memory::Atomic { address, bytes, to, from, update } => {
                for lane in active {
                    let [a, b] = from.map(|slot| self.registers[slot][lane]);
                    let memory =
                        self.bytes(lane, self.locate(address, lane), *bytes, Use::Atomic)?;
                    let old = little_endian(memory);
                    memory.copy_from_slice(&update(old, a, b).to_le_bytes()[..*bytes]);
                    self.registers[*to][lane] = old;
                }
            }
            Memory::Copy { to, from, bytes, present } => {
                for lane in active {
                    self.start_copy(
                        lane,
                        to,
                        from,
                        *bytes,
                        self.registers[*present][lane] as u32 as usize,
                    )?;
                }
            }
            Memory::CommitCopies => active.for_each(|lane| self.threads.committed[lane] += 1),
            Memory::WaitForCopies { pending } => {
                let Threads { copies, committed, .. } = self.threads;
                let is_due = |copy: &mut Copy| {
                    self.active >> copy.lane & 1 == 1
                        && committed[copy.lane] - copy.group > *pending
                };
                for copy in copies.extract_if(.., is_due) {
                    self.context.shared.land(copy.to, &copy.data[..copy.bytes]);
                }
            }
            Memory::Allocate { to, bytes, align } => {
                for lane in active {
                    self.registers[*to][lane] =
                        self.threads.push(lane, self.registers[*bytes][lane], *align)?;
                }
            }
            Memory::SaveStack(to) => {
                active.for_each(|lane| self.registers[*to][lane] = self.threads.stack_top(lane));
            }
            Memory::RestoreStack(top) => {
                active.for_each(|lane| self.threads.pop(lane, self.registers[*top][lane]));
            }
        }
        Ok(())
    }

    fn start_copy(
        &mut self,
        lane: usize,
        to: &Address,
        from: &Address,
        bytes: usize,
        present: usize,
    ) -> Result<()> {
        if present > bytes {
            let thread = self.threads.first + lane;
            return Err(format!(
                "thread {thread} has a source of {present} bytes for a copy of {bytes}"
            ));
        }
        let (to, from, mut data) = (self.locate(to, lane), self.locate(from, lane), [0; 16]);
        data[..present].copy_from_slice(self.part(lane, from, bytes, present, Use::Read)?);
        self.bytes(lane, to, bytes, Use::Copy)?;
        let group = self.threads.committed[lane];
        self.threads.copies.push(Copy { lane, group, to: to.1, bytes, data });
        Ok(())
    }
}

/// The space that is really meant, and the address in it.
#[inline]
pub fn resolve(space: Space, address: u64) -> (Space, u64) {
    match space {
        Space::Generic => {
            let space = Space::containing(address);
            (space, address - space.window())
        }
        _ => (space, address),
    }
}

#[cold]
fn fault(thread: usize, kind: Use, length: usize, space: Space, address: u64, why: &str) -> String {
    let verb = if kind.writes() { "writes" } else { "reads" };
    let space = format!("{space:?}").to_lowercase();
    format!("thread {thread} {verb} {length} bytes of {space} memory at {address:#x}: {why}")
}
