//! Buffers, and the allocations within them. Small allocations share a buffer, since a driver may give out
//! only 4,096 pieces of memory. Nothing is freed before the device is.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use ash::prelude::VkResult;
use ash::vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Property};

use super::failure;
use super::session::Session;
use crate::Result;

const ALIGNMENT: u64 = 256;
const SHARED_BUFFER_BYTES: u64 = 8 << 20;

/// With memory of its own.
pub struct Buffer {
    session: Rc<Session>,
    pub handle: vk::Buffer,
    memory: vk::DeviceMemory,
}

impl Buffer {
    /// For kernels. It is in the device's own memory, if that has room.
    fn on_device(session: &Rc<Session>, bytes: u64) -> VkResult<Buffer> {
        let usage = Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS;
        Buffer::new(session, bytes, usage, [Property::DEVICE_LOCAL, Property::empty()])
    }

    /// Also gives where the host sees it. What either side writes needs no flushing.
    pub fn on_host(session: &Rc<Session>, bytes: u64, usage: Usage) -> VkResult<(Buffer, *mut u8)> {
        let coherent = Property::HOST_VISIBLE | Property::HOST_COHERENT;
        let buffer =
            Buffer::new(session, bytes, usage, [coherent | Property::HOST_CACHED, coherent])?;
        // SAFETY: the host can see the memory, and freeing it ends the mapping.
        let mapped = unsafe {
            session.device.map_memory(buffer.memory, 0, vk::WHOLE_SIZE, Default::default())
        }?;
        Ok((buffer, mapped.cast()))
    }

    /// Of one whose usage allows that.
    pub fn address(&self) -> u64 {
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.handle);
        // SAFETY: the buffer is bound.
        unsafe { self.session.device.get_buffer_device_address(&info) }
    }

    /// The memory has the first of the `choices` that can be had.
    fn new(
        session: &Rc<Session>,
        bytes: u64,
        usage: Usage,
        choices: [Property; 2],
    ) -> VkResult<Buffer> {
        let device = &session.device;
        let info = vk::BufferCreateInfo::default()
            .size(bytes)
            .usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        // SAFETY: the size is not zero.
        let handle = unsafe { device.create_buffer(&info, None) }?;
        let mut buffer =
            Buffer { session: session.clone(), handle, memory: vk::DeviceMemory::null() };
        // SAFETY: the buffer is this device's.
        let needs = unsafe { device.get_buffer_memory_requirements(handle) };
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        if usage.contains(Usage::SHADER_DEVICE_ADDRESS) {
            info = info.push_next(&mut flags);
        }
        let mut outcome = Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        for index in
            choices.into_iter().filter_map(|it| memory_type(&session.adapter.memory, needs, it))
        {
            // SAFETY: the type suits the buffer, and its heap is large enough.
            outcome = outcome.or_else(|_| unsafe {
                device.allocate_memory(&info.memory_type_index(index), None)
            });
        }
        buffer.memory = outcome?;
        // SAFETY: the memory is as the buffer needs it, and nothing else is in it.
        unsafe { device.bind_buffer_memory(handle, buffer.memory, 0) }?;
        Ok(buffer)
    }
}

/// Drivers list a type before those with further properties, so the first is the plainest.
fn memory_type(
    memory: &vk::PhysicalDeviceMemoryProperties,
    needs: vk::MemoryRequirements,
    wanted: Property,
) -> Option<u32> {
    let ordinary = Property::DEVICE_LOCAL
        | Property::HOST_VISIBLE
        | Property::HOST_COHERENT
        | Property::HOST_CACHED;
    (0..memory.memory_type_count).find(|&index| {
        let vk::MemoryType { property_flags: has, heap_index } =
            memory.memory_types[index as usize];
        needs.memory_type_bits >> index & 1 == 1
            && has.contains(wanted)
            && ordinary.contains(has)
            && needs.size <= memory.memory_heaps[heap_index as usize].size
    })
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: no work uses them any more. The memory may be null.
        unsafe {
            self.session.device.destroy_buffer(self.handle, None);
            self.session.device.free_memory(self.memory, None);
        }
    }
}

