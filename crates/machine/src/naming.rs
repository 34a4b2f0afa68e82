//! Finds the SSA form of a function that defines its *variables* more than once. A variable is a
//! place, and a value that stands for all that are to count as one.
//!
//! Each def of a variable is a *version*. Most variables have one. For each other, a walk back from
//! its uses gives a *merge* to every block that it is live into, and then the merges that see only
//! one version are dropped. Those that stay become block arguments.
//!
//! It takes any function, even one in which a use has no def, since broken ones are printed too.

use rustc_hash::FxHashMap;

use crate::{Block, Function, Operand, Place, Value};

type Variable = (Value, Place);
/// An index into the versions.
pub type Version = u32;

#[derive(Clone, Copy)]
struct VersionData {
    variable: Variable,
    /// What a merge that has been dropped stands for; else itself.
    same_as: Version,
    /// How many versions of its value are written before it.
    rank: u32,
}

#[derive(Default)]
pub struct Naming {
    versions: Vec<VersionData>,
    /// By block, in the order of its parameters and then of its instructions' operands.
    operands: Vec<Vec<Version>>,
    /// By block: the merges that stay.
    merges: Vec<Vec<Version>>,
    /// The version that a block ends with, if it defines the variable or has a merge for it.
    at_end: FxHashMap<(Block, Variable), Version>,
}

/// A variable's first version, and whether there are more.
type Defs = FxHashMap<Variable, (Version, bool)>;

fn operands_of(function: &Function, block: Block) -> impl Iterator<Item = &[Operand]> {
    let data = function.block(block);
    [&data.params[..]].into_iter().chain(data.insts.iter().map(|inst| function.operands(inst)))
}

impl Naming {
    /// `leader` gives the value that stands for another.
    pub fn new(function: &Function, leader: &dyn Fn(Value) -> Value) -> Naming {
        let mut naming = Naming::default();
        naming.operands.resize(function.block_count(), Vec::new());
        naming.merges.resize(function.block_count(), Vec::new());
        let (mut defs, mut exposed) = (Defs::default(), Vec::new());
        for &block in &function.order {
            naming.scan(function, block, leader, &mut defs, &mut exposed);
        }
        let mut predecessors = vec![Vec::new(); function.block_count()];
        for &block in &function.order {
            function.successors(block).for_each(|it| predecessors[it.index()].push(block));
        }
        exposed.sort_by_key(|&(_, _, variable)| defs.get(&variable).map(|it| it.0));
        for uses in exposed.chunk_by(|a, b| a.2 == b.2) {
            match defs.get(&uses[0].2) {
                Some(&(first, true)) => naming.merge(uses, first, &predecessors),
                only => {
                    let version = only.map_or_else(|| naming.add(uses[0].2), |it| it.0);
                    uses.iter()
                        .for_each(|&(block, at, _)| naming.operands[block.index()][at] = version);
                }
            }
        }
        naming.rank(function);
        naming
    }

    fn add(&mut self, variable: Variable) -> Version {
        let version = self.versions.len() as Version;
        self.versions.push(VersionData { variable, same_as: version, rank: u32::MAX });
        version
    }

    /// Makes the block's versions, and lists the uses that see none of them.
    fn scan(
        &mut self,
        function: &Function,
        block: Block,
        leader: &dyn Fn(Value) -> Value,
        defs: &mut Defs,
        exposed: &mut Vec<(Block, usize, Variable)>,
    ) {
        let mut found = Vec::new();
        for operands in operands_of(function, block) {
            let first = found.len();
            found.resize(first + operands.len(), 0);
            for (at, operand) in (first..).zip(operands).filter(|it| it.1.is_use()) {
                let variable = (leader(operand.value), operand.place);
                match self.at_end.get(&(block, variable)) {
                    Some(&version) => found[at] = version,
                    None => exposed.push((block, at, variable)),
                }
            }
            for (at, operand) in (first..).zip(operands).filter(|it| !it.1.is_use()) {
                let variable = (leader(operand.value), operand.place);
                found[at] = self.add(variable);
                self.at_end.insert((block, variable), found[at]);
                defs.entry(variable).and_modify(|it| it.1 = true).or_insert((found[at], false));
            }
        }
        self.operands[block.index()] = found;
    }

