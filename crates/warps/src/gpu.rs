//! The simulated device: its memory, its modules, and the limits on a launch.

use crate::Result;
use crate::program::{Function, Module, Place, Space};
use crate::run::{Context, Global, Layout, Shared, address_of};

/// What a block may have without asking for more, and the most that it may declare.
pub(crate) const PLAIN_SHARED_BYTES: u64 = 48 << 10;

/// The most that a block can have at a compute capability.
pub(crate) fn max_shared_bytes(capability: u32) -> u64 {
    match capability {
        80 | 87 => 163 << 10,
        90.. => 227 << 10,
        _ => 99 << 10,
    }
}

/// A module in a [`Gpu`].
#[derive(Clone, Copy, Debug)]
pub struct Loaded(usize);

#[derive(Default)]
pub struct Gpu {
    pub(crate) global: Global,
    /// Each with the addresses of its global and constant variables.
    modules: Vec<(Module, Vec<u64>)>,
    printed: String,
}

impl Module {
    pub(crate) fn entry(&self, name: &str) -> Result<usize> {
        let found =
            self.functions.iter().position(|function| function.is_entry && function.name == name);
        found.ok_or_else(|| format!("the module has no kernel `{name}`"))
    }
}

impl Gpu {
    /// The memory is zero, and aligned to 256.
    pub fn allocate(&mut self, bytes: u64) -> u64 {
        self.global.allocate(bytes, 256, None, false)
    }

    pub fn memory(&mut self, address: u64, bytes: usize) -> Result<&mut [u8]> {
        self.global
            .bytes(address, bytes)
            .map_err(|why| format!("{bytes} bytes at {address:#x}: {why}"))
    }

    /// Places the module's variables, and gives them their initial values.
    pub fn load(&mut self, module: Module) -> Loaded {
        let addresses: Vec<_> = (module.variables.iter())
            .map(|variable| match variable.space {
                Space::Shared => 0,
                space => {
                    let name = Some(&*variable.name);
                    self.global.allocate(
                        variable.bytes,
                        variable.align,
                        name,
                        space == Space::Constant,
                    )
                }
            })
            .collect();
        for (variable, &address) in module.variables.iter().zip(&addresses) {
            // Shared variables have neither an address yet nor a value.
            let Ok(memory) = self.global.bytes(address, variable.initial.len()) else { continue };
            memory.copy_from_slice(&variable.initial);
            for pointer in &variable.pointers {
                let value = address_of(pointer.symbol, &addresses).wrapping_add(pointer.addend);
                let bytes = &value.to_le_bytes()[pointer.bytes.clone()];
                memory[pointer.at..][..bytes.len()].copy_from_slice(bytes);
            }
        }
        self.modules.push((module, addresses));
        Loaded(self.modules.len() - 1)
    }

    pub(crate) fn module(&self, module: Loaded) -> &Module {
        &self.modules[module.0].0
    }

    /// The address of a global or constant variable.
    pub fn variable(&self, module: Loaded, name: &str) -> Option<u64> {
        let (module, addresses) = self.modules.get(module.0)?;
        let mut variables = module.variables.iter();
        let index =
            variables.position(|found| found.name == name && found.space != Space::Shared)?;
        Some(addresses[index])
    }

    /// What kernels have printed since the last call.
    pub fn take_printed(&mut self) -> String {
        std::mem::take(&mut self.printed)
    }

    /// Runs a kernel to its end, with `shared` bytes of dynamic shared memory for each block.
    pub fn launch(
        &mut self,
        module: Loaded,
        entry: &str,
        grid: [u32; 3],
        block: [u32; 3],
        shared: u32,
        params: &[&[u8]],
    ) -> Result<()> {
        let (module, addresses) = self.modules.get(module.0).ok_or("that module is not loaded")?;
        let index = module.entry(entry)?;
        let (kernel, layout) = (&module.functions[index], Layout::new(module, index, shared));
        let parameters = check_shape(kernel, grid, block)
            .and_then(|()| check_shared(layout.static_bytes, shared, module.capability))
            .and_then(|()| pack(kernel, params))
            .map_err(|why| format!("kernel `{entry}` cannot be launched: {why}"))?;
        let mut addresses = addresses.clone();
        for (variable, address) in layout.addresses {
            addresses[variable] = address;
        }
        let warps = block.iter().product::<u32>().div_ceil(32) as usize;
        let mut context = Context {
            module,
            addresses,
            global: &mut self.global,
            shared: Shared::new(layout.regions, warps, layout.by_words),
            parameters,
            printed: &mut self.printed,
            grid,
            extents: block,
            static_bytes: layout.static_bytes,
            dynamic_bytes: shared,
            clock: 0,
            block: [0; 3],
        };
        context.run_grid(index)
    }
}

fn check_shape(kernel: &Function, grid: [u32; 3], block: [u32; 3]) -> Result<()> {
    for (what, extents, limits) in
        [("grid", grid, [i32::MAX as u32, 65535, 65535]), ("block", block, [1024, 1024, 64])]
    {
        if extents.iter().zip(limits).any(|(&extent, limit)| extent == 0 || extent > limit) {
            return Err(format!("a {what} of {extents:?} is empty or beyond {limits:?}"));
        }
    }
    let threads = u64::from(block.iter().product::<u32>());
    match (kernel.max_threads, kernel.required_threads) {
        _ if threads > 1024 => Err(format!("a block of {threads} threads has more than 1024")),
        (Some(most), _) if threads > most => {
            Err(format!("a block of {threads} threads has more than its .maxntid of {most}"))
        }
        (_, Some(required)) if block != required => {
            Err(format!("a block of {block:?} is not its .reqntid of {required:?}"))
        }
        _ => Ok(()),
    }
}

fn check_shared(declared: u64, dynamic: u32, capability: u32) -> Result<()> {
    let (total, most) = (declared + u64::from(dynamic), max_shared_bytes(capability));
    if declared > PLAIN_SHARED_BYTES {
        Err(format!(
            "it declares {declared} bytes of shared memory, more than {PLAIN_SHARED_BYTES}"
        ))
    } else if total > most {
        Err(format!("it needs {total} bytes of shared memory, and sm_{capability} has {most}"))
    } else {
        Ok(())
    }
}

fn pack(kernel: &Function, params: &[&[u8]]) -> Result<Vec<u8>> {
    let taken: Vec<_> = kernel.parameters.iter().map(|place| place.bytes()).collect();
    let given: Vec<_> = params.iter().map(|param| param.len()).collect();
    if given != taken {
        return Err(format!("its parameters have {taken:?} bytes, not {given:?}"));
    }
    let mut packed = Vec::new();
    for (place, param) in kernel.parameters.iter().zip(params) {
        if let Place::Memory { offset, .. } = *place {
            packed.resize(offset as usize, 0);
        }
        packed.extend_from_slice(param);
    }
    Ok(packed)
}
