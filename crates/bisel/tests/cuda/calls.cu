// Calls of every shape. With CALLERS or CALLEES this is only that half, for the other compiler to meet.

#include "cuda.h"

typedef float Floats __attribute__((ext_vector_type(4)));
typedef u8 Bytes __attribute__((ext_vector_type(4)));
typedef int Three __attribute__((ext_vector_type(3)));
typedef _Float16 Halves __attribute__((ext_vector_type(2)));

struct Mixed { signed char small; double real; u16 shorts[3]; bool flag; };
struct Odd { u8 bytes[7]; };
struct __attribute__((packed)) Packed { u8 first; u32 word; };

#ifdef CALLERS
#define BODY(...) ;
#else
#define BODY(...) { __VA_ARGS__ }
#endif

APART short narrow(signed char a, u8 b, short c, bool d) BODY(return a * b + (d ? c : -c);)
APART bool is_odd(u64 x) BODY(return x & 1;)
APART Mixed mix(Mixed a, Odd b, u32 at) BODY(a.shorts[at % 3] += b.bytes[at % 7]; a.real *= a.small; a.flag = !a.flag; return a;)
APART Odd reverse(Odd a) BODY(Odd b; for (int i = 0; i < 7; i++) b.bytes[i] = a.bytes[6 - i]; return b;)
APART Packed repack(Packed a) BODY(return {(u8)a.word, a.word * a.first};)
APART Floats blend(Floats a, Bytes b, Three c) BODY(return a.wzyx * (float)(b.x + b.w) + (float)c.z;)
APART Halves pair(_Float16 a, __bf16 b, Halves c) BODY(return c.yx + (Halves){a, (_Float16)(float)b};)
APART __int128 widen(u32 a, __int128 b) BODY(return b * a - (b >> 70);)
APART u32 collatz(u32 n, u32 fuel) BODY(u32 own[2] = {n / 2, 3 * n + 1}; return n < 2 || !fuel ? n : collatz(own[n & 1], fuel - 1) ^ own[fuel & 1];)

#ifndef CALLEES
KERNEL(scalars) {
    const u32 x = in[ME], y = in[ME + 1];
    out[ME] = narrow(x, x >> 8, y, is_odd(y));
    __int128 wide = widen(x, (__int128)y << 90 | x);
    out[128 + ME] = fold(wide) + fold(wide >> 64);
    out[256 + ME] = collatz(x, y % 9);
}

KERNEL(aggregates) {
    const u32 x = in[ME];
    Odd odd = reverse(*(const Odd *)(in + ME));
    Mixed before = {(signed char)x, x / 8.0, {1, 2, 3}, x > 1u << 31}, after = mix(before, odd, x);
    out[ME] = fold(cast<u64>(after.real)) + after.shorts[0] * after.shorts[2] + after.flag + before.shorts[x % 3];
    Packed packed = repack({odd.bytes[2], x});
    out[128 + ME] = packed.word + packed.first;
    ((Floats *)out)[64 + ME] = blend(Floats{1, 2, (float)x, -4}, cast<Bytes>(x), Three{0, 1, (int)ME});
    out[1024 + ME] = cast<u32>(pair(ME, 1.5f, Halves{3, (_Float16)(x % 999)}));
}

static APART u32 twice(u32 x, Odd odd) { return 2 * x + odd.bytes[1]; }
static APART u32 square(u32 x, Odd odd) { return x * x + odd.bytes[6]; }
__device__ u32 (*table[2])(u32, Odd) = {twice, square};

struct Shape { virtual __device__ u32 area() const { return 0; } u32 side; };
struct Square : Shape { __device__ u32 area() const override { return side * side; } };
struct Triangle : Shape { __device__ u32 area() const override { return side * side / 2; } };

KERNEL(indirect) {
    Square square;
    Triangle triangle;
    Shape *shape = in[ME] & 2 ? (Shape *)&square : &triangle;
    shape->side = in[ME];
    out[ME] = table[in[ME] & 1](in[ME + 1], *(const Odd *)in) + shape->area();
}

// This one stands in for the driver's.
extern "C" APART int vprintf(const char *format, const char *arguments) {
    return format[1] + *(const int *)arguments + (int)*(const double *)(arguments + 8);
}
extern "C" __device__ int printf(const char *, ...);

KERNEL(printing) { out[ME] = printf("%d %f\n", in[ME], 2.5f * ME); }

// The test fills further parameters with these sizes from the random words.
extern "C" __global__ __attribute__((launch_bounds(64, 2))) void parameters_1_2_24_7_16(
    const u32 *in, u32 *out, signed char a, u16 b, Mixed read, Odd indexed, __int128 wide) {
    indexed.bytes[ME % 7]++;
    out[ME] = a * b + read.small + read.shorts[2] + indexed.bytes[in[ME] % 7] + fold(wide >> 40);
}
#endif
