//! Mesa's lavapipe cuts long loops short without a word. A kernel that is given the address of this word
//! clears it if that has happened, which turns a wrong result into an error.

use std::rc::Rc;

use ash::vk;

use super::failure;
use super::memory::Buffer;
use super::session::Session;
use crate::Result;

/// The turns that a kernel tries at its end. They are more than a driver peels off.
const HEALTHY: u32 = 8;

pub struct Watch {
    pub address: u64,
    word: *mut u32,
    _buffer: Buffer,
}

impl Watch {
    /// `None` for any other driver.
    pub fn if_needed(session: &Rc<Session>) -> Result<Option<Watch>> {
        if session.adapter.driver != vk::DriverId::MESA_LLVMPIPE {
            return Ok(None);
        }
        let (buffer, bytes) =
            Buffer::on_host(session, 4, vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS)
                .map_err(failure("allocate a word"))?;
        let watch = Watch { address: buffer.address(), word: bytes.cast(), _buffer: buffer };
        // SAFETY: a mapping is aligned, and no kernel knows of this one yet.
        unsafe { watch.word.write(HEALTHY) };
        Ok(Some(watch))
    }

    /// The device must be idle.
    pub fn check(&self) -> Result<()> {
        // SAFETY: the word is mapped as long as its buffer lives.
        match unsafe { self.word.read() } {
            HEALTHY => Ok(()),
            _ => Err("a kernel's loops take more than the 65,535 turns after which Mesa's lavapipe ends them; run it on a GPU, or as CPU code".into()),
        }
    }
}
