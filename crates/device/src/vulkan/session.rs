//! The loader, an instance and a logical device. Whatever holds objects of the device keeps these alive.

use ash::vk;

use super::adapter::{self, ADVICE, Adapter};
use super::failure;
use crate::Result;

struct Instance {
    calls: ash::Instance,
    /// Dropping it unloads the library.
    _loader: ash::Entry,
}

pub struct Session {
    pub device: ash::Device,
    pub adapter: Adapter,
    _instance: Instance,
}

impl Instance {
    fn new() -> Result<Instance> {
        // SAFETY: this runs the initialisers of the system's loader, which is trusted like any library.
        let loader = unsafe { ash::Entry::load() }.map_err(|error| {
            format!("Vulkan's loader cannot be loaded ({error}); install it (Debian: libvulkan1), then {ADVICE}")
        })?;
        // SAFETY: it takes nothing.
        let version = unsafe { loader.try_enumerate_instance_version() };
        if version.map_err(failure("tell its version"))? < Some(vk::API_VERSION_1_2) {
            return Err("Vulkan's loader is older than 1.2; update it (Debian: libvulkan1)".into());
        }
        let application =
            vk::ApplicationInfo::default().engine_name(c"Bisel").api_version(vk::API_VERSION_1_2);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the instance is destroyed before the loader is dropped.
        match unsafe { loader.create_instance(&info, None) } {
            Ok(calls) => Ok(Instance { calls, _loader: loader }),
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => {
                Err(format!("Vulkan finds no driver; {ADVICE}"))
            }
            Err(code) => Err(failure("start")(code)),
        }
    }

    fn adapters(&self) -> Result<Vec<Adapter>> {
        // SAFETY: the instance is alive.
        match unsafe { self.calls.enumerate_physical_devices() } {
            Ok(all) => Ok(all.into_iter().map(|it| Adapter::inspect(&self.calls, it)).collect()),
            // So the loader says that no driver has found its hardware.
            Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Ok(Vec::new()),
            Err(code) => Err(failure("list its devices")(code)),
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: its device, if there was one, has been destroyed.
        unsafe { self.calls.destroy_instance(None) }
    }
}

impl Session {
    pub fn open() -> Result<Session> {
        let instance = Instance::new()?;
        let adapter = adapter::choose(&instance.adapters()?)?;
        let v10 = vk::PhysicalDeviceFeatures::default()
            .shader_int64(true)
            .shader_int16(true)
            .shader_float64(adapter.has_f64);
        let mut v11 =
            vk::PhysicalDeviceVulkan11Features::default().storage_buffer16_bit_access(true);
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default()
            .buffer_device_address(true)
            .shader_int8(true)
            .storage_buffer8_bit_access(true);
        let mut subgroups =
            vk::PhysicalDeviceSubgroupSizeControlFeatures::default().compute_full_subgroups(true);
        let extensions = [vk::EXT_SUBGROUP_SIZE_CONTROL_NAME.as_ptr()];
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(adapter.queue_family)
            .queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_features(&v10)
            .push_next(&mut v11)
            .push_next(&mut v12);
        if adapter.full_subgroup.is_some() {
            info = info.enabled_extension_names(&extensions).push_next(&mut subgroups);
        }
        // SAFETY: the adapter has all that is asked for, and the instance outlives the device.
        let device = unsafe { instance.calls.create_device(adapter.handle, &info, None) }
            .map_err(failure(&format!("open {}", adapter.name)))?;
        Ok(Session { device, adapter, _instance: instance })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the owners of its objects are gone, since each held the session.
        unsafe { self.device.destroy_device(None) }
    }
}
