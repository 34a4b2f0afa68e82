//! The program through Cranelift's builder and JIT, with `opt_level=none` and no verifier.

use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Value, types::I64};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Linkage, Module, default_libcall_names};

use crate::Peer;
use crate::program::{Function, Op, Program, Step};

pub struct Cranelift {
    module: JITModule,
    context: Context,
    builder_context: FunctionBuilderContext,
}

fn new_module() -> JITModule {
    let flags = [("opt_level", "none"), ("enable_verifier", "false")];
    JITModule::new(JITBuilder::with_flags(&flags, default_libcall_names()).unwrap())
}

impl Cranelift {
    pub fn new() -> Cranelift {
        let builder_context = FunctionBuilderContext::new();
        Cranelift { module: new_module(), context: Context::new(), builder_context }
    }

    fn build(&mut self, function: &Function, declared: &[FuncId]) {
        let mut f = FunctionBuilder::new(&mut self.context.func, &mut self.builder_context);
        let entry = f.create_block();
        f.append_block_params_for_function_params(entry);
        f.switch_to_block(entry);
        let blocks: Vec<_> = (0..function.blocks).map(|_| f.create_block()).collect();
        let variables: Vec<_> = (0..function.variables).map(|_| f.declare_var(I64)).collect();
        let (memory, flags) = (f.block_params(entry)[2], MemFlagsData::trusted());
        let mut values = vec![Value::from_u32(0); function.steps.len()];
        // A block that no later jump reaches is sealed at once, as Cranelift recommends.
        let mut last_jump = vec![0; function.blocks];
        for (at, step) in function.steps.iter().enumerate() {
            if let Step::Jump(block) = step {
                last_jump[*block] = at;
            }
        }
        f.seal_block(entry);
        let mut is_started = vec![false; function.blocks];
        for (at, &step) in function.steps.iter().enumerate() {
            match step {
                Step::Const(number) => values[at] = f.ins().iconst(I64, number),
                Step::Param(index) => values[at] = f.block_params(entry)[index],
                Step::Get(variable) => values[at] = f.use_var(variables[variable]),
                Step::Set { variable, value } => f.def_var(variables[variable], values[value]),
                Step::Binary(op, a, b) => {
                    let (inst, a, b) = (f.ins(), values[a], values[b]);
                    values[at] = match op {
                        Op::Add => inst.iadd(a, b),
                        Op::Sub => inst.isub(a, b),
                        Op::Mul => inst.imul(a, b),
                        Op::And => inst.band(a, b),
                        Op::Or => inst.bor(a, b),
                        Op::Xor => inst.bxor(a, b),
                        Op::Shl => inst.ishl(a, b),
                    };
                }
                Step::Load { word } => {
                    values[at] = f.ins().load(I64, flags, memory, 8 * word as i32)
                }
                Step::Store { word, value } => {
                    _ = f.ins().store(flags, values[value], memory, 8 * word as i32)
                }
                Step::Call { function, args: [a, b] } => {
                    let callee = self.module.declare_func_in_func(declared[function], f.func);
                    let call = f.ins().call(callee, &[values[a], values[b], memory]);
                    values[at] = f.inst_results(call)[0];
                }
                Step::Start(block) => {
                    f.switch_to_block(blocks[block]);
                    is_started[block] = true;
                    if last_jump[block] < at {
                        f.seal_block(blocks[block]);
                    }
                }
                Step::Jump(block) => {
                    f.ins().jump(blocks[block], &[]);
                    if is_started[block] {
                        f.seal_block(blocks[block]);
                    }
                }
                Step::IfLess { operands: [a, b], targets: [yes, no] } => {
                    let is_less = f.ins().icmp(IntCC::SignedLessThan, values[a], values[b]);
                    f.ins().brif(is_less, blocks[yes], &[], blocks[no], &[]);
                }
                Step::Return(value) => _ = f.ins().return_(&[values[value]]),
            }
        }
        f.finalize(self.module.target_config());
    }
}

impl Peer for Cranelift {
    fn compile(&mut self, program: &Program) -> Vec<*const u8> {
        let mut signature = self.module.make_signature();
        signature.params = vec![AbiParam::new(I64); 3];
        signature.returns = vec![AbiParam::new(I64)];
        let declare = |index| {
            self.module.declare_function(&format!("f{index}"), Linkage::Export, &signature).unwrap()
        };
        let declared: Vec<_> = (0..program.0.len()).map(declare).collect();
        for (function, &id) in program.0.iter().zip(&declared) {
            self.context.clear();
            self.context.func.signature.clone_from(&signature);
            self.build(function, &declared);
            self.module.define_function(id, &mut self.context).unwrap();
        }
        self.module.finalize_definitions().unwrap();
        declared.iter().map(|&id| self.module.get_finalized_function(id)).collect()
    }

    fn free(&mut self) {
        // SAFETY: none of the code runs again.
        unsafe { std::mem::replace(&mut self.module, new_module()).free_memory() };
    }
}
