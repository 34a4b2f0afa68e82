//! What no result shows: directives, scopes, names, and what is refused.

use std::process::Command;

use crate::support::{bisel, gpu, llvm, run};

const TRIPLE: &str = "target triple = \"nvptx64-nvidia-cuda\"\n";

fn compile(input: &[u8]) -> Result<String, String> {
    let mut output = Vec::new();
    bisel::compile(input, &bisel::Options::default(), &mut output).map_err(|it| it.to_string())?;
    Ok(String::from_utf8(output).unwrap())
}

/// The bitcode that `assembler` makes must give the same PTX.
fn expect_with(mut assembler: Command, ir: &str, lines: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let [source, bitcode, ptx] = ["m.ll", "m.bc", "m.ptx"].map(|name| folder.path().join(name));
    std::fs::write(&source, format!("{TRIPLE}{ir}")).unwrap();
    run(bisel().arg(&source));
    gpu::assemble(&ptx, "sm_90");
    let text = std::fs::read_to_string(&ptx).unwrap();
    let mut rest = text.as_str();
    for line in lines {
        rest = rest.split_once(line).unwrap_or_else(|| panic!("`{line}` is not next in\n{text}")).1;
    }
    run(assembler.arg(&source).arg("-o").arg(&bitcode));
    assert_eq!(compile(&std::fs::read(bitcode).unwrap()), Ok(text));
}

fn expect(ir: &str, lines: &[&str]) {
    expect_with(llvm("llvm-as"), ir, lines);
}

#[test]
fn annotations_make_kernels() {
    let ir = r#"
        define void @old(ptr %p) { ret void }
        define void @plain() { ret void }
        !nvvm.annotations = !{!0, !1, !2}
        !0 = !{ptr @old, !"maxntidy", i32 4, !"maxntidx", i32 32}
        !1 = !{ptr @old, !"kernel", i32 1, !"minctasm", i32 2}
        !2 = !{ptr @plain, !"kernel", i32 0}"#;
    let lines =
        [".visible .entry old(", ".maxntid 32, 4\n.minnctapersm 2\n", ".visible .func plain("];
    // A newer one would turn them into attributes.
    expect_with(Command::new("llvm-as-19"), ir, &lines);
}

#[test]
fn attributes_give_bounds_and_the_processor() {
    let ir = r#"define ptx_kernel void @new({ i8, double } %a, i1 %b) "nvvm.reqntid"="8,2,2" "nvvm.maxnreg"="40" "target-cpu"="sm_90" { ret void }"#;
    let header = ".entry new(.param .align 8 .b8 $param0[16], .param .b8 $param1)";
    expect(ir, &[".target sm_90\n", header, ".reqntid 8, 2, 2\n.maxnreg 40\n"]);
}

#[test]
fn atomics_keep_their_orderings_and_scopes() {
    let ir = r#"
        @count = addrspace(3) global i32 undef
        define void @f(ptr %p) {
          %a = atomicrmw add ptr addrspace(3) @count, i32 1 syncscope("block") monotonic
          %b = atomicrmw umax ptr %p, i64 7 syncscope("device") seq_cst
          %c = cmpxchg ptr %p, i32 0, i32 1 syncscope("device") release acquire
          %d = load atomic i32, ptr %p syncscope("block") acquire, align 4
          store atomic i64 0, ptr %p release, align 8
          fence syncscope("cluster") release
          store volatile i32 %d, ptr %p
          ret void
        }"#;
    let lines = [
        "atom.relaxed.cta.shared.add.u32\t%r0, [count], 1;",
        "fence.sc.gpu;\n\tatom.acq_rel.gpu.max.u64",
        "atom.acq_rel.gpu.cas.b32",
        "ld.acquire.cta.b32",
        "st.release.sys.b64",
        "fence.acq_rel.gpu;",
        "st.volatile.b32",
    ];
    expect(ir, &lines);
}

#[test]
fn only_contract_lets_the_assembler_fuse() {
    let ir = "define float @f(float %x) { %a = fmul nnan contract float %x, %x  %b = fadd fast float %a, %x
              %c = fmul nnan float %b, %x  %d = fsub float %c, %x  ret float %d }";
    expect(ir, &["\tmul.f32", "\tadd.f32", "\tmul.rn.f32", "\tsub.rn.f32"]);
}

#[test]
fn intrinsics_take_pairs_of_halves_and_shared_pointers() {
    let ir = "
        define float @f(<2 x half> %a, ptr addrspace(3) %p) {
          %m = call { i32, i32 } @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x2.trans.b16.p3(ptr addrspace(3) %p)
          %w = extractvalue { i32, i32 } %m, 1
          %b = bitcast i32 %w to <2 x half>
          %d = call { float, float, float, float } @llvm.nvvm.mma.m16n8k16.row.col.f32.f32(<2 x half> %a, <2 x half> %a,
              <2 x half> %a, <2 x half> %a, <2 x half> %b, <2 x half> %b, float 0.0, float 0.0, float 0.0, float 0.0)
          %r = extractvalue { float, float, float, float } %d, 3
          ret float %r
        }";
    expect(
        ir,
        &[
            "cvta.to.shared",
            "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16",
            ".row.col.f32.f16.f16.f32\t{",
        ],
    );
}

#[test]
fn names_stay_data() {
    let ir = r#"
        @"a; b" = private addrspace(1) global ptr @"$memcpy"
        @"$memcpy" = internal constant [2 x i8] c"%\00"
        declare i32 @vprintf(ptr, ptr)
        declare void @unused()
        define ptx_kernel void @k() {
          %f = load ptr, ptr addrspace(1) @"a; b"
          %n = call i32 @vprintf(ptr %f, ptr null)
          ret void
        }"#;
    let lines = [
        "64\n\n.extern .func (.param .b32 $result) vprintf(",
        ".b8 $1__memcpy[2] = {37};",
        ".u64 $0_a__b[1] = {generic($1__memcpy)};",
    ];
    expect(ir, &lines);
}

