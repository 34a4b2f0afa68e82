// Variables and pointers in every kind of memory.

#include "cuda.h"

struct Entry { u8 tag; const u32 *where; const char *name; };

__constant__ u32 primes[8] = {2, 3, 5, 7, 11};
__constant__ double scale = 0.375;
__device__ u32 numbers[128] = {9, 8, 7};
__device__ u64 zeros[128];
__device__ Entry entries[2] = {{1, numbers + 2, "one"}, {200, numbers, "the other"}};
__device__ const Entry *last = entries + 1;
static __device__ const short squares[5] = {0, -1, 4, -9, 16};

KERNEL(variables) {
    const Entry &entry = in[ME] & 1 ? *last : entries[0];
    zeros[ME] += in[ME];
    out[ME] = primes[in[ME] % 8] * primes[4] + *entry.where * entry.tag + entry.name[ME % 3] + squares[ME % 5];
    out[128 + ME] = in[ME] * scale + fold(zeros[ME]);
}

KERNEL(shared) {
    __shared__ u32 fixed[64];
    __shared__ volatile u16 flag;
    extern __shared__ double sized[];
    fixed[threadIdx.x] = in[ME];
    sized[threadIdx.x] = in[ME + 1];
    if (threadIdx.x == 7) flag = in[0];
    __syncthreads();
    for (u32 step = 32; step; step /= 2) {
        if (threadIdx.x < step) fixed[threadIdx.x] += fixed[threadIdx.x + step];
        __syncthreads();
    }
    out[ME] = fixed[0] + flag + (u32)(sized[63 - threadIdx.x] / 3);
}

APART u32 through(const u32 *pointer) {
    return *pointer + __nvvm_isspacep_shared(pointer) + 2 * __nvvm_isspacep_local(pointer);
}

KERNEL(generic) {
    __shared__ u32 common[64];
    u32 own[9];
    for (u32 index = 0; index < 9; index++) own[index] = in[ME + index];
    common[threadIdx.x] = ~in[ME];
    const u32 *choices[] = {in + ME, common + threadIdx.x, own + in[ME] % 9, primes + ME % 8};
    out[ME] = through(choices[in[ME + 1] % 4]);
    out[128 + ME] = *choices[ME % 4] + __nvvm_ldg_ui(in + ME);
}

// Integers lead from one space to another.
KERNEL(distances) {
    __shared__ u32 common[64];
    common[threadIdx.x] = ME;
    volatile u64 distance = (u64)in - (u64)common;
    union { const u32 *pointer; u64 bits; } punned = {common + threadIdx.x};
    punned.bits += distance;
    out[ME] = *punned.pointer + 3 * *(const u32 *)((u64)(common + 1) + distance);
    out[128 + ME] = *(const u32 *)((u64)(in + threadIdx.x) - distance);
}

typedef __attribute__((address_space(3))) u32 *Near;

KERNEL(casts) {
    __shared__ u32 common[64];
    u32 address = (u32)(u64)(Near)(common + threadIdx.x);
    asm volatile("st.shared.b32 [%0], %1;" : : "r"(address), "r"(in[ME]) : "memory");
    __syncthreads();
    u32 other = (u32)(u64)(Near)common + 4 * (63 - threadIdx.x);
    out[ME] = *(Near)(u64)other + through((u32 *)(Near)(u64)other) + (address - other);
}

struct __attribute__((packed)) Packed { u8 first; u64 wide; u16 narrow; float real; _Float16 half; };
struct Large { u32 words[40]; u8 tail[3]; };

KERNEL(copies) {
    Packed packed = ((const Packed *)in)[ME];
    Packed *target = (Packed *)(out + 1024) + ME;
    target->wide = ((const Packed *)in)[ME + 1].wide + packed.narrow;
    target->narrow = packed.wide;
    target->real = packed.real;
    target->half = packed.half;

    Large large = *(const Large *)(in + ME);
    alignas(64) u8 bytes[96];
    __builtin_memset(bytes, in[ME], 96);
    __builtin_memset(bytes + ME % 4, 7, in[ME] % 23);
    __builtin_memcpy(bytes + 32, (const u8 *)&large + ME % 5, in[ME] % 41);
    __builtin_memmove(bytes + in[ME + 1] % 16, bytes + in[ME + 2] % 16, in[ME] % 70);
    u32 sum = (u64)bytes % 64 + large.tail[ME % 3];
    for (u8 byte : bytes) sum = sum * 31 + byte;
    out[ME] = sum;
}
