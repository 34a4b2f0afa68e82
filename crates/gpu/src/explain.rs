//! The plan as text, and with it what `bisel explain` adds: the candidates, and why a product has no tensor cores.

use bisel_graph::Program;

use crate::mapping::Mapping;
use crate::units::Unit;
use crate::{Action, Api, Argument, Plan};

impl Plan {
    pub fn device_name(&self) -> String {
        match self.api {
            Api::Cuda { capability } => format!("sm_{capability}"),
            Api::Vulkan { .. } => "Vulkan".into(),
        }
    }

    /// `line_of` takes a place in the input. Only the kernels whose names are wanted are told of.
    pub fn describe(
        &self,
        program: &Program,
        has_candidates: bool,
        is_wanted: impl Fn(&str) -> bool,
        line_of: impl Fn(usize) -> usize,
    ) -> String {
        let on_cpu = self.steps.iter().filter(|it| it.on_cpu.is_some()).count();
        let (device, launches, bytes) = (self.device_name(), self.launches.len(), self.bytes);
        let mut text = format!(
            "plan for {device}: {launches} launches, {on_cpu} kernels on the CPU, {bytes} bytes on the device\n"
        );
        for (index, buffer) in self.buffers.iter().enumerate() {
            let line = |offset| {
                format!("  b{index}: {}, {} bytes at {offset}\n", buffer.origin, buffer.bytes())
            };
            text.extend(buffer.offset.map(line));
        }
        let name = |kernel: usize| program.module.display_name(program.kernels[kernel].symbol);
        for unit in self.units.iter().filter(|it| is_wanted(&name(it.kernels.start))) {
            text += "\n";
            for index in unit.kernels.clone() {
                let (operation, line) =
                    (&program.kernels[index].operation, line_of(program.kernels[index].span.start));
                text += &format!(
                    "kernel @{}: {operation} at line {line}\n",
                    name(index).escape_debug()
                );
            }
            let steps = &self.steps[unit.kernels.clone()];
            text.extend(has_candidates.then(|| self.candidates(unit)));
            text.extend(steps[0].on_cpu.as_ref().map(|reason| format!("  on the CPU: {reason}\n")));
            text.extend(steps.iter().flat_map(|it| &it.actions).map(|&it| self.action(it)));
        }
        text
    }

    fn candidates(&self, unit: &Unit) -> String {
        let is_on_cpu = self.steps[unit.kernels.start].on_cpu.is_some();
        let row = |is_chosen: bool, number: String, seconds: f64, summary: &str| {
            format!(
                "  {} {number:>2} {:10.1} us  {summary}\n",
                if is_chosen { '*' } else { ' ' },
                1e6 * seconds
            )
        };
        let mut text = row(
            is_on_cpu,
            String::new(),
            self.cpu_seconds[unit.kernels.clone()].iter().sum(),
            "the CPU",
        );
        for (index, it) in unit.candidates.iter().enumerate() {
            text += &row(
                !is_on_cpu && index == unit.chosen,
                index.to_string(),
                it.seconds,
                &it.summary,
            );
        }
        let has_cores = |at: usize| {
            matches!(unit.candidates[at].launches.last(), Some(Mapping::TensorCores(_)))
        };
        let is_passed_over = (0..unit.candidates.len()).any(has_cores) && !has_cores(unit.chosen);
        let reason = unit.no_tensor_cores.as_deref().or(is_passed_over
            .then_some("the product is too small to repay their tiles or their packing"));
        text + &reason.map_or(String::new(), |reason| format!("  no tensor cores: {reason}\n"))
    }

    fn action(&self, action: Action) -> String {
        let argument = |argument: &Argument| match argument {
            Argument::Buffer(buffer) => format!("b{buffer}"),
            Argument::Scalar(_) => "scalar".into(),
        };
        match action {
            Action::Upload(buffer, _) => format!("  copy b{buffer} to the device\n"),
            Action::Download(buffer, _) => format!("  copy b{buffer} to the host\n"),
            Action::Launch(launch) => {
                let crate::Launch { name, grid: [x, y], threads, shared, arguments, .. } =
                    &self.launches[launch];
                let arguments = Vec::from_iter(arguments.iter().map(argument)).join(", ");
                format!(
                    "  launch {name}({arguments}): {x} x {y} blocks of {threads} threads, {shared} shared bytes\n"
                )
            }
        }
    }
}
