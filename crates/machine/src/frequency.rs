//! Estimates how often each block runs, from the probabilities of the edges.
//!
//! As Wu and Larus do, it finds for each loop, from the innermost, the chance that its header is
//! reached again. All the loops of one depth share a sweep, and the deepest get a fixed chance.

use crate::{Flow, Function};

const MAX_DEPTH: u32 = 6;
const DEEP_TRIPS: f32 = 2.0;
const MAX_TRIPS: f32 = 1024.0;
/// Keeps sums of frequencies well within an `f32`.
const LIMITS: (f32, f32) = (1e-9, 1e12);

pub fn estimate_frequencies(function: &mut Function, flow: &Flow) {
    let deepest = flow.loops.iter().map(|each| each.depth).max().unwrap_or(0).min(MAX_DEPTH);
    let mut trips = vec![DEEP_TRIPS; flow.loops.len()];
    let mut again = vec![0.0f32; flow.loops.len()];
    for depth in (0..=deepest).rev() {
        flow.reverse_postorder.iter().for_each(|&block| function.block_mut(block).frequency = 0.0);
        for &block in flow.reverse_postorder.iter().filter(|&&block| flow.depth(block) >= depth) {
            let arriving = function.block(block).frequency;
            let frequency = match flow.headed_by(block) {
                _ if block == Function::ENTRY => 1.0,
                Some(_) if flow.depth(block) == depth => 1.0,
                Some(index) => arriving * trips[index as usize],
                None => arriving,
            };
            let frequency = frequency.clamp(LIMITS.0, LIMITS.1);
            function.block_mut(block).frequency = frequency;
            for index in 0..function.block(block).successors.len() {
                let edge = function.block(block).successors[index];
                let share = frequency * edge.probability;
                if !flow.is_back_edge(block, edge.target) {
                    function.block_mut(edge.target).frequency += share;
                } else if flow.depth(edge.target) == depth {
                    flow.headed_by(edge.target)
                        .into_iter()
                        .for_each(|it| again[it as usize] += share);
                }
            }
        }
        for (index, _) in flow.loops.iter().enumerate().filter(|(_, each)| each.depth == depth) {
            trips[index] = 1.0 / (1.0 - again[index]).max(1.0 / MAX_TRIPS);
        }
    }
}
