//! Calls in all their forms, and landing pads.

use bisel_ir::{
    AsmArgument, Block, Clause, InlineAsm, Inst, Op, Signature, Symbol, Tail, Type, Value,
};

use super::body::Body;
use super::constants::type_name;
use super::signature::{self, Group};
use super::{commas, quoted};

fn label_count(asm: &InlineAsm) -> usize {
    asm.constraints.split(',').filter(|item| item.starts_with('!')).count()
}

/// Assembly's arguments keep their own grouping, and an address says what it points to.
fn asm_params(asm: &InlineAsm, signature: Signature) -> Vec<Group> {
    let plain = vec![AsmArgument { leaves: 1, pointee: Type::VOID }; signature.params.len()];
    let arguments = if asm.arguments.is_empty() { &plain } else { &asm.arguments };
    let is_argument = |item: &&str| item.contains('*') || !item.starts_with(['=', '~', '!']);
    let (mut constraints, mut start) = (asm.constraints.split(',').filter(is_argument), 0);
    let group = |argument: &AsmArgument| {
        start += argument.leaves as usize;
        let mut group =
            signature::group(signature.params, start - argument.leaves as usize..start, false);
        if argument.leaves == 0 {
            group.ty = "{}".into();
        } else if constraints.next().is_some_and(|item| item.contains('*')) {
            let pointee = if argument.pointee == Type::VOID {
                "[0 x i8]".into()
            } else {
                type_name(argument.pointee, false)
            };
            group.attributes = format!(" elementtype({pointee})");
        }
        group
    };
    arguments.iter().map(group).collect()
}

impl Body<'_, '_> {
    /// Declares it, and gives the call. Each argument is a type and a value.
    pub fn intrinsic(&mut self, name: &str, result: &str, args: &[(String, String)]) -> String {
        let name = format!("@llvm.{name}");
        self.writer.note_call(&name, result, &commas(args.iter().map(|arg| arg.0.clone())));
        format!(
            "call {result} {name}({})",
            commas(args.iter().map(|(ty, value)| format!("{ty} {value}")))
        )
    }

    /// Gives how many of the function's instructions it has written, perhaps with the terminator.
    pub fn call(&mut self, block: Block, at: Value) -> usize {
        let (function, inst) = (self.function, self.function.def(at));
        let (signature, callee) = (function.call_signature(inst), function.def(inst.arg(0)));
        let asm = (callee.op == Op::Asm).then(|| &function.asms[callee.words[0] as usize]);
        let (labels, count) = (asm.map_or(0, label_count), 1 + signature.results.len());
        let is_invoke = function.def(at.plus(count)).op == Op::Invoked;
        let result =
            signature::group(signature.results, 0..count - 1 - usize::from(labels > 0), true);
        let text = self.call_text(inst, asm, &result, is_invoke);
        let name = (!result.leaves.is_empty()).then(|| self.name_for(&result, at.plus(1)));
        let assigned = name.as_ref().map_or(String::new(), |name| format!("{name} = "));
        let name = name.unwrap_or_default();
        if labels > 0 {
            self.line(&format!("{assigned}callbr{text}"));
            self.join_exits(labels, at.plus(count - 1));
        } else if is_invoke {
            self.line(&format!("{assigned}invoke{text}"));
            self.invoked(block, &result, &name, at.plus(1));
            return count + 1;
        } else if signature.info.tail == Tail::Required {
            self.line(&format!("{assigned}musttail call{text}"));
            self.line(format!("ret {} {name}", result.ty).trim_end());
            return count + 1;
        } else {
            let tail = if signature.info.tail == Tail::Allowed { "tail " } else { "" };
            self.line(&format!("{assigned}{tail}call{text}"));
        }
        self.take_apart(&result, &name, at.plus(1));
        count
    }