#[test]
fn accesses_name_their_spaces_where_that_is_certain() {
    let ir = "
        @tile = addrspace(3) global [64 x i32] undef
        define ptx_kernel void @k(ptr %from, i64 %n) {
        start:
          %tile = addrspacecast ptr addrspace(3) @tile to ptr
          br label %again
        again:
          %p = phi ptr [%from, %start], [%p.next, %again]
          %q = phi ptr [%tile, %start], [%q.next, %again]
          %either = phi ptr [%from, %start], [%q, %again]
          %x = load i32, ptr %p
          store i32 %x, ptr %q
          store i16 0, ptr %either
          %p.next = getelementptr i32, ptr %p, i64 %n
          %q.next = getelementptr i32, ptr %q, i64 1
          %more = icmp ne i32 %x, 0
          br i1 %more, label %again, label %done
        done:
          ret void
        }";
    expect(ir, &["ld.global.b32", "st.shared.b32", "st.u16"]);
}

#[test]
fn the_host_may_change_a_constant() {
    let ir = format!(
        "{TRIPLE}@c = addrspace(4) externally_initialized constant i32 5
         define i32 @f() {{ %x = load i32, ptr addrspace(4) @c  ret i32 %x }}"
    );
    let (mut options, mut output) = (bisel::Options::default(), Vec::new());
    options.opt_level = bisel::OptLevel::Speed;
    bisel::compile(ir.as_bytes(), &options, &mut output).unwrap();
    assert!(String::from_utf8(output).unwrap().contains("ld.const.b32\t%r0, [c];"));
}

#[test]
fn refusals_name_their_cause() {
    let cases = [
        ("@g = addrspace(7) global i8 0", "`addrspace(7)`"),
        ("@g = addrspace(3) global i8 1", "an initialiser for shared memory"),
        ("@g = addrspace(5) global i8 0", "a global variable in local memory"),
        ("@g = global ptr @h  @h = global ptr @g", "a cycle of addresses"),
        (
            "@g = global <{ i8, ptr }> <{ i8 0, ptr @h }>  @h = global i8 0",
            "not one aligned pointer",
        ),
        ("@g = thread_local global i8 0", "the thread-local variable `g`"),
        ("@g = global i8 0  @h = alias i8, ptr @g", "the alias `h`"),
        ("@\"a.b\" = global i8 0", "`a.b` cannot be the name"),
        ("define void @f(...) { ret void }", "a variadic function"),
        ("define void @f() { musttail call void @f()  ret void }", "`musttail`"),
        ("define void @f() { %p = alloca i8, addrspace(5)  ret void }", "`addrspace(5)` here"),
        ("define float @f(float %x) { %r = frem float %x, %x  ret float %r }", "`fmodf`"),
        (
            "define void @f() { call void @llvm.nvvm.wgmma.fence.sync.aligned()  ret void }",
            "`llvm.nvvm.wgmma.fence.sync.aligned`",
        ),
        ("define void @f() { call void @f(i32 1)  ret void }", "calls `f` with another type"),
        ("define void @f(<4 x i1> %m) { ret void }", "passing or returning"),
        ("define void @f(ptr byval([40000 x i8]) %p) { ret void }", "over 32764 bytes"),
        ("define ptx_kernel i32 @f() { ret i32 0 }", "a kernel cannot return"),
        ("define ptx_kernel void @f() { call ptx_kernel void @f()  ret void }", "calling a kernel"),
        (
            "define ptx_kernel void @f(ptr addrspace(3) %p) { ret void }",
            "parameter of type `ptr addrspace(3)`",
        ),
        ("define ptx_kernel void @f() \"nvvm.cluster_dim\"=\"2\" { ret void }", "`cluster_dim`"),
        (
            "define ptx_kernel void @f() \"nvvm.maxntid\"=\"1,1,1,1\" { ret void }",
            "`maxntid` is malformed",
        ),
        (
            "@g = global i8 0  !nvvm.annotations = !{!0}  !0 = !{ptr @g, !\"managed\", i32 1}",
            "`managed`",
        ),
        ("define void @f() \"target-cpu\"=\"sm_52\" { ret void }", "the GPU `sm_52`"),
        (
            "define void @f(ptr %p) { call void asm \"\", \"m\"(ptr %p)  ret void }",
            "the constraint `m`",
        ),
        (
            "define void @f() { call void asm \"mov $1\", \"r\"(i32 0)  ret void }",
            "`$1` is not an operand",
        ),
    ];
    for (ir, cause) in cases {
        let error = compile(format!("{TRIPLE}{ir}").as_bytes()).expect_err(ir);
        assert!(error.contains(cause), "{ir}\n{error}");
    }
}

#[test]
fn only_a_gpu_runs_it() {
    let error = bisel::Jit::object_at_level(TRIPLE.as_bytes(), bisel::OptLevel::None).unwrap_err();
    assert!(error.to_string().contains("nvptx64 cannot be loaded"), "{error}");
}

#[test]
fn other_targets_have_no_address_spaces() {
    let ir = format!("{TRIPLE}@g = addrspace(3) global i8 undef");
    let mut options = bisel::Options::default();
    options.triple = Some("aarch64-linux-gnu".into());
    let error = bisel::compile(ir.as_bytes(), &options, &mut Vec::new()).unwrap_err();
    assert!(error.to_string().contains("`addrspace(3)` is not supported"), "{error}");
}
