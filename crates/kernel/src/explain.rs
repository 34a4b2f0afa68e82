//! What `bisel explain` prints for a graph: each kernel's loops, and its candidates with their cycles.

use bisel_graph::{Program, Role};

use crate::{Machine, Settings, schedule};

/// `line_of` takes a place in the input. Only the kernels whose names are wanted are told of.
pub fn explain(
    program: &Program,
    machine: &Machine,
    settings: Settings,
    is_wanted: impl Fn(&str) -> bool,
    line_of: impl Fn(usize) -> usize,
) -> String {
    let mut text = format!("estimates in cycles, for the {} core\n", machine.core.name);
    for kernel in &program.kernels {
        let name = program.module.display_name(kernel.symbol);
        if !is_wanted(&name) {
            continue;
        }
        let schedule = schedule::of(&kernel.nest, machine, settings);
        let fused = if kernel.fused > 0 {
            format!(", with {} more fused", kernel.fused)
        } else {
            String::new()
        };
        text += &format!(
            "\nkernel @{}: {} at line {}{fused}\n  loops:",
            name.escape_debug(),
            kernel.operation,
            line_of(kernel.span.start)
        );
        for (index, dim) in schedule.nest.dims.iter().enumerate() {
            text += &format!(
                " d{index}={}{}",
                dim.extent,
                if dim.role == Role::Reducing { " (reducing)" } else { "" }
            );
        }
        text += "\n";
        for part in &schedule.parts {
            if schedule.threads() > 1 {
                text += &format!("  on {} of {} threads:\n", part.tasks, schedule.threads());
            }
            for (index, plan) in part.candidates.iter().enumerate() {
                let mark = if index == part.chosen { '*' } else { ' ' };
                text += &format!(
                    "  {mark} {index:2} {:12.0}  {}\n",
                    plan.cycles / part.tasks as f64,
                    plan.summary
                );
            }
        }
    }
    text
}
