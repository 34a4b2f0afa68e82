//! The launch plan: the device's kernels, its buffers, and what the host does at each kernel's call.
//!
//! All buffers lie in one allocation. Constants stay there; any other's place is reused after its last unit.

use std::ops::Range;

use bisel_graph::{Kernel, Origin, Place, Program};
use bisel_ir::Function;

use crate::buffers::{Buffer, Operands, Param, buffer_at};
use crate::mapping::{Mapping, Operand};
use crate::units::{self, Unit};
use crate::{Api, emit, placement};

const ALIGNMENT: u64 = 256;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub api: Api,
    /// Whether the device gets all that it can do, whatever that costs.
    pub offloads_all: bool,
    /// Overrules the cost model: the place in its order, modulo the number of candidates.
    pub candidate: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Buffer(usize),
    /// Its bits, zero-extended.
    Scalar(Param),
}

pub struct Launch {
    pub name: String,
    pub function: Function,
    pub grid: [u32; 2],
    pub threads: u32,
    pub shared: u32,
    pub arguments: Vec<Argument>,
}

/// A copy takes all of a buffer's range, at the address that the host has passed.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    Upload(usize, Param),
    Launch(usize),
    Download(usize, Param),
}

/// What becomes of one of the program's kernels.
#[derive(Default)]
pub struct Step {
    /// Why it stays on the CPU, if it does. It then has no actions.
    pub on_cpu: Option<String>,
    pub actions: Vec<Action>,
}

pub struct Plan {
    pub api: Api,
    pub launches: Vec<Launch>,
    pub buffers: Vec<Buffer>,
    /// The size of the allocation.
    pub bytes: u64,
    pub steps: Vec<Step>,
    pub(crate) units: Vec<Unit>,
    pub(crate) cpu_seconds: Vec<f64>,
}

impl Plan {
    /// `cpu_seconds` says how long a kernel would take there.
    pub fn new(
        program: &Program,
        settings: Settings,
        cpu_seconds: impl Fn(&Kernel) -> f64,
    ) -> Plan {
        let (operands, kernels, api) = (Operands::of(program), &program.kernels, settings.api);
        let (buffers, steps) =
            (operands.buffers.clone(), kernels.iter().map(|_| Step::default()).collect());
        let cpu_seconds = kernels.iter().map(cpu_seconds).collect();
        let mut plan = Plan {
            api,
            launches: Vec::new(),
            buffers,
            bytes: 0,
            steps,
            units: Vec::new(),
            cpu_seconds,
        };
        for run in kernels.chunk_by(|a, b| a.run == b.run).map(|it| it[0].run..it[0].run + it.len())
        {
            let units = units::of(kernels, run, &operands, api, settings.candidate);
            let on_device = match settings.offloads_all {
                true => units.iter().map(|it| it.obstacle.is_none()).collect(),
                false => placement::cheapest(&units, &plan.cpu_seconds, &operands),
            };
            let copies = placement::copies(&units, &on_device, &operands);
            for (unit, is_on_device) in units.into_iter().zip(on_device) {
                if is_on_device {
                    plan.add_unit(&unit, &copies, &operands);
                } else {
                    let reason = unit
                        .obstacle
                        .as_deref()
                        .unwrap_or("it is not worth its copies and its launch");
                    plan.steps[unit.kernels.clone()]
                        .iter_mut()
                        .for_each(|it| it.on_cpu = Some(reason.into()));
                }
                plan.units.push(unit);
            }
        }
        plan.allocate();
        plan
    }

    /// An upload cannot wait, since a later kernel's call may have the same memory for something else.
    fn add_unit(&mut self, unit: &Unit, copies: &[placement::Copy], operands: &Operands) {
        let (choice, last) = (unit.choice().expect("it has no obstacle"), unit.kernels.end - 1);
        let scratch = |&bytes: &u64| Buffer {
            origin: Origin::Temporary,
            range: 0..bytes as i64,
            outlives: false,
            offset: None,
        };
        let first_scratch = self.buffers.len();
        self.buffers.extend(choice.scratch.iter().map(scratch));
        let mut downloads = Vec::new();
        for copy in copies.iter().filter(|it| unit.kernels.contains(&it.kernel)) {
            let param =
                Param { kernel: copy.kernel, index: operands.params[&(copy.kernel, copy.buffer)] };
            match copy.is_upload {
                true => self.steps[copy.kernel]
                    .actions
                    .push(Action::Upload(copy.buffer as usize, param)),
                false => downloads.push(Action::Download(copy.buffer as usize, param)),
            }
        }
        for mapping in &choice.launches {
            let argument = |operand: Operand| match operand {
                Operand::Memory(Place::Scratch(index)) => {
                    Argument::Buffer(first_scratch + index as usize)
                }
                Operand::Memory(place) => Argument::Buffer(buffer_at(place) as usize),
                Operand::Scalar(index) => Argument::Scalar(operands.scalars[index as usize]),
            };
            let kind = match mapping {
                Mapping::Points(_) => "points",
                Mapping::Rows(_) => "rows",
                Mapping::Tiles(_) => "tiles",
                Mapping::TensorCores(_) => "mma",
            };
            let (name, arguments) = (
                format!("{kind}{}", self.launches.len()),
                mapping.operands().into_iter().map(argument).collect(),
            );
            self.steps[last].actions.push(Action::Launch(self.launches.len()));
            self.launches.push(Launch { name, arguments, ..emit::launch(mapping, self.api) });
        }
        self.steps[last].actions.extend(downloads);
    }

    /// Gives each buffer the first gap among those whose lives overlap its own.
    fn allocate(&mut self) {
        let mut lives: Vec<Option<Range<usize>>> = vec![None; self.buffers.len()];
        for (time, action) in self.steps.iter().flat_map(|it| &it.actions).enumerate() {
            let touched = match *action {
                Action::Upload(buffer, _) | Action::Download(buffer, _) => {
                    &[Argument::Buffer(buffer)][..]
                }
                Action::Launch(launch) => &self.launches[launch].arguments,
            };
            for argument in touched {
                if let &Argument::Buffer(buffer) = argument {
                    let own = if self.buffers[buffer].is_constant() {
                        0..usize::MAX
                    } else {
                        time..time + 1
                    };
                    lives[buffer].get_or_insert(own.clone()).end = own.end;
                }
            }
        }
        let mut taken: Vec<(Range<u64>, Range<usize>)> = Vec::new();
        for (buffer, life) in
            self.buffers.iter_mut().zip(lives).filter_map(|it| Some((it.0, it.1?)))
        {
            let [before, after] = [-buffer.range.start, buffer.range.end]
                .map(|it| (it.max(0) as u64).next_multiple_of(ALIGNMENT));
            let rivals = taken.iter().filter(|it| it.1.start < life.end && life.start < it.1.end);
            let start = rivals.fold(0, |start, it| {
                if it.0.start < start + before + after { start.max(it.0.end) } else { start }
            });
            taken.insert(
                taken.partition_point(|it| it.0.start < start),
                (start..start + before + after, life),
            );
            (buffer.offset, self.bytes) =
                (Some(start + before), self.bytes.max(start + before + after));
        }
    }
}
