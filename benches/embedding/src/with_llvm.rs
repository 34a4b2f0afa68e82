//! The program through LLVM's C interface and ORC's LLJIT, at `-O0`, with no verifier and no pass.
//!
//! A variable is an `alloca`, as LLVM's manual advises front ends.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

use crate::Peer;
use crate::program::{Function, Op, Program, Step};

/// Any of LLVM's opaque references.
type Ref = *mut c_void;
type Text = *const c_char;

const UNNAMED: Text = c"".as_ptr();
const LEVEL_NONE: c_int = 0;
const RELOCATION_PIC: c_int = 2;
const CODE_MODEL_SMALL: c_int = 3;
const SIGNED_LESS: c_int = 40;

#[link(name = "LLVM-22")]
unsafe extern "C" {
    fn LLVMInitializeX86TargetInfo();
    fn LLVMInitializeX86Target();
    fn LLVMInitializeX86TargetMC();
    fn LLVMInitializeX86AsmPrinter();
    fn LLVMGetDefaultTargetTriple() -> Text;
    fn LLVMGetTargetFromTriple(triple: Text, target: *mut Ref, error: *mut Text) -> c_int;
    fn LLVMCreateTargetMachine(
        target: Ref,
        triple: Text,
        cpu: Text,
        features: Text,
        level: c_int,
        relocation: c_int,
        model: c_int,
    ) -> Ref;
    fn LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(machine: Ref) -> Ref;
    fn LLVMOrcCreateLLJITBuilder() -> Ref;
    fn LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(builder: Ref, machine: Ref);
    fn LLVMOrcCreateLLJIT(jit: *mut Ref, builder: Ref) -> Ref;
    fn LLVMOrcLLJITGetMainJITDylib(jit: Ref) -> Ref;
    fn LLVMOrcJITDylibCreateResourceTracker(library: Ref) -> Ref;
    fn LLVMOrcResourceTrackerRemove(tracker: Ref) -> Ref;
    fn LLVMOrcReleaseResourceTracker(tracker: Ref);
    fn LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context: Ref) -> Ref;
    fn LLVMOrcCreateNewThreadSafeModule(module: Ref, context: Ref) -> Ref;
    fn LLVMOrcLLJITAddLLVMIRModuleWithRT(jit: Ref, tracker: Ref, module: Ref) -> Ref;
    fn LLVMOrcLLJITLookup(jit: Ref, address: *mut *const u8, name: Text) -> Ref;
    fn LLVMContextCreate() -> Ref;
    fn LLVMContextSetDiscardValueNames(context: Ref, discard: c_int);
    fn LLVMCreateBuilderInContext(context: Ref) -> Ref;
    fn LLVMModuleCreateWithNameInContext(name: Text, context: Ref) -> Ref;
    fn LLVMInt64TypeInContext(context: Ref) -> Ref;
    fn LLVMPointerTypeInContext(context: Ref, space: c_uint) -> Ref;
    fn LLVMFunctionType(result: Ref, params: *const Ref, count: c_uint, is_variadic: c_int) -> Ref;
    fn LLVMAddFunction(module: Ref, name: Text, ty: Ref) -> Ref;
    fn LLVMGetParam(function: Ref, index: c_uint) -> Ref;
    fn LLVMCreateBasicBlockInContext(context: Ref, name: Text) -> Ref;
    fn LLVMAppendExistingBasicBlock(function: Ref, block: Ref);
    fn LLVMPositionBuilderAtEnd(builder: Ref, block: Ref);
    fn LLVMConstInt(ty: Ref, value: u64, is_signed: c_int) -> Ref;
    fn LLVMBuildAlloca(builder: Ref, ty: Ref, name: Text) -> Ref;
    fn LLVMBuildLoad2(builder: Ref, ty: Ref, address: Ref, name: Text) -> Ref;
    fn LLVMBuildStore(builder: Ref, value: Ref, address: Ref) -> Ref;
    fn LLVMBuildGEP2(
        builder: Ref,
        ty: Ref,
        base: Ref,
        indices: *const Ref,
        count: c_uint,
        name: Text,
    ) -> Ref;
    fn LLVMBuildBinOp(builder: Ref, op: c_int, a: Ref, b: Ref, name: Text) -> Ref;
    fn LLVMBuildICmp(builder: Ref, predicate: c_int, a: Ref, b: Ref, name: Text) -> Ref;
    fn LLVMBuildCall2(
        builder: Ref,
        ty: Ref,
        callee: Ref,
        args: *const Ref,
        count: c_uint,
        name: Text,
    ) -> Ref;
    fn LLVMBuildBr(builder: Ref, target: Ref) -> Ref;
    fn LLVMBuildCondBr(builder: Ref, condition: Ref, yes: Ref, no: Ref) -> Ref;
    fn LLVMBuildRet(builder: Ref, value: Ref) -> Ref;
}

pub struct Llvm {
    jit: Ref,
    context: Ref,
    shared_context: Ref,
    builder: Ref,
    tracker: Ref,
    word: Ref,
    signature: Ref,
}

fn check(error: Ref) {
    assert!(error.is_null(), "LLVM reports an error");
}

