//! Shuffles, votes and reductions. Every member that has not exited is active by now.

use super::access::Step;
use super::{assign, lanes, lanes_where};
use crate::Result;
use crate::program::{Collective, Lanes, Shuffle, Vote};
use std::array::from_fn;

/// What a lane gets from one that is no member.
const UNDEFINED: u64 = 0xffc0_dead;

impl Vote {
    pub fn tally(self, yes: u32, voters: u32) -> u64 {
        match self {
            Vote::All => u64::from(yes == voters),
            Vote::Any => u64::from(yes != 0),
            Vote::Uniform => u64::from(yes == 0 || yes == voters),
            Vote::Ballot | Vote::Count => yes.into(),
        }
    }
}

/// None if it is out of range.
fn source_lane(mode: Shuffle, lane: usize, operand: u64, limits: u64) -> Option<usize> {
    let (operand, clamp, segment) =
        (operand as usize & 31, limits as usize & 31, limits as usize >> 8 & 31);
    let bound = lane & segment | clamp & !segment;
    let source = match mode {
        Shuffle::Up => return lane.checked_sub(operand).filter(|&source| source >= bound),
        Shuffle::Down => lane + operand,
        Shuffle::Butterfly => lane ^ operand,
        Shuffle::Index => lane & segment | operand & !segment,
    };
    (source <= bound).then_some(source)
}

impl Step<'_, '_> {
    pub fn collective(&mut self, what: &Collective, members: &Lanes) -> Result<()> {
        let (registers, active) = (&mut *self.registers, self.active);
        let peers = |lane: usize| members[lane] as u32 & active;
        let (to, values): (_, Lanes) = match *what {
            Collective::Shuffle { mode, to, in_range, value, lane: operand, limits } => {
                let (mut values, mut found) = ([UNDEFINED; 32], [0; 32]);
                for lane in lanes(active) {
                    let source =
                        source_lane(mode, lane, registers[operand][lane], registers[limits][lane]);
                    found[lane] = u64::from(source.is_some());
                    let source = source.unwrap_or(lane);
                    if peers(lane) >> source & 1 == 1 {
                        values[lane] = registers[value][source];
                    } else if members[lane] >> source & 1 == 1 {
                        let thread = self.threads.first + lane;
                        return Err(format!(
                            "divergence: thread {thread} reads lane {source}, which has exited or does not exist"
                        ));
                    }
                }
                assign(&mut registers[in_range], &found, active);
                (to, values)
            }
            Collective::Vote { mode, to, predicate } => {
                let yes = lanes_where(|lane| registers[predicate][lane] & 1 == 1);
                (to, from_fn(|lane| mode.tally(yes & peers(lane), peers(lane))))
            }
            Collective::Match { to, value, mask, all } => {
                let values = &registers[value];
                let alike = |lane| {
                    peers(lane) & lanes_where(|other| (values[other] ^ values[lane]) & mask == 0)
                };
                (
                    to,
                    from_fn(
                        |lane| {
                            if all && alike(lane) != peers(lane) { 0 } else { alike(lane).into() }
                        },
                    ),
                )
            }
            Collective::Reduce { to, value, ref combine } => {
                let values = |lane| lanes(peers(lane)).map(|other| registers[value][other]);
                (to, from_fn(|lane| values(lane).reduce(|a, b| combine(a, b, 0)).unwrap_or(0)))
            }
            Collective::LoadMatrices { ref address, ref to, transposed } => {
                return self.load_matrices(address, to, transposed);
            }
            Collective::Multiply(ref multiply) => {
                self.multiply(multiply);
                return Ok(());
            }
        };
        assign(&mut registers[to], &values, active);
        Ok(())
    }
}