    /// The uses are of one variable. Where no def reaches, its `first` version stands in.
    fn merge(
        &mut self,
        uses: &[(Block, usize, Variable)],
        first: Version,
        predecessors: &[Vec<Block>],
    ) {
        let (variable, mut at_start) = (uses[0].2, FxHashMap::default());
        let (mut pending, mut merges): (Vec<_>, _) =
            (uses.iter().map(|it| it.0).collect(), Vec::new());
        while let Some(block) = pending.pop() {
            if at_start.contains_key(&block) {
                continue;
            }
            let version = self.add(variable);
            at_start.insert(block, version);
            self.at_end.entry((block, variable)).or_insert(version);
            merges.push((block, version));
            let earlier = predecessors[block.index()].iter();
            pending.extend(earlier.filter(|&&it| !self.at_end.contains_key(&(it, variable))));
        }
        let mut count = usize::MAX;
        while std::mem::replace(&mut count, merges.len()) != merges.len() {
            merges.retain(|&(block, version)| {
                let mut only = None;
                for &from in &predecessors[block.index()] {
                    let seen = self.compress(self.at_end[&(from, variable)]);
                    if seen != version && *only.get_or_insert(seen) != seen {
                        return true;
                    }
                }
                self.versions[version as usize].same_as = only.unwrap_or(first);
                false
            });
        }
        at_start.values().for_each(|&version| _ = self.compress(version));
        merges.into_iter().for_each(|(block, version)| self.merges[block.index()].push(version));
        uses.iter().for_each(|&(block, at, _)| self.operands[block.index()][at] = at_start[&block]);
    }

    /// Finds what the version stands for, and makes all on the way point there.
    fn compress(&mut self, mut version: Version) -> Version {
        let mut end = version;
        while self.versions[end as usize].same_as != end {
            end = self.versions[end as usize].same_as;
        }
        while version != end {
            version = std::mem::replace(&mut self.versions[version as usize].same_as, end);
        }
        end
    }

    fn rank(&mut self, function: &Function) {
        let mut counts = FxHashMap::<Value, u32>::default();
        for &block in &function.order {
            let all = operands_of(function, block).flatten().zip(&self.operands[block.index()]);
            let defs = all.filter(|it| !it.0.is_use()).map(|it| it.1);
            for &version in self.merges[block.index()].iter().chain(defs) {
                let data = &mut self.versions[version as usize];
                let count = counts.entry(data.variable.0).or_default();
                (data.rank, *count) = (*count, *count + 1);
            }
        }
    }

    /// For the block's parameters, and then for each operand of each instruction.
    pub fn versions(&self, block: Block) -> &[Version] {
        &self.operands[block.index()]
    }

    pub fn merges(&self, block: Block) -> &[Version] {
        &self.merges[block.index()]
    }

    /// What a predecessor passes to a merge.
    pub fn passed(&self, from: Block, merge: Version) -> Version {
        self.at_end[&(from, self.variable(merge))]
    }

    pub fn variable(&self, version: Version) -> Variable {
        self.versions[version as usize].variable
    }

    /// The def or the merge that the version has turned out to be.
    pub fn resolve(&self, version: Version) -> Version {
        self.versions[version as usize].same_as
    }

    pub fn count(&self) -> usize {
        self.versions.len()
    }

    pub fn name(&self, version: Version) -> String {
        let VersionData { variable: (Value(number), _), rank, .. } =
            self.versions[self.resolve(version) as usize];
        match rank {
            0 => format!("v{number}"),
            u32::MAX => format!("v{number}_undefined"),
            _ => format!("v{number}_{rank}"),
        }
    }
}
