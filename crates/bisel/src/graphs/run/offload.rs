//! Runs a launch plan on a device, one step for each call of a stub.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bisel_device::{Device, Entry, Kernel, Properties, Result};
use bisel_gpu::{Action, Api, Argument, Param, Plan};
use bisel_graph::{Constants, Origin};

pub struct Offload {
    device: Box<dyn Device>,
    plan: Plan,
    kernels: Vec<Kernel>,
    /// The address of the plan's allocation.
    memory: u64,
    /// By step: the arguments of its latest call.
    passed: Vec<Vec<u64>>,
}

/// What unwinds the graph's code, which must not go on with results that never came.
struct Failure(String);

thread_local! {
    static SERVING: RefCell<Option<Offload>> = const { RefCell::new(None) };
}

pub fn api_of(properties: &Properties) -> Api {
    match properties.capability {
        0 => Api::Vulkan { has_f64: properties.has_f64 },
        capability => Api::Cuda { capability },
    }
}

/// Lets the stubs that `call` reaches use the device.
pub fn serving(offload: &mut Option<Offload>, call: impl FnOnce()) -> Result<()> {
    SERVING.set(offload.take());
    let outcome = catch_unwind(AssertUnwindSafe(call));
    *offload = SERVING.take();
    outcome.map_err(|panic| {
        panic.downcast::<Failure>().map_or_else(|other| resume_unwind(other), |it| it.0)
    })
}

/// # Safety
///
/// Only a stub may call it: the addresses among its arguments are those of the plan's buffers.
pub unsafe extern "C-unwind" fn step(number: usize, arguments: *const u64, count: usize) {
    let outcome = SERVING.with_borrow_mut(|offload| {
        let offload = offload.as_mut().expect("a graph with stubs has a device");
        // SAFETY: left to the caller.
        unsafe {
            offload.passed[number] = std::slice::from_raw_parts(arguments, count).into();
            offload.plan.steps[number]
                .actions
                .clone()
                .into_iter()
                .try_for_each(|it| offload.act(it))
        }
    });
    outcome.unwrap_or_else(|cause| resume_unwind(Box::new(Failure(cause))));
}

impl Offload {
    pub fn new(
        mut device: Box<dyn Device>,
        plan: Plan,
        code: &[u8],
        constants: &Constants,
    ) -> Result<Offload> {
        let entries = Vec::from_iter(plan.launches.iter().map(|it| Entry {
            name: &it.name,
            threads: it.threads,
            shared: it.shared,
        }));
        let (kernels, memory) = if entries.is_empty() {
            (Vec::new(), 0)
        } else {
            (device.load(code, &entries)?, device.allocate(plan.bytes)?)
        };
        for buffer in &plan.buffers {
            if let (Origin::Constant(id), Some(offset)) = (buffer.origin, buffer.offset) {
                device.upload(memory + offset, constants.bytes(id))?;
            }
        }
        Ok(Offload { device, passed: vec![Vec::new(); plan.steps.len()], plan, kernels, memory })
    }

    fn address(&self, buffer: usize) -> u64 {
        self.memory
            + self.plan.buffers[buffer].offset.expect("what an action names is on the device")
    }

    fn launch(&mut self, index: usize) -> Result<()> {
        let argument = |argument: &Argument| match *argument {
            Argument::Buffer(buffer) => self.address(buffer),
            Argument::Scalar(Param { kernel, index }) => {
                self.passed[kernel].get(index).copied().unwrap_or(0)
            }
        };
        let launch = &self.plan.launches[index];
        self.device.launch(
            self.kernels[index],
            launch.grid,
            &Vec::from_iter(launch.arguments.iter().map(argument)),
        )
    }

    /// # Safety
    ///
    /// The host's side of a copy is still there.
    unsafe fn act(&mut self, action: Action) -> Result<()> {
        let (buffer, Param { kernel, index }) = match action {
            Action::Launch(index) => return self.launch(index),
            Action::Upload(buffer, param) | Action::Download(buffer, param) => (buffer, param),
        };
        let (start, length) =
            (self.plan.buffers[buffer].range.start, self.plan.buffers[buffer].bytes() as usize);
        let [theirs, ours] = [self.address(buffer), self.passed[kernel][index]]
            .map(|it| it.wrapping_add_signed(start));
        let ours = std::ptr::with_exposed_provenance_mut::<u8>(ours as usize);
        // SAFETY: left to the caller. Only what the kernel writes is downloaded.
        unsafe {
            match action {
                Action::Upload(..) => {
                    self.device.upload(theirs, std::slice::from_raw_parts(ours, length))
                }
                _ => self.device.download(theirs, std::slice::from_raw_parts_mut(ours, length)),
            }
        }
    }

    pub fn launch_again(&mut self, count: u32) -> Result<()> {
        (0..count)
            .try_for_each(|_| (0..self.kernels.len()).try_for_each(|index| self.launch(index)))?;
        self.device.synchronize()
    }
}
