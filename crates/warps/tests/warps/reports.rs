//! Each kind of report, beside the nearest code that is right.

use crate::{HEADER, Program};

/// The code starts at line 10, and runs in 64 threads. `%mine` and `%out` are the thread's words
/// in shared and global memory, and `%other` is that of the same lane in the other warp.
fn kernel(code: &str) -> String {
    format!(
        "{HEADER}.extern .shared .align 16 .b8 words[]; .const .u32 seven = 7;
        .entry k(.param .u64 out) .maxntid 64 {{
        .reg .b32 %t, %r, %s, %base, %mine, %other; .reg .b64 %all, %out, %d; .reg .pred %low, %first, %p;
        mov.u32 %t, %tid.x; ld.param.u64 %all, [out]; mad.wide.u32 %out, %t, 4, %all; mov.u32 %base, words;
        mad.lo.u32 %mine, %t, 4, %base; xor.b32 %other, %t, 32; mad.lo.u32 %other, %other, 4, %base;
        and.b32 %r, %t, 16; setp.eq.u32 %low, %r, 0; setp.lt.u32 %first, %t, 32;
        {code}
        }}"
    )
}

#[track_caller]
fn gives(code: &str, expected: impl Fn(u32) -> u32) {
    let code = format!("{code} st.global.u32 [%out], %r;");
    let words = Program::new(&kernel(&code)).run("k", [2, 64], 64, &[]).unwrap();
    assert_eq!(words, (0..64).map(expected).collect::<Vec<_>>());
}

#[track_caller]
fn reports(code: &str, expected: &[&str]) {
    let report = Program::new(&kernel(code)).run("k", [2, 64], 64, &[]).unwrap_err();
    assert!(expected.iter().all(|part| report.contains(part)), "{report}");
}

const WRITE: &str = "st.shared.u32 [%mine], %t;\n";
const READ_OTHER: &str = "ld.shared.u32 %r, [%other];\n";
const COPY: &str = "st.global.u32 [%out], %t; cp.async.ca.shared.global [%mine], [%out], 4; cp.async.commit_group;\n";

#[test]
fn races_between_warps() {
    gives(&format!("{WRITE} bar.sync 0; {READ_OTHER}"), |t| t ^ 32);
    reports(
        &format!("{WRITE} @!%first {READ_OTHER}"),
        &[
            "kernel `k`, block [0, 0, 0], line 11, `@!%first ld.shared.u32 %r, [%other];`: thread 32 reads 4 bytes \
           of shared memory at 0x110: a race with the write of thread 0 at line 10, with no barrier between \
           them: that is offset 0 of `words` of 256 bytes",
        ],
    );
    reports(&format!("{WRITE} bar.sync 0; {READ_OTHER} {WRITE}"), &["line 11", "race"]);
    reports(
        &format!("{WRITE} bar.sync 0; @%first {READ_OTHER} {WRITE}"),
        &["line 12", "thread 32 writes", "race with the read of thread 0 at line 11"],
    );
    reports("st.shared.u32 [%base], %t;", &["thread 1 writes", "race with the write of thread 0"]);
}

#[test]
fn a_writer_that_also_read_does_not_hide_other_readers() {
    let code = "bar.sync 0; ld.shared.u32 %r, [%base]; bar.warp.sync -1; setp.eq.u32 %p, %t, 63;
                @%p st.shared.u32 [%base], 0;";
    reports(&format!("{WRITE} {code}"), &["thread 63 writes", "race with the read of thread 0"]);
}

#[test]
fn lanes_are_ordered_only_by_a_barrier() {
    let neighbour = "xor.b32 %s, %t, 1; mad.lo.u32 %s, %s, 4, %base; ld.shared.u32 %r, [%s];";
    reports(
        &format!("{WRITE} {neighbour}"),
        &["thread 0 reads", "race with the write of thread 1"],
    );
    gives(&format!("{WRITE} bar.warp.sync -1; {neighbour}"), |t| t ^ 1);
    gives(&format!("{WRITE} @%low bar.warp.sync -1; @!%low bar.warp.sync -1; {neighbour}"), |t| {
        t ^ 1
    });
    let parities = "and.b32 %s, %t, 1; shl.b32 %s, 0x55555555, %s; bar.warp.sync %s;";
    reports(&format!("{WRITE} {parities} {neighbour}"), &["race"]);
}

