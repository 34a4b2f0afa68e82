//! Reads the start of a SPIR-V module, and fits its floating-point modes to a device.
//!
//! A module may only ask for the modes that the device has. So wherever the compiler has named a width,
//! its modes give way to all of those that bring the device closer to IEEE 754.

use std::collections::BTreeSet;

use ash::vk::{self, ShaderFloatControlsIndependence as Independence};

use crate::Result;

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;
const ENTRY_POINT: u16 = 15;
const EXECUTION_MODE: u16 = 16;
const CAPABILITY: u16 = 17;
const FUNCTION_END: u16 = 56;
const LOCAL_SIZE: u32 = 17;
const FLOAT64: u32 = 10;

/// DenormPreserve, SignedZeroInfNanPreserve and RoundingModeRTE, and the capability of each.
const MODES: [u32; 3] = [4459, 4461, 4462];
const CAPABILITIES: [u32; 3] = [4464, 4466, 4467];
const WIDTHS: [u32; 3] = [16, 32, 64];

/// By mode: which widths have it, and which of them can differ in it.
#[derive(Clone, Default)]
pub struct FloatControls([([bool; 3], Independence); 3]);

impl FloatControls {
    pub fn of(device: &vk::PhysicalDeviceVulkan12Properties) -> FloatControls {
        let subnormals = [
            device.shader_denorm_preserve_float16,
            device.shader_denorm_preserve_float32,
            device.shader_denorm_preserve_float64,
        ];
        let specials = [
            device.shader_signed_zero_inf_nan_preserve_float16,
            device.shader_signed_zero_inf_nan_preserve_float32,
            device.shader_signed_zero_inf_nan_preserve_float64,
        ];
        let rounding = [
            device.shader_rounding_mode_rte_float16,
            device.shader_rounding_mode_rte_float32,
            device.shader_rounding_mode_rte_float64,
        ];
        let all = [
            (subnormals, device.denorm_behavior_independence),
            (specials, Independence::ALL),
            (rounding, device.rounding_mode_independence),
        ];
        FloatControls(all.map(|(has, independence)| (has.map(|it| it == vk::TRUE), independence)))
    }

    /// The widths that must all be given a mode so that this one has it; none if they cannot.
    fn widths_for(&self, mode: usize, width: u32) -> Vec<u32> {
        let (has, independence) = self.0[mode];
        let is_tied = |other: &u32| match independence {
            Independence::ALL => *other == width,
            Independence::TYPE_32_ONLY => (*other == 32) == (width == 32),
            _ => true,
        };
        let is_possible = WIDTHS.iter().zip(has).all(|(other, has)| has || !is_tied(other));
        WIDTHS.into_iter().filter(|other| is_possible && is_tied(other)).collect()
    }
}

pub struct Shader {
    header: Vec<u32>,
    /// Each opcode with its operands.
    instructions: Vec<(u16, Vec<u32>)>,
}

impl Shader {
    pub fn read(code: &[u8]) -> Result<Shader> {
        let (words, excess) = code.as_chunks();
        let words: Vec<u32> = words.iter().copied().map(u32::from_ne_bytes).collect();
        let Some((header @ [MAGIC, ..], mut rest)) = words.split_at_checked(HEADER_WORDS) else {
            return Err("the code is not a SPIR-V module".into());
        };
        let mut instructions = Vec::new();
        while let Some(([first, operands @ ..], after)) =
            rest.first().and_then(|first| rest.split_at_checked(*first as usize >> 16))
        {
            instructions.push((*first as u16, operands.to_vec()));
            rest = after;
        }
        match (rest, excess, instructions.last()) {
            ([], [], Some((FUNCTION_END, _))) => Ok(Shader { header: header.into(), instructions }),
            _ => Err("the SPIR-V module is cut short or damaged".into()),
        }
    }

    fn operands_of(&self, opcode: u16) -> impl Iterator<Item = &[u32]> {
        self.instructions.iter().filter(move |it| it.0 == opcode).map(|it| &it.1[..])
    }

    pub fn needs_f64(&self) -> bool {
        self.operands_of(CAPABILITY).any(|it| it == [FLOAT64])
    }

