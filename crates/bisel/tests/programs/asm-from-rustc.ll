; targets: x86_64
; Assembly as rustc and other front ends write it: Intel syntax, clobbers as unused outputs, naked
; functions as module assembly, labels, and unwinding out of assembly.

module asm ".intel_syntax"
module asm ".pushsection .text.naked_add,\22ax\22, @progbits"
module asm ".balign 4"
module asm ".globl naked_add"
module asm ".type naked_add, @function"
module asm "naked_add:"
module asm "lea rax, [rdi + rsi]"
module asm "ret"
module asm ".size naked_add, . - naked_add"
module asm ".popsection"
module asm ".att_syntax"

@hidden = private constant i64 41
@_ZTIi = external constant ptr

declare i64 @naked_add(i64, i64)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare i32 @__gxx_personality_v0(...)

define internal void @throw() {
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
}

define internal i64 @catch(i64 %x) personality ptr @__gxx_personality_v0 {
entry:
  %kept = mul i64 %x, 3
  invoke void asm sideeffect inteldialect unwind "call ${0:c}", "s,~{memory}"(ptr @throw)
      to label %done unwind label %pad
pad:
  %before = phi i64 [ %kept, %entry ]
  %caught = landingpad { ptr, i32 } catch ptr null
  %sum = add i64 %before, %x
  ret i64 %sum
done:
  ret i64 0
}

define internal i32 @branch(i32 %x) {
entry:
  %y = callbr i32 asm inteldialect "lea ${0:k}, [${1:q} + 1]\0Atest ${1:k}, ${1:k}\0Ajz ${2:l}", "=&r,r,!i,~{flags}"(i32 %x)
      to label %join [label %zero]
zero:
  %more = add i32 %y, 100
  br label %join
join:
  %result = phi i32 [ %y, %entry ], [ %more, %zero ]
  ret i32 %result
}

define i32 @main(i32 %one) {
  %pair = alloca i128, align 16
  store i128 5, ptr %pair
  %cpuid = call { i32, i32, i32, i32 } asm sideeffect inteldialect "mov ${0:q}, rbx\0Acpuid\0Axchg ${0:q}, rbx",
      "=&r,=&{ax},=&{cx},=&{dx},1,2,~{memory}"(i32 %one, i32 0)
  %features = extractvalue { i32, i32, i32, i32 } %cpuid, 3
  %sse2 = and i32 %features, 67108864
  %ok1 = icmp ne i32 %sse2, 0

  %swap = call { i64, i64, i64, i8 } asm sideeffect inteldialect
      "xchg r8, rbx\0Alock cmpxchg16b xmmword ptr [rsi]\0Asetne cl\0Amov rbx, r8",
      "=&{r8},=&{ax},=&{dx},={cl},0,{cx},1,2,{si},~{flags},~{memory}"(i64 7, i64 1, i64 5, i64 0, ptr %pair)
  %failed = extractvalue { i64, i64, i64, i8 } %swap, 3
  %stored = load i128, ptr %pair
  %ok2 = icmp eq i8 %failed, 0
  %ok3 = icmp eq i128 %stored, 18446744073709551623

  %call = call { i64, i32, i32, i32, float, float, i16 } asm sideeffect inteldialect
      "mov rsi, qword ptr [rip + ${8:c}]\0Acall ${7:c}",
      "={ax},={di},={si},={r11},={xmm0},={xmm15},={k1},s,s,{di},~{st},~{st(1)},~{xmm16}"(ptr @naked_add, ptr @hidden, i64 1)
  %sum = extractvalue { i64, i32, i32, i32, float, float, i16 } %call, 0
  %ok4 = icmp eq i64 %sum, 42

  %root = call double asm inteldialect "sqrtsd ${0:x}, ${0:x}", "=&x,0"(double 16.0)
  %ok5 = fcmp oeq double %root, 4.0
  call void asm sideeffect "", "r,r,r,~{memory}"({ ptr, i64 } zeroinitializer, <16 x i32> zeroinitializer, i256 1)
  %wide = call i128 asm "/* $0 */", "=r,0"(i128 %stored)
  %ok6 = icmp eq i128 %wide, %stored

  %stack = call ptr asm "mov $1, $0", "=r,{rsp}"(ptr undef)
  %below = icmp ule ptr %stack, %pair
  %real = icmp ne ptr %stack, null
  %ok9 = and i1 %real, %below

  %taken = call i32 @branch(i32 0)
  %passed = call i32 @branch(i32 %one)
  %both = add i32 %taken, %passed
  %ok7 = icmp eq i32 %both, 103
  %caught = call i64 @catch(i64 5)
  %ok8 = icmp eq i64 %caught, 20

  %r9 = select i1 %ok9, i32 0, i32 9
  %r8 = select i1 %ok8, i32 %r9, i32 8
  %r7 = select i1 %ok7, i32 %r8, i32 7
  %r6 = select i1 %ok6, i32 %r7, i32 6
  %r5 = select i1 %ok5, i32 %r6, i32 5
  %r4 = select i1 %ok4, i32 %r5, i32 4
  %r3 = select i1 %ok3, i32 %r4, i32 3
  %r2 = select i1 %ok2, i32 %r3, i32 2
  %r1 = select i1 %ok1, i32 %r2, i32 1
  ret i32 %r1
}