#[test]
fn bytes_of_one_word_do_not_race() {
    gives(
        "add.u32 %s, %base, %t; st.shared.u8 [%s], %t; bar.sync 0; ld.shared.u32 %r, [%base+4];",
        |_| 0x07060504,
    );
}

#[test]
fn atomics_race_only_with_plain_accesses() {
    let count = format!("{WRITE} bar.sync 0; red.shared.add.u32 [%base], 1;");
    gives(&format!("{count} bar.sync 0; ld.shared.u32 %r, [%base];"), |_| 64);
    reports(&format!("{count} ld.shared.u32 %r, [%base];"), &["race with the write"]);
}

#[test]
fn a_producer_may_arrive_without_waiting() {
    gives(
        &format!(
            "{WRITE} mov.u32 %r, %t; @%first bar.arrive 1, 64; @!%first bar.sync 1, 64; @!%first {READ_OTHER}"
        ),
        |t| t % 32,
    );
    reports(
        &format!(
            "{WRITE} @!%first bar.arrive 1, 64; @%first bar.sync 1, 64; @!%first {READ_OTHER}"
        ),
        &["race"],
    );
}

#[test]
fn copies_arrive_at_the_wait() {
    let read = "ld.shared.u32 %r, [%mine];";
    gives(&format!("{COPY} cp.async.wait_group 0; {read}"), |t| t);
    gives(
        &format!("{COPY} cp.async.commit_group; cp.async.wait_group 1; bar.sync 0; {READ_OTHER}"),
        |t| t ^ 32,
    );
    let in_flight =
        &["line 11", "race with the cp.async of thread 0 at line 10, which is still in flight"];
    reports(&format!("{COPY} bar.sync 0; {read}"), in_flight);
    reports(&format!("{COPY} cp.async.wait_group 1; {read}"), in_flight);
    reports(&format!("{COPY} {WRITE}"), in_flight);
    reports(
        &format!("cp.async.ca.shared.global [%mine], [%out], 4;\ncp.async.wait_group 0; {read}"),
        in_flight,
    );
    reports(
        &format!("{COPY} bar.sync 0; cp.async.wait_all; @%first bra done; {READ_OTHER} done:"),
        &["race"],
    );
    reports(&format!("{WRITE} bar.sync 0; @%first {READ_OTHER} {COPY}"), &["race with the read"]);
}

#[test]
fn copies_fill_with_zeros() {
    let copy = |operands| {
        format!(
            "{WRITE} st.global.u32 [%out], -1; cp.async.ca.shared.global [%mine], {operands};
                 cp.async.wait_all; ld.shared.u32 %r, [%mine];"
        )
    };
    gives(&copy("[%out], 4, 3"), |_| 0xff_ffff);
    gives(&copy("[%out+4096], 4, 0"), |_| 0);
    gives(&copy("[%out], 4, %first"), |t| if t < 32 { 0 } else { u32::MAX });
    reports(&copy("[%out], 4, %t"), &["thread 5 has a source of 5 bytes for a copy of 4"]);
    reports(
        "cp.async.cg.shared.global [%base], [%all+8], 16;",
        &["global memory", "no multiple of 16"],
    );
    reports(
        "cp.async.cg.shared.global [%base+8], [%all], 16;",
        &["shared memory", "no multiple of 16"],
    );
}

#[test]
fn shared_memory_starts_unwritten_in_each_block() {
    let code = format!(
        "mov.u32 %s, %ctaid.x; setp.eq.u32 %p, %s, 0; @%p {WRITE} bar.sync 0; {READ_OTHER}"
    );
    reports(
        &code,
        &["block [1, 0, 0]", "thread 0 reads", "nothing has written there: that is offset 128"],
    );
}