#[derive(Clone, Copy)]
pub struct Place {
    pub buffer: vk::Buffer,
    pub offset: u64,
}

pub struct Memory {
    session: Rc<Session>,
    /// By their addresses.
    buffers: BTreeMap<u64, Buffer>,
    /// By their addresses: their sizes.
    allocations: BTreeMap<u64, u64>,
    /// The addresses that are left in the buffer that small allocations share.
    free: Range<u64>,
}

impl Memory {
    pub fn new(session: &Rc<Session>) -> Memory {
        let (buffers, allocations, free) = Default::default();
        Memory { session: session.clone(), buffers, allocations, free }
    }

    pub fn allocate(&mut self, bytes: u64) -> Result<u64> {
        let (adapter, limit) = (&self.session.adapter, self.session.adapter.max_allocation);
        if bytes > (limit.min(1 << 62) - ALIGNMENT) / ALIGNMENT * ALIGNMENT {
            return Err(format!(
                "{bytes} bytes are too many for {}, which allocates less than {limit} at once",
                adapter.name
            ));
        }
        // Even an empty allocation has an address of its own.
        let size = bytes.max(1).next_multiple_of(ALIGNMENT);
        let address = if size > SHARED_BUFFER_BYTES / 4 {
            self.add_buffer(size)?.start
        } else {
            if self.free.end - self.free.start < size {
                self.free = self.add_buffer(SHARED_BUFFER_BYTES)?;
            }
            self.free.start += size;
            self.free.start - size
        };
        self.allocations.insert(address, bytes);
        Ok(address)
    }

    /// Gives that many addresses, from an aligned one on.
    fn add_buffer(&mut self, bytes: u64) -> Result<Range<u64>> {
        let buffer = Buffer::on_device(&self.session, bytes + ALIGNMENT)
            .map_err(failure(&format!("allocate {bytes} bytes")))?;
        let address = buffer.address();
        self.buffers.insert(address, buffer);
        let start = address.next_multiple_of(ALIGNMENT);
        Ok(start..start + bytes)
    }

    /// The bytes must lie within one allocation.
    pub fn find(&self, address: u64, bytes: usize) -> Result<Place> {
        let holds =
            |(start, size): (&u64, &u64)| (address - start).saturating_add(bytes as u64) <= *size;
        let is_allocated = self.allocations.range(..=address).next_back().is_some_and(holds);
        match self.buffers.range(..=address).next_back() {
            Some((start, buffer)) if is_allocated => {
                Ok(Place { buffer: buffer.handle, offset: address - start })
            }
            _ => Err(format!(
                "the {bytes} bytes at {address:#x} are not within one allocation of the device"
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_types_of_a_discrete_card() {
        let mut memory = vk::PhysicalDeviceMemoryProperties::default();
        let coherent = Property::HOST_VISIBLE | Property::HOST_COHERENT;
        let types = [
            (Property::DEVICE_LOCAL | Property::PROTECTED, 0),
            (Property::DEVICE_LOCAL, 0),
            (coherent, 1),
            (coherent | Property::HOST_CACHED, 1),
        ];
        for (slot, (property_flags, heap_index)) in memory.memory_types.iter_mut().zip(types) {
            *slot = vk::MemoryType { property_flags, heap_index };
        }
        memory.memory_type_count = types.len() as u32;
        (memory.memory_heaps[0].size, memory.memory_heaps[1].size) = (100, 1000);
        let find = |size, memory_type_bits, wanted| {
            memory_type(
                &memory,
                vk::MemoryRequirements { size, alignment: 1, memory_type_bits },
                wanted,
            )
        };
        assert_eq!(find(100, 0b1111, Property::DEVICE_LOCAL), Some(1));
        assert_eq!(find(101, 0b1111, Property::DEVICE_LOCAL), None);
        assert_eq!(find(101, 0b1111, Property::empty()), Some(2));
        assert_eq!(find(1, 0b1111, coherent | Property::HOST_CACHED), Some(3));
        assert_eq!(find(1, 0b0111, coherent | Property::HOST_CACHED), None);
    }
}
