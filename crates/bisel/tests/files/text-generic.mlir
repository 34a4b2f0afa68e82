// The stored format of generic SSA. If this no longer reads the same, the format has a new version.
// flags: -run-pass=none
// flags: -run-pass=none -mlir-print-op-generic
module attributes {
  bisel.format = 1,
  bisel.triple = "x86_64-unknown-linux-gnu",
  bisel.comdats = [["group", true]],
  bisel.constructors = [{function = @f, priority = 65535}],
  bisel.unit = {dwarf_version = 5, file = 2}
} {
  bisel.func @f(%p: i64, %small: i8) -> f32 attributes {
    params = ["ptr", {type = i8, extension = "sign"}],
    slots = [{size = 16, align = 16}],
    imports = ["memcpy"],
    asms = [{text = "nop"}],
    landings = [{cleanup, clauses = [["catch", @"odd \22name\22"]]}],
    subprogram = 3
  } {
    bisel.node 4 {tag = 52, name = 1, scope = 3}
    %slot = bisel.slot 0 : i64
    %lanes = bisel.bytes "0x01000000020000000300000004000000" : vector<4xi32>
    %nan = bisel.const 0x7FC00000 : f32
    %tenth = bisel.const 0.1 : f32
    %one = bisel.const -1 : i8
    %copy = bisel.symbol @import::@memcpy : i64
    %nop = bisel.asm 0 : i64
    bisel.store %lanes, %slot {align = 16, volatile} : vector<4xi32>, i64 loc(fused<[3]>["":7:2])
    bisel.bind {variable = 4, value = "small", width = 8}
    %old = bisel.atomic_add %small, %p {ordering = "acquire"} : (i8, i64) -> i8
    %less = bisel.icmp %old, %one, "slt" : (i8, i8) -> i1
    bisel.call %nop : i64
    bisel.branch %less, ^call, ^end(%tenth : f32) {odds = 100} : i1
  ^call:
    %pair:2 = bisel.call %copy, %p {named_params = 1} : (i64, i64) -> (i64, f32)
    bisel.invoked ^end(%pair#1 : f32), ^pad
  ^pad:
    %exception, %selector = bisel.landing_pad 0 : () -> (i64, i32)
    bisel.switch %small, %one, ^end(%nan : f32), ^never : i8, i8
  ^never:
    bisel.unreachable
  ^end(%result: f32):
    bisel.return %result : f32
  }

  bisel.code @f {linkage = "weak", comdat = 0, personality = @personality}
  bisel.declare @personality {function}
  bisel.data @"odd \22name\22" {size = 9, bytes = "\00\00\00\00\00\00\00\00\FF", relocations = [{size = 8, symbol = @f}]}
  bisel.alias @other {name = "", linkage = "private", target = @f, offset = 4}
  bisel.node 1 {text = "a.c"}
  bisel.node 2 {tag = 41, name = 1}
  bisel.node 3 {tag = 46, file = 2, line = 6}
}
