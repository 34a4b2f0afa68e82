//! A launch plan as JSON, for a host program of the user's own; `docs/gpus.md` describes it.

use bisel::internal::Offloaded;
use bisel_gpu::{Action, Argument, Buffer, Launch, Step};
use bisel_graph::{Kernel, Origin};
use serde_json::{Value, json};

pub fn to_json(Offloaded { program, plan, .. }: &Offloaded) -> String {
    let buffer = |(index, it): (usize, &Buffer)| {
        let mut entry = json!({ "id": index, "is": it.origin.to_string(), "offset": it.offset?, "start": it.range.start, "bytes": it.bytes() });
        if let Origin::Constant(id) = it.origin {
            let digits = program.constants.bytes(id).iter().flat_map(|byte| [byte >> 4, byte & 15]);
            entry["hex"] =
                digits.filter_map(|it| char::from_digit(it.into(), 16)).collect::<String>().into();
        }
        Some(entry)
    };
    let argument = |argument: &Argument| match *argument {
        Argument::Buffer(buffer) => json!({ "buffer": buffer }),
        Argument::Scalar(param) => {
            json!({ "scalar": program.kernels[param.kernel].passed[param.index].origin.to_string() })
        }
    };
    let action = |action: &Action| match *action {
        Action::Upload(buffer, _) => json!({ "upload": buffer }),
        Action::Download(buffer, _) => json!({ "download": buffer }),
        Action::Launch(index) => {
            let Launch { name, grid, threads, shared, arguments, .. } = &plan.launches[index];
            let arguments = Value::from_iter(arguments.iter().map(argument));
            json!({ "launch": name, "grid": grid, "threads": threads, "shared": shared, "arguments": arguments })
        }
    };
    let step = |(kernel, Step { on_cpu, actions }): (&Kernel, &Step)| {
        let (name, actions) = (
            program.module.display_name(kernel.symbol),
            Value::from_iter(actions.iter().map(action)),
        );
        json!({ "kernel": name, "run": kernel.run, "on_cpu": on_cpu, "actions": actions })
    };
    let buffers = Value::from_iter(plan.buffers.iter().enumerate().filter_map(buffer));
    let steps = Value::from_iter(program.kernels.iter().zip(&plan.steps).map(step));
    format!(
        "{:#}\n",
        json!({ "version": 1, "device": plan.device_name(), "bytes": plan.bytes, "buffers": buffers, "steps": steps })
    )
}
