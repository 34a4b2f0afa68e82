//! Random control-flow graphs. Blocks are numbered so that a path of rising numbers leads to each
//! and from each to the last; edges that fall make loops, most of them irreducible.

use bisel_tools::Random;

pub struct Graph {
    /// By block. The first successor always has a higher number, and successors may repeat.
    pub successors: Vec<Vec<usize>>,
    /// By block: a bit for each block that strictly dominates it.
    pub dominators: Vec<u64>,
}

impl Graph {
    /// Takes at most 64 blocks.
    pub fn new(count: usize, random: &mut Random) -> Graph {
        let mut successors = vec![Vec::new(); count];
        let reach = random.pick(&[2, 4, 64]);
        for block in 0..count - 1 {
            let later = |random: &mut Random| {
                block + 1 + random.below(((count - block - 1) as u32).min(reach)) as usize
            };
            let mut own = vec![later(random)];
            for _ in 0..random.pick(&[0, 0, 1, 1, 1, 1, 2, 6]) {
                let falls = block > 0 && random.one_in(2);
                own.push(if falls {
                    block - random.below((block as u32).min(reach)) as usize
                } else {
                    later(random)
                });
            }
            if !successors.iter().chain([&own]).flatten().any(|&to| to == block + 1) {
                own[0] = block + 1;
            }
            successors[block] = own;
        }
        let mut dominators = vec![u64::MAX; count];
        dominators[0] = 0;
        for _ in 0..count {
            for (from, targets) in successors.iter().enumerate() {
                targets.iter().for_each(|&to| dominators[to] &= dominators[from] | 1 << from);
            }
        }
        Graph { successors, dominators }
    }

    /// One for each edge.
    pub fn predecessors(&self, block: usize) -> Vec<usize> {
        let edges = self.successors.iter().enumerate();
        edges
            .flat_map(|(from, targets)| {
                targets.iter().filter(|&&to| to == block).map(move |_| from)
            })
            .collect()
    }
}