impl Llvm {
    pub fn new() -> Llvm {
        // SAFETY: here and below, the calls follow LLVM's headers.
        unsafe {
            LLVMInitializeX86TargetInfo();
            LLVMInitializeX86Target();
            LLVMInitializeX86TargetMC();
            LLVMInitializeX86AsmPrinter();
            let (triple, mut target, mut jit) =
                (LLVMGetDefaultTargetTriple(), null_mut(), null_mut());
            assert_eq!(LLVMGetTargetFromTriple(triple, &mut target, null_mut()), 0);
            let machine = LLVMCreateTargetMachine(
                target,
                triple,
                UNNAMED,
                UNNAMED,
                LEVEL_NONE,
                RELOCATION_PIC,
                CODE_MODEL_SMALL,
            );
            let machine = LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(machine);
            let settings = LLVMOrcCreateLLJITBuilder();
            LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(settings, machine);
            check(LLVMOrcCreateLLJIT(&mut jit, settings));
            let context = LLVMContextCreate();
            LLVMContextSetDiscardValueNames(context, 1);
            let word = LLVMInt64TypeInContext(context);
            let params = [word, word, LLVMPointerTypeInContext(context, 0)];
            Llvm {
                jit,
                context,
                shared_context: LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context),
                builder: LLVMCreateBuilderInContext(context),
                tracker: null_mut(),
                word,
                signature: LLVMFunctionType(word, params.as_ptr(), 3, 0),
            }
        }
    }

    fn build(&self, function: &Function, own: Ref, declared: &[Ref]) {
        let Llvm { context, builder: f, word, signature, .. } = *self;
        // SAFETY: as above.
        unsafe {
            let new_block = || LLVMCreateBasicBlockInContext(context, UNNAMED);
            let start = |block| {
                LLVMAppendExistingBasicBlock(own, block);
                LLVMPositionBuilderAtEnd(f, block);
                block
            };
            start(new_block());
            let blocks: Vec<_> = (0..function.blocks).map(|_| new_block()).collect();
            let variables: Vec<_> =
                (0..function.variables).map(|_| LLVMBuildAlloca(f, word, UNNAMED)).collect();
            let (memory, mut values) =
                (LLVMGetParam(own, 2), Vec::with_capacity(function.steps.len()));
            let address = |index| {
                LLVMBuildGEP2(f, word, memory, &LLVMConstInt(word, index as u64, 0), 1, UNNAMED)
            };
            for &step in &function.steps {
                values.push(match step {
                    Step::Const(number) => LLVMConstInt(word, number as u64, 1),
                    Step::Param(index) => LLVMGetParam(own, index as c_uint),
                    Step::Get(variable) => LLVMBuildLoad2(f, word, variables[variable], UNNAMED),
                    Step::Set { variable, value } => {
                        LLVMBuildStore(f, values[value], variables[variable])
                    }
                    Step::Binary(op, a, b) => {
                        LLVMBuildBinOp(f, opcode(op), values[a], values[b], UNNAMED)
                    }
                    Step::Load { word: index } => LLVMBuildLoad2(f, word, address(index), UNNAMED),
                    Step::Store { word: index, value } => {
                        LLVMBuildStore(f, values[value], address(index))
                    }
                    Step::Call { function, args: [a, b] } => {
                        let args = [values[a], values[b], memory];
                        LLVMBuildCall2(f, signature, declared[function], args.as_ptr(), 3, UNNAMED)
                    }
                    Step::Start(block) => start(blocks[block]),
                    Step::Jump(block) => LLVMBuildBr(f, blocks[block]),
                    Step::IfLess { operands: [a, b], targets: [yes, no] } => {
                        let is_less = LLVMBuildICmp(f, SIGNED_LESS, values[a], values[b], UNNAMED);
                        LLVMBuildCondBr(f, is_less, blocks[yes], blocks[no])
                    }
                    Step::Return(value) => LLVMBuildRet(f, values[value]),
                });
            }
        }
    }
}

fn opcode(op: Op) -> c_int {
    match op {
        Op::Add => 8,
        Op::Sub => 10,
        Op::Mul => 12,
        Op::Shl => 20,
        Op::And => 23,
        Op::Or => 24,
        Op::Xor => 25,
    }
}

impl Peer for Llvm {
    fn compile(&mut self, program: &Program) -> Vec<*const u8> {
        let names: Vec<_> =
            (0..program.0.len()).map(|it| CString::new(format!("f{it}")).unwrap()).collect();
        // SAFETY: as above.
        unsafe {
            let module = LLVMModuleCreateWithNameInContext(c"bench".as_ptr(), self.context);
            let declare = |name: &CString| LLVMAddFunction(module, name.as_ptr(), self.signature);
            let declared: Vec<_> = names.iter().map(declare).collect();
            program
                .0
                .iter()
                .zip(&declared)
                .for_each(|(function, &own)| self.build(function, own, &declared));
            self.tracker =
                LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(self.jit));
            let module = LLVMOrcCreateNewThreadSafeModule(module, self.shared_context);
            check(LLVMOrcLLJITAddLLVMIRModuleWithRT(self.jit, self.tracker, module));
            let look_up = |name: &CString| {
                let mut address = std::ptr::null();
                check(LLVMOrcLLJITLookup(self.jit, &mut address, name.as_ptr()));
                address
            };
            names.iter().map(look_up).collect()
        }
    }

    fn free(&mut self) {
        // SAFETY: as above, and none of the code runs again.
        unsafe {
            check(LLVMOrcResourceTrackerRemove(self.tracker));
            LLVMOrcReleaseResourceTracker(self.tracker);
        }
    }
}
