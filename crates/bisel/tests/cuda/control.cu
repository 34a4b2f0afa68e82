// Branches that part the threads of a warp, and values that go round loops.

#include "cuda.h"

KERNEL(switches) {
    u32 x = in[ME], sum = 0;
    switch (x % 13) {
    case 0: sum = 5; [[fallthrough]];
    case 1: sum += in[ME + 1]; break;
    case 2: case 3: sum = x >> 3; break;
    case 5: return;
    case 8: sum = x * x; break;
    case 12: sum = in[ME + 2]; break;
    default: sum = ~x;
    }
    switch ((signed char)(x >> 8) >> 5) {
    case -4: sum ^= in[1]; break;
    case -1: sum -= in[2]; break;
    case 2: sum *= in[3]; break;
    }
    switch ((u64)(x >> 29) << 61) {
    case 1ul << 63: sum += in[4]; break;
    case 1ul << 61: sum /= 3; break;
    case 7ul << 61: sum |= in[5]; break;
    }
    out[ME] = sum;
}

KERNEL(loops) {
    u32 a = in[ME], b = in[ME + 1], c = 1, before = 0;
    bool odd = false;
#pragma nounroll
    for (u32 turns = a % 11; turns; turns--) {
        u32 first = a;
        before = c;
        a = b, b = c, c = first;
        odd = !odd;
        if (a % 7 == 0) break;
        if (b % 3 == 0) continue;
        for (u32 left = b % 4; left--;) out[128 + ME] += in[left] ^ a;
    }
    out[ME] = a + 3 * b + 5 * c + 7 * before + odd;
}

KERNEL(tangled) {
    u32 x = in[ME] % 1000, steps = 0;
    if (x & 1) goto second;
first:
    x = x * 3 + 1, steps++;
second:
    x /= 2, steps += 16;
    if (x & 1 && steps < 200) goto first;
    if (x > 4 && steps < 200) goto second;
    if (x == 123456789) __builtin_trap();
    out[ME] = x << 10 | steps;
}
