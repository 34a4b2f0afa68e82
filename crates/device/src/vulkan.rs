//! A Vulkan 1.2 device. Kernels reach memory by its address, and get their arguments as push constants.
//!
//! Every `unsafe` block here is a call of the driver. Its handles come from the same device, and live until
//! their owner is dropped, which is after the queue has gone idle.

mod adapter;
mod memory;
mod pipelines;
mod queue;
mod session;
mod shader;
mod watch;

use std::rc::Rc;

use ash::vk;
use memory::Memory;
use pipelines::Pipelines;
use queue::Queue;
use session::Session;
use watch::Watch;

use crate::{Device, Entry, Kernel, Properties, Result};

/// Opens the best device that has all that kernels need; a real GPU, if there is one.
pub fn open_vulkan() -> Result<Box<dyn Device>> {
    let session = Rc::new(Session::open()?);
    let (name, has_f64) = (session.adapter.name.clone(), session.adapter.has_f64);
    let watch = Watch::if_needed(&session)?;
    let watch_address = watch.as_ref().map_or(0, |it| it.address);
    Ok(Box::new(Vulkan {
        queue: Queue::new(&session, watch)?,
        memory: Memory::new(&session),
        pipelines: Pipelines::new(&session, watch_address)?,
        properties: Properties { name, has_f64, ..Properties::default() },
    }))
}

struct Vulkan {
    /// It is dropped first, and waits for the work that uses the others.
    queue: Queue,
    memory: Memory,
    pipelines: Pipelines,
    properties: Properties,
}

/// Makes the error for a call that was to do this.
fn failure(purpose: &str) -> impl Fn(vk::Result) -> String {
    move |code| format!("Vulkan could not {purpose}: {code} (VK_{code:?})")
}

impl Device for Vulkan {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn allocate(&mut self, bytes: u64) -> Result<u64> {
        self.memory.allocate(bytes)
    }

    fn upload(&mut self, to: u64, bytes: &[u8]) -> Result<()> {
        self.queue.upload(self.memory.find(to, bytes.len())?, bytes)
    }

    fn download(&mut self, from: u64, bytes: &mut [u8]) -> Result<()> {
        self.queue.download(self.memory.find(from, bytes.len())?, bytes)
    }

    fn load(&mut self, code: &[u8], entries: &[Entry]) -> Result<Vec<Kernel>> {
        self.pipelines.load(code, entries)
    }

    fn launch(&mut self, kernel: Kernel, grid: [u32; 2], arguments: &[u64]) -> Result<()> {
        let launch = self.pipelines.prepare(kernel, grid, arguments)?;
        self.queue.launch(&launch)
    }

    fn synchronize(&mut self) -> Result<()> {
        self.queue.finish()
    }
}
