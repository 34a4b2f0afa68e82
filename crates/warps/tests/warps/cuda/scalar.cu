// Each thread computes words from its number. Built for the host, it writes the same words.
#ifdef __CUDA__
#include "prelude.h"
#else
#define DEVICE
#define CONSTANT
#endif
#define CALLED DEVICE __attribute__((noinline))

using u32 = unsigned;
using u64 = unsigned long long;
constexpr u32 THREADS = 100, WORDS = 256;

struct Out {
    u32 *next;
    u64 state;

    DEVICE u64 random() {
        state = state * 6364136223846793005 + 1442695040888963407;
        return state ^ state >> 29;
    }
    DEVICE void word(u64 value) { *next++ = u32(value) ^ u32(value >> 32) * 31; }
    template <class F> DEVICE void real(F value) {
        word(value != value ? 1 : __builtin_bit_cast(u64, double(value)));
    }
};

template <class T> CALLED void integers(Out &out) {
    T a = T(out.random()), b = T(T(out.random()) >> (out.random() % (8 * sizeof(T) - 1))) | 2;
    int amount = out.random() % (8 * sizeof(T));
    T result;
    out.word(__builtin_add_overflow(a, b, &result) + u64(result) * 2);
    out.word(__builtin_sub_overflow(a, b, &result) + u64(result) * 2);
    out.word(__builtin_mul_overflow(a, b, &result) + u64(result) * 2);
    out.word(b == T(-1) ? 0 : u64(a / b) * 3 + u64(a % b));
    out.word(u64(a / 7) + u64(a % 10));
    out.word(u64(a >> amount) ^ T(u64(a) << amount));
    out.word(u64(a < b ? a : b) + (a >= 0) + (a >> 3 & 15));
    out.word(__builtin_elementwise_add_sat(a, b));
    out.real(float(a));
    out.real(double(b));
}

CALLED void bits(Out &out) {
    u64 a = out.random(), b = out.random() >> (a & 63) | 1;
    out.word(__builtin_clzll(b) + 64 * __builtin_ctzll(a | 1ull << 63) + 4096 * __builtin_popcountll(a));
    out.word(__builtin_bswap64(a) + __builtin_bitreverse32(a) + __builtin_bswap16(b));
    out.word(__builtin_rotateleft64(a, b) + __builtin_rotateright32(a, b));
    __int128 wide = __int128((long long)a) * __int128(b) + (__int128(a >> 9) << (b & 63)) - b;
    out.word(u64(wide >> 64) + u64(wide));
    out.word(u64(wide / __int128(b + 2)));
}

template <class F> CALLED void reals(Out &out) {
    const float odd[] = {0, -0.0f, __builtin_inff(), __builtin_nanf(""), 1e-40f, 6e-8f, 2.5f, -65504};
    F a = F(int(out.random()) / 3e6f), b = F(int(out.random()) / 7e8f);
    out.word(int(a) + (long long)b + u32(a < 0 ? -a : a));
    if (out.random() % 3 == 0) b = F(odd[out.random() % 8]);
    out.real(F(a + b));
    out.real(F(a - b));
    out.real(F(a * b));
    out.real(F(a / b));
    out.real(F(-b));
    out.real(__builtin_elementwise_copysign(a, b));
    out.real(__builtin_elementwise_minnum(a, b));
    out.real(__builtin_elementwise_maximum(a, b));
    out.real(__builtin_elementwise_floor(b));
    out.real(__builtin_elementwise_roundeven(b));
    out.real(__builtin_elementwise_round(b));
    out.word((a < b) + 2 * (a >= b) + 4 * (a != b) + 8 * !(a > b));
    if constexpr (sizeof(F) > 2) {
        out.real(__builtin_elementwise_fma(a, b, a));
        out.real(__builtin_elementwise_sqrt(b));
        out.real(float(b));
    }
}

CALLED void pairs(Out &out) {
    using Halves = _Float16 __attribute__((ext_vector_type(2)));
    using Bytes = signed char __attribute__((ext_vector_type(4)));
    using Shorts = short __attribute__((ext_vector_type(2)));
    Halves a = __builtin_bit_cast(Halves, u32(out.random())), b = __builtin_bit_cast(Halves, u32(out.random()));
    Halves c = a < b ? a * b : a + b.yx;
    out.real(c.x);
    out.real(c.y);
    Bytes bytes = __builtin_bit_cast(Bytes, u32(out.random()));
    out.word(__builtin_bit_cast(u32, Bytes(bytes.wzyx >> 2 ^ bytes)));
    Shorts shorts = __builtin_bit_cast(Shorts, u32(out.random()));
    out.word(__builtin_bit_cast(u32, __builtin_elementwise_max(shorts, shorts.yx >> 1)));
}

struct Mixed {
    signed char small;
    double real;
    short more[3];
};

CALLED Mixed twist(Mixed mixed, signed char by) {
    mixed.more[by & 1] ^= mixed.small;
    return {by, mixed.real * by, {mixed.more[2], mixed.more[0], mixed.more[1]}};
}

CALLED u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

CALLED u32 collatz(u32 n) {
    u32 steps = 0;
    for (n += 1; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

CALLED u32 on_the_stack(u32 n) {
    volatile u32 *squares = (u32 *)__builtin_alloca(4 * (n + 1));
    for (u32 i = 0; i <= n; i++) squares[i] = i * i + fibonacci(i % 3);
    return squares[n / 2];
}

DEVICE u32 (*functions[])(u32) = {fibonacci, collatz, on_the_stack};
CONSTANT short primes[] = {2, 3, 5, -7, 11, 13};
DEVICE double weights[4] = {0.25, -1e100};
DEVICE struct __attribute__((packed)) {
    char tag;
    double *weight;
} packed = {'p', &weights[1]};
DEVICE const char *names[] = {"zero", "one", "two"};

CALLED void control(Out &out, u32 thread) {
    out.word(functions[thread % 3](thread % 11));
    out.word(primes[thread % 6] + names[thread % 3][thread % 4] + packed.tag);
    out.real(*packed.weight + weights[thread % 4]);
    Mixed mixed = twist({-3, 1.5, {1, -2, short(thread)}}, (signed char)(thread * 5));
    out.real(mixed.real + mixed.small + mixed.more[0] + 3 * mixed.more[1] + 7 * mixed.more[2]);
    for (u32 round = 0; round < 3; round++) {
        switch (out.random() % 9) {
        case 0: out.word(collatz(thread)); break;
        case 1: out.word(fibonacci(5)); [[fallthrough]];
        case 2: out.word(thread); break;
        case 3: continue;
        case 4: out.real(thread * 0.1); break;
        case 5: return;
        case 7: out.random(); break;
        default: out.word(round);
        }
    }
}

DEVICE void compute(u32 *words, u32 thread) {
    Out out = {words + thread * WORDS, thread};
    integers<signed char>(out), integers<unsigned char>(out);
    integers<short>(out), integers<unsigned short>(out);
    integers<int>(out), integers<u32>(out), integers<long long>(out), integers<u64>(out);
    reals<float>(out), reals<double>(out), reals<_Float16>(out);
    bits(out), pairs(out), control(out, thread);
}

#ifdef __CUDA__
KERNEL scalar(u32 *words) { compute(words, BLOCK * THREADS / 2 + THREAD); }
#else
#include <stdio.h>

int main() {
    static u32 words[THREADS * WORDS];
    for (u32 thread = 0; thread < THREADS; thread++) compute(words, thread);
    return fwrite(words, sizeof words, 1, stdout) != 1;
}
#endif
