; Checks that a filter lets the types that it lists pass, and stops the others with a negative selector.

@_ZTIi = external constant ptr
@_ZTId = external constant ptr
@_ZTIc = external constant ptr
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare i32 @__gxx_personality_v0(...)
declare i32 @llvm.eh.typeid.for.p0(ptr)

define internal { i64, i64, i64, i64, i64, i64, i64, i64, i64 } @raise(ptr %type) {
  %exception = call ptr @__cxa_allocate_exception(i64 8)
  call void @__cxa_throw(ptr %exception, ptr %type, ptr null)
  unreachable
}

define internal i64 @filtered(ptr %type) personality ptr @__gxx_personality_v0 {
  %all = invoke { i64, i64, i64, i64, i64, i64, i64, i64, i64 } @raise(ptr %type) to label %returned unwind label %pad
returned:
  %last = extractvalue { i64, i64, i64, i64, i64, i64, i64, i64, i64 } %all, 8
  ret i64 %last
pad:
  %landed = landingpad { ptr, i32 } cleanup filter [2 x ptr] [ptr @_ZTIi, ptr @_ZTId]
  %selector = extractvalue { ptr, i32 } %landed, 1
  %stopped = icmp slt i32 %selector, 0
  br i1 %stopped, label %stop, label %pass
stop:
  ret i64 1
pass:
  resume { ptr, i32 } %landed
}

; Gives 1 if the inner filter stops the type, 2 for `double`, and 3 if the empty filter stops it.
define internal i64 @outcome(ptr %type) personality ptr @__gxx_personality_v0 {
entry:
  %inner = invoke i64 @filtered(ptr %type) to label %done unwind label %pad
pad:
  %landed = landingpad { ptr, i32 } catch ptr @_ZTIc catch ptr @_ZTId filter [0 x ptr] zeroinitializer
  %selector = extractvalue { ptr, i32 } %landed, 1
  %double = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTId)
  %caught = icmp eq i32 %selector, %double
  %stopped = icmp slt i32 %selector, 0
  %other = select i1 %stopped, i64 3, i64 0
  %outer = select i1 %caught, i64 2, i64 %other
  br label %done
done:
  %result = phi i64 [ %inner, %entry ], [ %outer, %pad ]
  ret i64 %result
}

define i32 @main() {
  %char = call i64 @outcome(ptr @_ZTIc)
  %double = call i64 @outcome(ptr @_ZTId)
  %int = call i64 @outcome(ptr @_ZTIi)
  %tens = mul i64 %double, 10
  %hundreds = mul i64 %int, 100
  %part = add i64 %char, %tens
  %all = add i64 %part, %hundreds
  %wrong = icmp ne i64 %all, 321
  %status = zext i1 %wrong to i32
  ret i32 %status
}
