//! Tells, for each instruction that gets a rule, which rules matched and what each would cost.

use std::fmt::Write;
use std::ops::Range;

use bisel_ir::{Function, Module, Type, Value};
use bisel_target::choices::{MAX_STEPS, Test};
use rustc_hash::FxHashMap;

use super::weigh::Path;
use super::{Cover, Search};

/// The lines about each instruction of the latest function.
#[derive(Default)]
pub struct Explanation(FxHashMap<Value, String>);

impl Search<'_> {
    #[cold]
    pub(super) fn explain(&mut self, matches: Range<u32>) {
        let mut text = String::new();
        self.compare(matches, Path::ROOT, 1, &mut text);
        if let Some(explanation) = &mut self.cover.explanation {
            explanation.0.insert(self.root, text);
        }
    }

    /// The winner with its fragments, and then the others from the cheapest.
    fn compare(&mut self, matches: Range<u32>, path: Path, depth: usize, text: &mut String) {
        let mut weighed: Vec<_> = matches.map(|index| (self.weigh(index, path), index)).collect();
        weighed
            .sort_by(|a, b| a.0.unwrap_or(f32::INFINITY).total_cmp(&b.0.unwrap_or(f32::INFINITY)));
        for (rank, (cost, index)) in weighed.into_iter().enumerate() {
            let verdict = match cost {
                Some(cost) => format!("{:6} {cost:5.2}", if rank == 0 { "chosen" } else { "lost" }),
                None => "cannot fold ".into(),
            };
            _ = writeln!(
                text,
                "{:indent$}{verdict}  {}",
                "",
                self.describe(index),
                indent = 2 + 2 * depth
            );
            if rank == 0 {
                self.compare_fragments(index, path, depth, text);
            }
        }
    }

    fn compare_fragments(&mut self, index: u32, path: Path, depth: usize, text: &mut String) {
        let (found, choices) = (self.cover.matches.get(index), self.setting.choices);
        let steps = choices.steps_of(&choices.variants[usize::from(found.variant)]);
        let paths: [Path; MAX_STEPS] = self.paths_within(found, path);
        for (index, step) in steps.iter().enumerate() {
            if let Test::Fragment(fragment) = step.test {
                let group = self.group_of(fragment, self.cover.matches.part(found, index));
                let inner = self.cover.matches.groups[group].matches.clone();
                self.compare(inner, paths[index].into_fragment(step), depth + 1, text);
            }
        }
    }

    fn describe(&mut self, index: u32) -> String {
        let (found, choices) = (self.cover.matches.get(index), self.setting.choices);
        let variant = &choices.variants[usize::from(found.variant)];
        let parts: Vec<_> =
            (0..variant.step_count.into()).map(|it| self.cover.matches.part(found, it)).collect();
        let mut names = Vec::new();
        self.cover.prices.run_rule(&self.setting, variant, &parts, Some(&mut names));
        let code = if names.is_empty() { "no code".into() } else { names.join("; ") };
        format!("[{code}]  {}", choices.describe(&choices.rules[usize::from(variant.rule)]))
    }
}

impl Cover {
    /// The function that has just been covered, with the explanation of each choice, which this takes.
    pub fn take_explanation(&mut self, function: &Function, module: &Module) -> String {
        let mut choices = self.explanation.take().unwrap_or_default().0;
        let mut text = String::new();
        for &block in function.layout() {
            let data = function.block(block);
            let frequency = self.nodes[data.start as usize].frequency;
            let params: Vec<_> = data.param_values().map(|param| format!("v{}", param.0)).collect();
            _ = writeln!(text, "{block}({}), frequency {frequency:.2}:", params.join(", "));
            for value in data.values().skip(params.len()) {
                let name = if function.type_of(value) == Type::VOID {
                    String::new()
                } else {
                    format!("v{} = ", value.0)
                };
                let note = if self.is_needed(value) { "" } else { "  (folded or unused)" };
                _ = writeln!(text, "  {name}{}{note}", function.display_inst(value, module));
                text += &choices.remove(&value).unwrap_or_default();
            }
        }
        text
    }
}
