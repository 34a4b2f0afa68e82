//! What a physical device has and lacks, and which of several to take.

use std::ffi::CStr;

use ash::vk;

use super::shader::FloatControls;
use crate::Result;

pub const ADVICE: &str = "install your GPU's Vulkan driver, or Mesa's (Debian: mesa-vulkan-drivers), which also runs on a CPU";

#[derive(Clone, Default)]
pub struct Adapter {
    pub handle: vk::PhysicalDevice,
    pub name: String,
    kind: vk::PhysicalDeviceType,
    /// What kernels need and it does not have. Unless this is empty, what follows may not be known.
    lacks: Vec<&'static str>,
    pub driver: vk::DriverId,
    pub queue_family: u32,
    pub has_f64: bool,
    /// The size of a subgroup, if a pipeline can demand that each be full.
    pub full_subgroup: Option<u32>,
    pub float_controls: FloatControls,
    pub limits: vk::PhysicalDeviceLimits,
    pub max_allocation: u64,
    pub memory: vk::PhysicalDeviceMemoryProperties,
}

impl Adapter {
    pub fn inspect(instance: &ash::Instance, handle: vk::PhysicalDevice) -> Adapter {
        // SAFETY: the handle is one of this instance's.
        let (basics, memory) = unsafe {
            (
                instance.get_physical_device_properties(handle),
                instance.get_physical_device_memory_properties(handle),
            )
        };
        let name = basics.device_name_as_c_str().unwrap_or(c"?").to_string_lossy().into_owned();
        let (kind, limits) = (basics.device_type, basics.limits);
        let mut adapter = Adapter { handle, name, kind, limits, memory, ..Adapter::default() };
        if basics.api_version < vk::API_VERSION_1_2 {
            adapter.lacks.push("Vulkan 1.2");
        } else {
            let has_full_subgroups = adapter.read_features(instance);
            adapter.read_properties(instance, has_full_subgroups);
            adapter.find_queue(instance);
        }
        adapter
    }

    fn require(&mut self, needs: impl IntoIterator<Item = (&'static str, bool)>) {
        self.lacks.extend(needs.into_iter().filter(|need| !need.1).map(|need| need.0));
    }

    fn has_extension(&self, instance: &ash::Instance, name: &CStr) -> bool {
        // SAFETY: the handle is one of this instance's.
        let all = unsafe { instance.enumerate_device_extension_properties(self.handle) };
        all.unwrap_or_default().iter().any(|it| it.extension_name_as_c_str() == Ok(name))
    }

    /// Gives whether a pipeline can demand full subgroups.
    fn read_features(&mut self, instance: &ash::Instance) -> bool {
        let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut subgroups = vk::PhysicalDeviceSubgroupSizeControlFeatures::default();
        let mut all =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut v11).push_next(&mut v12);
        if self.has_extension(instance, vk::EXT_SUBGROUP_SIZE_CONTROL_NAME) {
            all = all.push_next(&mut subgroups);
        }
        // SAFETY: the device knows each structure of the chain.
        unsafe { instance.get_physical_device_features2(self.handle, &mut all) };
        let v10 = all.features;
        let needs = [
            ("bufferDeviceAddress", v12.buffer_device_address),
            ("shaderInt64", v10.shader_int64),
            ("shaderInt16", v10.shader_int16),
            ("shaderInt8", v12.shader_int8),
            ("storageBuffer16BitAccess", v11.storage_buffer16_bit_access),
            ("storageBuffer8BitAccess", v12.storage_buffer8_bit_access),
        ];
        self.require(needs.map(|(name, has)| (name, has == vk::TRUE)));
        self.has_f64 = v10.shader_float64 == vk::TRUE;
        subgroups.compute_full_subgroups == vk::TRUE
    }

    fn read_properties(&mut self, instance: &ash::Instance, has_full_subgroups: bool) {
        let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut all =
            vk::PhysicalDeviceProperties2::default().push_next(&mut v11).push_next(&mut v12);
        // SAFETY: the device knows each structure of the chain.
        unsafe { instance.get_physical_device_properties2(self.handle, &mut all) };
        let computes = v11.subgroup_supported_stages.contains(vk::ShaderStageFlags::COMPUTE);
        let has = |operations| computes && v11.subgroup_supported_operations.contains(operations);
        self.require([
            ("subgroup arithmetic", has(vk::SubgroupFeatureFlags::ARITHMETIC)),
            ("subgroup shuffles", has(vk::SubgroupFeatureFlags::SHUFFLE)),
        ]);
        self.full_subgroup = has_full_subgroups.then_some(v11.subgroup_size);
        self.max_allocation = v11.max_memory_allocation_size;
        self.driver = v12.driver_id;
        self.float_controls = FloatControls::of(&v12);
    }

    fn find_queue(&mut self, instance: &ash::Instance) {
        // SAFETY: the handle is one of this instance's.
        let families = unsafe { instance.get_physical_device_queue_family_properties(self.handle) };
        let family =
            families.iter().position(|it| it.queue_flags.contains(vk::QueueFlags::COMPUTE));
        self.require([("a compute queue", family.is_some())]);
        self.queue_family = family.unwrap_or_default() as u32;
    }
}

/// The first of the fastest kind, among those that lack nothing.
pub fn choose(adapters: &[Adapter]) -> Result<Adapter> {
    use vk::PhysicalDeviceType as Kind;
    let kinds = [Kind::DISCRETE_GPU, Kind::INTEGRATED_GPU, Kind::VIRTUAL_GPU, Kind::CPU];
    let rank =
        |adapter: &&Adapter| kinds.iter().position(|&it| it == adapter.kind).unwrap_or(kinds.len());
    adapters.iter().filter(|it| it.lacks.is_empty()).min_by_key(rank).cloned().ok_or_else(|| {
        let faults = adapters.iter().map(|it| format!("{} lacks {}", it.name, it.lacks.join(", ")));
        match adapters {
            [] => format!("Vulkan finds no device; {ADVICE}"),
            _ => format!(
                "no Vulkan device has all that Bisel needs: {}; update the driver, or install Mesa's (Debian: mesa-vulkan-drivers), which also runs on a CPU",
                Vec::from_iter(faults).join("; ")
            ),
        }
    })
}

#[cfg(test)]
mod tests {
    use vk::PhysicalDeviceType as Kind;

    use super::*;

    fn adapter(name: &str, kind: Kind, lacks: &[&'static str]) -> Adapter {
        Adapter { name: name.into(), kind, lacks: lacks.into(), ..Adapter::default() }
    }

    #[test]
    fn a_capable_gpu_comes_before_the_cpu() {
        let all = [
            adapter("cpu", Kind::CPU, &[]),
            adapter("old", Kind::DISCRETE_GPU, &["shaderInt8"]),
            adapter("built in", Kind::INTEGRATED_GPU, &[]),
            adapter("card", Kind::DISCRETE_GPU, &[]),
        ];
        let chosen = [2, 3, 4].map(|count| choose(&all[..count]).unwrap().name);
        assert_eq!(chosen, ["cpu", "built in", "card"]);
    }

    #[test]
    fn the_error_says_what_each_lacks() {
        let all = [
            adapter("old", Kind::DISCRETE_GPU, &["Vulkan 1.2"]),
            adapter("small", Kind::INTEGRATED_GPU, &["shaderInt64", "subgroup shuffles"]),
        ];
        let error = choose(&all).err().unwrap();
        assert!(
            error.contains(
                "old lacks Vulkan 1.2; small lacks shaderInt64, subgroup shuffles; update"
            ),
            "{error}"
        );
    }
}