    /// All that follows the opcode, but for the labels.
    fn call_text(
        &mut self,
        inst: &Inst,
        asm: Option<&InlineAsm>,
        result: &Group,
        is_invoke: bool,
    ) -> String {
        let function = self.function;
        let (signature, callee) = (function.call_signature(inst), function.def(inst.arg(0)));
        let groups =
            asm.map_or_else(|| signature::params(signature), |asm| asm_params(asm, signature));
        let mut args: Vec<_> = groups
            .iter()
            .map(|group| {
                let value = self.put_together(group, signature.params, function.list_of(inst));
                format!("{}{} {value}", group.ty, group.attributes)
            })
            .collect();
        let (params, is_variadic) =
            (signature::param_types(&groups, signature), signature.info.named_params.is_some());
        args.extend((is_variadic && signature.info.tail == Tail::Required).then(|| "...".into()));
        let target = match (asm, callee.op) {
            (Some(asm), _) => {
                let syntax = if asm.intel_syntax { " inteldialect" } else { "" };
                let unwind = if is_invoke { " unwind" } else { "" };
                format!(
                    "asm sideeffect{syntax}{unwind} {}, {}",
                    quoted(&asm.text),
                    quoted(asm.constraints.as_bytes())
                )
            }
            (_, Op::Intrinsic | Op::SymbolAddr) if callee.bits() == 0 => {
                let name = self.symbol_name(callee);
                self.writer.note_call(&name, &result.ty, &params);
                name
            }
            _ => self.operand(inst.arg(0), true),
        };
        let ty = if is_variadic { format!("{} ({params})", result.ty) } else { result.ty.clone() };
        let info = signature.info;
        let remarks = [
            (info.is_cold, " cold"),
            (info.is_opaque, " nobuiltin"),
            (info.returns_twice, " returns_twice"),
        ];
        let remarks: String = remarks.iter().filter(|it| it.0).map(|it| it.1).collect();
        format!(
            "{}{} {ty} {target}({}){remarks}",
            signature::convention(signature),
            result.attributes,
            commas(args)
        )
    }

    /// The results are taken apart where the call returns, which must have no other way in.
    fn invoked(&mut self, block: Block, result: &Group, name: &str, first: Value) {
        let (function, edges) = (self.function, self.function.edges(block));
        let before = std::mem::take(&mut self.text);
        self.take_apart(result, name, first);
        let rest = std::mem::replace(&mut self.text, before);
        let (unwind, normal) = (self.edge(block, edges[1]), function.block(edges[0].target));
        if rest.is_empty() || (normal.predecessors == 1 && normal.params == 0) {
            let normal = self.edge(block, edges[0]);
            self.line(&format!("    to {normal} unwind {unwind}"));
            self.postponed.entry(edges[0].target).or_default().push_str(&rest);
            return;
        }
        let returned = format!("{}.returned", self.label);
        self.line(&format!("    to label %{returned} unwind {unwind}"));
        self.start_label(returned);
        self.text += &rest;
        let normal = self.edge(block, edges[0]);
        self.line(&format!("br {normal}"));
    }

    /// Every way out of a `callbr` leads to one block, where `exit` says which it was.
    fn join_exits(&mut self, labels: usize, exit: Value) {
        let stem = self.label.clone();
        let others = commas((1..=labels).map(|number| format!("label %{stem}.exit{number}")));
        self.line(&format!("    to label %{stem}.exit0 [{others}]"));
        for number in 0..=labels {
            self.start_label(format!("{stem}.exit{number}"));
            self.line(&format!("br label %{stem}.join"));
        }
        self.start_label(format!("{stem}.join"));
        let incoming =
            commas((0..=labels).map(|number| format!("[ {number}, %{stem}.exit{number} ]")));
        self.define(exit, &format!("phi i32 {incoming}"));
    }

    pub fn landing_pad(&mut self, at: Value) {
        let landing = &self.function.landings[self.function.def(at).immediate() as usize];
        let mut text = String::from(if landing.cleanup { " cleanup" } else { "" });
        let mut descriptor = |it: &Option<Symbol>| {
            format!("ptr {}", it.map_or("null".into(), |it| self.writer.address(it, 0)))
        };
        for clause in &landing.clauses {
            text += &match clause {
                Clause::Catch(caught) => format!(" catch {}", descriptor(caught)),
                Clause::Filter(allowed) if allowed.is_empty() => {
                    " filter [0 x ptr] zeroinitializer".into()
                }
                Clause::Filter(allowed) => format!(
                    " filter [{} x ptr] [{}]",
                    allowed.len(),
                    commas(allowed.iter().map(&mut descriptor))
                ),
            };
        }
        let pair = self.temporary(&format!("landingpad {{ ptr, i32 }}{text}"));
        for index in 0..2 {
            self.define_if_used(
                at.plus(1 + index),
                &format!("extractvalue {{ ptr, i32 }} {pair}, {index}"),
            );
        }
    }
}
