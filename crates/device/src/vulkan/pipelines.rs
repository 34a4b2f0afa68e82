//! A pipeline for each kernel. All have one layout: no descriptors, and the arguments as push constants.

use std::ffi::CString;
use std::rc::Rc;

use ash::vk;

use super::failure;
use super::session::Session;
use super::shader::Shader;
use crate::{Entry, Kernel, Result};

/// They fill the 128 bytes that every device has.
const MAX_ARGUMENTS: usize = 16;

/// One that is within the device's limits.
pub struct Launch {
    pub pipeline: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub grid: [u32; 2],
    pub arguments: [[u8; 8]; MAX_ARGUMENTS],
}

pub struct Pipelines {
    session: Rc<Session>,
    layout: vk::PipelineLayout,
    /// Specialization constant 0; see `watch`.
    watch_address: u64,
    /// By kernel.
    all: Vec<vk::Pipeline>,
}

impl Pipelines {
    pub fn new(session: &Rc<Session>, watch_address: u64) -> Result<Pipelines> {
        let size = 8 * MAX_ARGUMENTS as u32;
        let ranges =
            [vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::COMPUTE, offset: 0, size }];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&ranges);
        // SAFETY: every device has that many bytes.
        let layout = unsafe { session.device.create_pipeline_layout(&info, None) }
            .map_err(failure("lay out arguments"))?;
        Ok(Pipelines { session: session.clone(), layout, watch_address, all: Vec::new() })
    }

    pub fn load(&mut self, code: &[u8], entries: &[Entry]) -> Result<Vec<Kernel>> {
        let (session, shader) = (self.session.clone(), Shader::read(code)?);
        if shader.needs_f64() && !session.adapter.has_f64 {
            return Err(format!(
                "the kernels compute in f64, but {} lacks shaderFloat64",
                session.adapter.name
            ));
        }
        entries.iter().try_for_each(|entry| self.check(&shader, entry))?;
        let words = shader.with_float_controls(&session.adapter.float_controls);
        let info = vk::ShaderModuleCreateInfo::default().code(&words);
        // SAFETY: the compiler writes valid modules, and the device has the capabilities that it uses.
        let module = unsafe { session.device.create_shader_module(&info, None) }
            .map_err(failure("load the kernels"))?;
        let kernels = entries.iter().map(|entry| self.add(module, entry)).collect();
        // SAFETY: pipelines do not need their module.
        unsafe { session.device.destroy_shader_module(module, None) };
        kernels
    }

    /// A driver need not notice any of this, and may crash instead.
    fn check(&self, shader: &Shader, &Entry { name, threads, shared }: &Entry) -> Result<()> {
        let (device, limits) = (&self.session.adapter.name, &self.session.adapter.limits);
        let max_threads =
            limits.max_compute_work_group_invocations.min(limits.max_compute_work_group_size[0]);
        let max_shared = limits.max_compute_shared_memory_size;
        Err(match shader.threads_of(name) {
            None => format!("the SPIR-V module has no kernel `{name}`"),
            Some(own) if own != threads => {
                format!("the kernel `{name}` is for blocks of {own} threads, not {threads}")
            }
            _ if threads > max_threads => format!(
                "the kernel `{name}` needs {threads} threads in a block, but {device} has {max_threads}"
            ),
            _ if shared > max_shared => format!(
                "the kernel `{name}` needs {shared} bytes of shared memory, but {device} has {max_shared}"
            ),
            _ => return Ok(()),
        })
    }

    fn add(&mut self, module: vk::ShaderModule, entry: &Entry) -> Result<Kernel> {
        let name = CString::new(entry.name).expect("it is one of the module's names");
        let (address, place) =
            (self.watch_address.to_ne_bytes(), [vk::SpecializationMapEntry::default().size(8)]);
        let constants = vk::SpecializationInfo::default().map_entries(&place).data(&address);
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(&name)
            .specialization_info(&constants);
        // Otherwise a driver may run fewer lanes than the size that it tells the kernel.
        if self
            .session
            .adapter
            .full_subgroup
            .is_some_and(|size| entry.threads.checked_rem(size) == Some(0))
        {
            stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
        }
        let info = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout)];
        // SAFETY: the entry point exists, and is within the device's limits.
        let made = unsafe {
            self.session.device.create_compute_pipelines(vk::PipelineCache::null(), &info, None)
        };
        self.all.extend(
            made.map_err(|(_, code)| {
                failure(&format!("compile the kernel `{}`", entry.name))(code)
            })?,
        );
        Ok(Kernel(self.all.len() - 1))
    }

    pub fn prepare(&self, kernel: Kernel, grid: [u32; 2], arguments: &[u64]) -> Result<Launch> {
        let pipeline = *self.all.get(kernel.0).ok_or("the device has not loaded this kernel")?;
        let ([x, y], [max_x, max_y, _]) =
            (grid, self.session.adapter.limits.max_compute_work_group_count);
        if x > max_x || y > max_y {
            return Err(format!(
                "a grid of {x} by {y} blocks is beyond the device's {max_x} by {max_y}"
            ));
        } else if arguments.len() > MAX_ARGUMENTS {
            return Err(format!(
                "a kernel takes at most {MAX_ARGUMENTS} arguments, not {}",
                arguments.len()
            ));
        }
        let arguments =
            std::array::from_fn(|index| arguments.get(index).unwrap_or(&0).to_ne_bytes());
        Ok(Launch { pipeline, layout: self.layout, grid, arguments })
    }
}

impl Drop for Pipelines {
    fn drop(&mut self) {
        // SAFETY: no work uses them any more.
        unsafe {
            self.all.iter().for_each(|&it| self.session.device.destroy_pipeline(it, None));
            self.session.device.destroy_pipeline_layout(self.layout, None);
        }
    }
}
