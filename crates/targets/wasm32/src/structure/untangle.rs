//! Makes a graph reducible.
//!
//! A strongly connected component with several entries gets a *dispatcher*: all edges to those entries
//! now put a number in a local and go there, and it chooses among them by a table. Without the edges to
//! its entries, a component falls apart into smaller ones, which are treated in turn.
//!
//! That is quadratic in a deep nest, so it has a linear budget. Beyond that, every target of a backward
//! edge counts as an entry, which leaves no cycle to treat.

use bisel_ir::Value;

use crate::abi::ValType;
use crate::body::{Body, Exit, NONE, Node, Predecessors, Span, Token};

const STEPS_PER_EDGE: usize = 16;

struct Untangler<'a> {
    body: &'a mut Body,
    /// Of the original graph. The edges to a node are redirected at most once.
    predecessors: &'a Predecessors,
    /// By original node: the smallest component that it is known to be in.
    component: Vec<u32>,
    /// By original node: whether the edges to it have been dealt with.
    is_entry: Vec<bool>,
    /// By original node, for Tarjan's search: its number, and the least that it reaches.
    numbers: Vec<[u32; 2]>,
    label: Value,
}

pub fn run(body: &mut Body, reachable: &[u32], predecessors: &Predecessors) {
    let (count, label) = (body.nodes.len(), body.add_value(ValType::I32, NONE));
    let mut budget = STEPS_PER_EDGE * body.targets.len();
    let (component, is_entry, numbers) =
        (vec![0; count], vec![false; count], vec![[NONE; 2]; count]);
    let mut untangler = Untangler { body, predecessors, component, is_entry, numbers, label };
    let (mut regions, mut latest) = (std::collections::VecDeque::from([reachable.to_vec()]), 0);
    while let Some(region) = regions.pop_front() {
        for component in untangler.components(&region) {
            latest += 1;
            component.iter().for_each(|&node| untangler.component[node as usize] = latest);
            let edges: usize =
                component.iter().map(|&node| untangler.body.successors(node).len()).sum();
            budget = budget.saturating_sub(edges);
            untangler.unite_entries(&component, budget == 0);
            regions.extend((budget > 0).then_some(component));
        }
    }
}

impl Untangler<'_> {
    /// Those of several nodes within a region.
    fn components(&mut self, region: &[u32]) -> Vec<Vec<u32>> {
        const DONE: u32 = NONE - 1;
        region.iter().for_each(|&node| self.numbers[node as usize] = [NONE; 2]);
        let own = self.component[region[0] as usize];
        let (mut found, mut open, mut path, mut count) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for &root in region {
            let mut next = (self.numbers[root as usize][0] == NONE).then_some(root);
            loop {
                if let Some(node) = next.take() {
                    (self.numbers[node as usize], count) = ([count; 2], count + 1);
                    path.push((node, 0, open.len()));
                    open.push(node);
                }
                let Some((node, edge, depth)) = path.last_mut() else { break };
                let [number, least] = self.numbers[*node as usize];
                let Some(&target) = self.body.successors(*node).get(*edge) else {
                    if number == least {
                        let members = open.split_off(*depth);
                        members
                            .iter()
                            .for_each(|&member| self.numbers[member as usize] = [DONE; 2]);
                        found.extend((members.len() > 1).then_some(members));
                    }
                    path.pop();
                    continue;
                };
                let at = target as usize;
                if self.component.get(at) == Some(&own) && !self.is_entry[at] {
                    // The edge is looked at again once its target has been searched.
                    if self.numbers[at][0] == NONE {
                        next = Some(target);
                        continue;
                    }
                    self.numbers[*node as usize][1] = least.min(self.numbers[at][1]);
                }
                *edge += 1;
            }
        }
        found
    }

    fn unite_entries(&mut self, component: &[u32], cuts_all_cycles: bool) {
        let own = self.component[component[0] as usize];
        let is_entry = |&node: &u32| {
            let mut sources = self.predecessors.of(node).map(|edge| edge.0);
            sources.any(|source| {
                self.component[source as usize] != own || (cuts_all_cycles && source > node)
            })
        };
        let entries: Vec<u32> = component.iter().copied().filter(is_entry).collect();
        entries.iter().for_each(|&entry| self.is_entry[entry as usize] = true);
        if entries.len() < 2 {
            return;
        }
        let dispatcher = self.add_node(Exit::Table, &[Token::Get(self.label)], &entries);
        for (number, &entry) in (0..).zip(&entries) {
            // One for the edges from outside and one for those from within, or it would be an entry itself.
            let mut setters = [None; 2];
            for (source, edge) in self.predecessors.of(entry).filter(|edge| edge.0 != entry) {
                let tokens = [Token::Number(number), Token::Set(self.label)];
                let setter = &mut setters[usize::from(self.component[source as usize] == own)];
                self.body.targets[edge] = *setter
                    .get_or_insert_with(|| self.add_node(Exit::Jump, &tokens, &[dispatcher]));
            }
        }
    }

    fn add_node(&mut self, exit: Exit, tokens: &[Token], targets: &[u32]) -> u32 {
        let body = &mut *self.body;
        body.nodes.push(Node {
            insts: Span::default(),
            exit,
            operand: Value::NONE,
            origin: Value::NONE,
            edges: Span::new(body.targets.len(), body.targets.len() + targets.len()),
            moves: Span::default(),
            tokens: Span::new(body.tokens.len(), body.tokens.len() + tokens.len()),
        });
        body.targets.extend(targets);
        body.tokens.extend(tokens);
        body.nodes.len() as u32 - 1
    }
}