    /// The size of a block, if there is such an entry point.
    pub fn threads_of(&self, name: &str) -> Option<u32> {
        let function = self.operands_of(ENTRY_POINT).find_map(|operands| {
            let ([_, function], rest) = operands.split_first_chunk()?;
            let own = rest.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
            own.eq(name.bytes()).then_some(*function)
        })?;
        self.operands_of(EXECUTION_MODE).find_map(|operands| match *operands {
            [target, LOCAL_SIZE, threads, 1, 1] if target == function => Some(threads),
            _ => None,
        })
    }

    pub fn with_float_controls(&self, controls: &FloatControls) -> Vec<u32> {
        let is_control = |(opcode, operands): &(u16, Vec<u32>)| match (*opcode, &operands[..]) {
            (CAPABILITY, [capability]) => CAPABILITIES.contains(capability),
            (EXECUTION_MODE, [_, mode, _]) => MODES.contains(mode),
            _ => false,
        };
        let (old, mut all): (Vec<_>, Vec<_>) =
            self.instructions.iter().cloned().partition(is_control);
        let (mut modes, mut capabilities) = (BTreeSet::new(), BTreeSet::new());
        for (_, operands) in old {
            let [function, _, width] = operands[..] else { continue };
            for mode in 0..MODES.len() {
                for width in controls.widths_for(mode, width) {
                    modes.insert((EXECUTION_MODE, vec![function, MODES[mode], width]));
                    capabilities.insert((CAPABILITY, vec![CAPABILITIES[mode]]));
                }
            }
        }
        let after_entries =
            all.iter().rposition(|it| it.0 == ENTRY_POINT).map_or(0, |last| last + 1);
        all.splice(after_entries..after_entries, modes);
        let mut words = self.header.clone();
        for (opcode, operands) in capabilities.into_iter().chain(all) {
            words.push((operands.len() as u32 + 1) << 16 | u32::from(opcode));
            words.extend(operands);
        }
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The capabilities, and the modes with their widths, of a kernel that has asked for one for `width`.
    fn fitted(width: u32, controls: [([bool; 3], Independence); 3]) -> (Vec<u32>, Vec<[u32; 2]>) {
        let instructions = vec![
            (CAPABILITY, vec![4466]),
            (ENTRY_POINT, vec![5, 7, u32::from(b'k')]),
            (EXECUTION_MODE, vec![7, 4461, width]),
            (FUNCTION_END, vec![]),
        ];
        let words = Shader { header: vec![MAGIC, 0, 0, 8, 0], instructions }
            .with_float_controls(&FloatControls(controls));
        let new =
            Shader::read(&Vec::from_iter(words.into_iter().flat_map(u32::to_ne_bytes))).unwrap();
        (
            new.operands_of(CAPABILITY).map(|it| it[0]).collect(),
            new.operands_of(EXECUTION_MODE).map(|it| [it[1], it[2]]).collect(),
        )
    }

    #[test]
    fn modes_are_those_of_the_device() {
        let (all, none) = (([true; 3], Independence::ALL), ([false; 3], Independence::ALL));
        assert_eq!(fitted(32, [none; 3]), (vec![], vec![]));
        assert_eq!(fitted(32, [all, none, all]), (vec![4464, 4467], vec![[4459, 32], [4462, 32]]));
    }

    #[test]
    fn tied_widths_get_a_mode_together_or_not_at_all() {
        let modes = |width, subnormals| {
            fitted(width, [subnormals, Default::default(), Default::default()]).1
        };
        assert_eq!(
            modes(64, ([true, false, true], Independence::TYPE_32_ONLY)),
            [[4459, 16], [4459, 64]]
        );
        assert_eq!(modes(32, ([false, true, false], Independence::TYPE_32_ONLY)), [[4459, 32]]);
        assert_eq!(
            modes(32, ([true; 3], Independence::NONE)),
            [[4459, 16], [4459, 32], [4459, 64]]
        );
        assert!(modes(32, ([false, true, true], Independence::NONE)).is_empty());
    }
}
