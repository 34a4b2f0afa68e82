// Builtins in the manner of a language's runtime.
const std = @import("std");

const List = extern struct { items: [*]i64, length: usize, capacity: usize };

extern fn scaled(x: i64) i64;

threadlocal var calls: u32 = 0;

export fn list_new(count: i64) List {
    const items = std.heap.page_allocator.alloc(i64, @intCast(count)) catch @panic("no memory");
    for (items, 0..) |*item, index| item.* = @mod(scaled(@intCast(index)) * 7919, 101) - 50;
    return .{ .items = items.ptr, .length = items.len, .capacity = items.len };
}

export fn list_digest(list: List) i64 {
    const items = list.items[0..list.length];
    std.mem.sort(i64, items, {}, std.sort.asc(i64));
    var text: [4096]u8 = undefined;
    const written = std.fmt.bufPrint(&text, "{any} {d}", .{ items, @as(f64, @floatFromInt(items[0])) / 8 }) catch unreachable;
    // Zig writes these wide constants in a way that LLVM's versions read differently.
    const wide: i128 = @as(i128, items[0]) * 0x1234_5678_9abc_def0_1234;
    const low = wide & std.math.maxInt(u64);
    const mixed = @divTrunc(low + (1 << 63), 1000) - @rem(wide, -(1 << 64) + 5) + @divTrunc(wide, -1 - (1 << 70));
    calls += 1;
    return @as(i64, @truncate(mixed ^ (mixed >> 64))) ^ @as(i64, @bitCast(std.hash.Wyhash.hash(calls, written)));
}

export fn never_used() void {
    @extern(*const fn () callconv(.c) void, .{ .name = "defined_nowhere", .linkage = .weak }).?();
}