#[test]
fn stray_accesses() {
    reports(
        "st.shared.u32 [%mine+4], 0;",
        &["thread 63 writes", "out of bounds", "offset 256 of `words`"],
    );
    reports(
        ".shared .u32 one; st.shared.u32 [one+-4], 0;",
        &["out of bounds", "offset -4 of `one` of 4 bytes"],
    );
    reports(
        "st.global.u32 [%out+4], 0;",
        &["thread 63 writes", "offset 256 of an allocation of 256 bytes"],
    );
    reports("ld.global.v2.u32 {%r, %s}, [%out];", &["thread 1 reads 8 bytes", "misaligned"]);
    reports(
        "cvt.u64.u32 %d, %mine; ld.u32 %r, [%d];",
        &["global memory", "nothing is allocated there"],
    );
    reports(".local .u32 own; st.local.u32 [own+4], 0;", &["outside the thread's stack"]);
    gives("cvta.const.u64 %d, seven; isspacep.const %p, %d; @%p ld.u32 %r, [%d];", |_| 7);
    reports("ld.const.u32 %r, [%out];", &["an address of another space"]);
    reports("alloca.u64 %d, 1000000;", &["thread 0 overflows its stack"]);
    reports("cvta.const.u64 %d, seven; st.u32 [%d], 0;", &["read-only"]);
}

#[test]
fn divergence() {
    let shuffle = "shfl.sync.bfly.b32 %r, %t, 16, 31, -1;\n";
    // The low lanes are still far away when the others get there.
    gives(&format!("@%low bra far; back: {shuffle} bra done; far: bra back; done:"), |t| t ^ 16);
    reports(&format!("@%low {shuffle}"), &["line 10", "thread 0 reads lane 16, which has exited"]);
    reports(
        &format!("@%low {shuffle} @!%low {shuffle}"),
        &["lanes that must meet never do", "threads 0-15 at line 10", "threads 16-31 at line 11"],
    );
    reports(
        "vote.sync.any.pred %p, %low, 0xffff;",
        &["the mask of members leaves out threads 16-31"],
    );
    reports(
        "@%low ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r}, [%base];",
        &["whole warp, but threads 16-31"],
    );
    reports("@%low bra.uni done; done:", &["threads 0-15 would jump, but not threads 16-31"]);
}

#[test]
fn barriers_under_divergence() {
    gives("mov.u32 %r, 1; @%low ret; bar.sync 0;", |t| t >> 4 & 1);
    gives(&format!("{WRITE} @%low barrier.sync 0; @!%low barrier.sync 0; {READ_OTHER}"), |t| {
        t ^ 32
    });
    reports("@%low bar.sync 0;\n@!%low bar.sync 0;", &["divergence", "threads 16-31 at line 11"]);
    reports(
        "@%first bar.sync 0;\n@!%first bar.sync 0;",
        &["threads 32-63", "other warps are at the barrier at line 10"],
    );
    reports(
        &format!("@%low bar.sync 0; {WRITE}"),
        &["threads 16-31 went past the barrier at line 10"],
    );
}

#[test]
fn deadlocks_and_traps() {
    reports(
        "selp.u32 %s, 0, 1, %first; bar.sync %s;",
        &["deadlock: barrier 0 needs the whole block"],
    );
    reports("bar.sync 1, 96;", &["deadlock: barrier 1 needs 96 threads, and holds the warps 0, 1"]);
    reports("@!%low trap;", &["a trap in threads 16-31"]);
    reports("table: .branchtargets on, on; brx.idx %t, table; on:", &["thread 2 has the index 2"]);
}

#[test]
fn launches_beyond_the_limits() {
    let more = ".entry exact() .reqntid 32, 2 { ret; }\n.entry any() { ret; }";
    let Program { mut gpu, module } = Program::new(&(kernel("") + more));
    assert_eq!(gpu.launch(module, "exact", [1; 3], [32, 2, 1], 163 << 10, &[]), Ok(()));
    for (entry, grid, block, shared, expected) in [
        ("k", [1; 3], [65, 1, 1], 0, "more than its .maxntid of 64"),
        ("k", [1; 3], [64, 1, 1], 0, "its parameters have [8] bytes, not []"),
        ("exact", [1; 3], [64, 1, 1], 0, "not its .reqntid of [32, 2, 1]"),
        ("any", [1; 3], [64, 32, 1], 0, "2048 threads has more than 1024"),
        ("any", [1, 65536, 1], [1; 3], 0, "a grid of [1, 65536, 1]"),
        ("any", [0, 1, 1], [1; 3], 0, "is empty"),
        ("any", [1; 3], [1; 3], 164 << 10, "sm_80 has 166912"),
        ("none", [1; 3], [1; 3], 0, "no kernel `none`"),
    ] {
        let report = gpu.launch(module, entry, grid, block, shared, &[]).unwrap_err();
        assert!(report.contains(expected), "{report}");
    }
}
