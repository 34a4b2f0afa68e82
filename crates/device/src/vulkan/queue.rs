//! Records copies and launches, and runs them when the host needs a result or the staging buffer is full.
//!
//! A barrier follows each command, so each sees all that came before. Copies always go through the staging
//! buffer, so every device takes the same path. Between calls, nothing is running.

use std::rc::Rc;

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};

use super::failure;
use super::memory::{Buffer, Place};
use super::pipelines::Launch;
use super::session::Session;
use super::watch::Watch;
use crate::Result;

const STAGING_BYTES: usize = 8 << 20;
/// Systems reset a GPU that spends some seconds on one submission.
const MAX_COMMANDS: u32 = 64;

pub struct Queue {
    session: Rc<Session>,
    queue: vk::Queue,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    /// How many commands wait in it.
    recorded: u32,
    staging: Buffer,
    mapped: *mut u8,
    /// How many bytes of that the waiting commands use.
    staged: usize,
    watch: Option<Watch>,
    /// Once work has been lost, nothing that follows could be trusted.
    fault: Option<String>,
}

impl Queue {
    pub fn new(session: &Rc<Session>, watch: Option<Watch>) -> Result<Queue> {
        let (device, family, failed) =
            (&session.device, session.adapter.queue_family, failure("set up its queue"));
        let (staging, mapped) =
            Buffer::on_host(session, STAGING_BYTES as u64, Default::default()).map_err(&failed)?;
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(family);
        // SAFETY: the device was opened with a queue of this family.
        let (queue, pool) = unsafe {
            (device.get_device_queue(family, 0), device.create_command_pool(&info, None))
        };
        let (session, pool, (commands, recorded, staged, fault)) =
            (session.clone(), pool.map_err(&failed)?, Default::default());
        let mut this = Queue {
            session,
            queue,
            pool,
            commands,
            recorded,
            staging,
            mapped,
            staged,
            watch,
            fault,
        };
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        // SAFETY: the pool is this device's.
        this.commands = unsafe { device.allocate_command_buffers(&info) }.map_err(&failed)?[0];
        Ok(this)
    }

    pub fn upload(&mut self, mut to: Place, bytes: &[u8]) -> Result<()> {
        for chunk in bytes.chunks(STAGING_BYTES) {
            let from = self.stage(chunk.len())?;
            // SAFETY: these bytes of the mapping are reserved, and the device is idle.
            unsafe {
                self.mapped
                    .add(from.offset as usize)
                    .copy_from_nonoverlapping(chunk.as_ptr(), chunk.len())
            };
            self.copy(from, to, chunk.len())?;
            to.offset += chunk.len() as u64;
        }
        Ok(())
    }

    pub fn download(&mut self, mut from: Place, bytes: &mut [u8]) -> Result<()> {
        for chunk in bytes.chunks_mut(STAGING_BYTES) {
            let to = self.stage(chunk.len())?;
            self.copy(from, to, chunk.len())?;
            self.finish()?;
            // SAFETY: the device has written these bytes of the mapping, and is idle.
            unsafe {
                self.mapped
                    .add(to.offset as usize)
                    .copy_to_nonoverlapping(chunk.as_mut_ptr(), chunk.len())
            };
            from.offset += chunk.len() as u64;
        }
        Ok(())
    }

    pub fn launch(&mut self, launch: &Launch) -> Result<()> {
        // SAFETY: the buffer is recording, and the launch is within the device's limits.
        self.record(|device, commands| unsafe {
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, launch.pipeline);
            device.cmd_push_constants(
                commands,
                launch.layout,
                vk::ShaderStageFlags::COMPUTE,
                0,
                launch.arguments.as_flattened(),
            );
            device.cmd_dispatch(commands, launch.grid[0], launch.grid[1], 1);
        })
    }

    /// Runs what has been recorded, and waits for it.
    pub fn finish(&mut self) -> Result<()> {
        self.staged = 0;
        if std::mem::take(&mut self.recorded) > 0 {
            self.fault = self.submit().err();
        }
        self.fault.clone().map_or(Ok(()), Err)
    }

    fn submit(&self) -> Result<()> {
        let (device, buffers) = (&self.session.device, [self.commands]);
        let submission = [vk::SubmitInfo::default().command_buffers(&buffers)];
        // SAFETY: the buffer is recording, and no other thread has the queue.
        let outcome = unsafe {
            device
                .end_command_buffer(self.commands)
                .and_then(|()| device.queue_submit(self.queue, &submission, vk::Fence::null()))
                .and_then(|()| device.queue_wait_idle(self.queue))
        };
        outcome.map_err(failure("run its commands"))?;
        self.watch.as_ref().map_or(Ok(()), Watch::check)
    }

    /// Reserves room for the next command.
    fn stage(&mut self, bytes: usize) -> Result<Place> {
        if self.staged + bytes > STAGING_BYTES {
            self.finish()?;
        }
        let offset = self.staged as u64;
        // Aligned copies are faster.
        self.staged = (self.staged + bytes).next_multiple_of(256);
        Ok(Place { buffer: self.staging.handle, offset })
    }

    fn copy(&mut self, from: Place, to: Place, bytes: usize) -> Result<()> {
        let region =
            vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size: bytes as u64 };
        // SAFETY: the buffer is recording, and both places have that many bytes.
        self.record(|device, commands| unsafe {
            device.cmd_copy_buffer(commands, from.buffer, to.buffer, &[region])
        })
    }

    fn record(&mut self, command: impl FnOnce(&ash::Device, vk::CommandBuffer)) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)?;
        let device = &self.session.device;
        if self.recorded == 0 {
            let info = vk::CommandBufferBeginInfo::default()
                .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            // SAFETY: the buffer is not running, and its pool lets it start again.
            unsafe { device.begin_command_buffer(self.commands, &info) }
                .map_err(failure("record commands"))?;
        }
        command(device, self.commands);
        let (stages, writes) = (
            Stage::COMPUTE_SHADER | Stage::TRANSFER,
            Access::SHADER_WRITE | Access::TRANSFER_WRITE,
        );
        let reads = Access::SHADER_READ | Access::TRANSFER_READ | Access::HOST_READ;
        let barrier =
            vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(reads | writes);
        // SAFETY: the buffer is recording.
        unsafe {
            device.cmd_pipeline_barrier(
                self.commands,
                stages,
                stages | Stage::HOST,
                Default::default(),
                &[barrier],
                &[],
                &[],
            );
        }
        self.recorded += 1;
        if self.recorded == MAX_COMMANDS { self.finish() } else { Ok(()) }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: only a wait that failed can have left work running, and then the device is lost.
        unsafe {
            _ = self.session.device.device_wait_idle();
            self.session.device.destroy_command_pool(self.pool, None);
        }
    }
}
