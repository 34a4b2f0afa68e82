// Threads that work together.
#include "prelude.h"

extern "C" DEVICE int vprintf(const char *, const char *);
extern "C" DEVICE int printf(const char *, ...);

// Lanes get here by different paths, and at different times.
DEVICE __attribute__((noinline)) unsigned scan_warp(unsigned value) {
    for (int by = 1; by < 32; by *= 2) {
        unsigned below = __nvvm_shfl_sync_up_i32(-1, value, by, 0);
        if (THREAD % 32 >= by) value += below;
    }
    return value;
}

// The running sums of the odd parts, within each block of 128.
KERNEL scan(unsigned *sums, const unsigned *values) {
    SHARED unsigned totals[4];
    unsigned at = BLOCK * 128 + THREAD, value = values[at];
    while (value % 2 == 0) value /= 2;
    value = scan_warp(value);
    if (THREAD % 32 == 31) totals[THREAD / 32] = value;
    __syncthreads();
    for (int warp = 0; warp < THREAD / 32; warp++) value += totals[warp];
    sums[at] = value;
}

// Sixteen counts, the largest value, a count under a lock, and a sum of floats.
KERNEL tally(unsigned *out, const unsigned *values) {
    extern SHARED unsigned counts[];
    static DEVICE int lock;
    unsigned value = values[BLOCK * 128 + THREAD];
    if (THREAD < 16) counts[THREAD] = 0;
    __syncthreads();
    __atomic_fetch_add(&counts[value % 16], 1, __ATOMIC_RELAXED);
    __syncthreads();
    if (THREAD < 16) __atomic_fetch_add(&out[THREAD], counts[THREAD], __ATOMIC_RELAXED);
    __atomic_fetch_max(&out[16], value, __ATOMIC_RELAXED);
    if (THREAD % 16 == 3) {
        while (__nvvm_atom_cas_gen_i(&lock, 0, 1) != 0) {}
        *(volatile unsigned *)&out[17] += 1;
        __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
    }
    __nvvm_atom_add_gen_f((float *)&out[18], value % 16);
}

KERNEL print(unsigned *) {
    printf("%s %d: %05.1f%% %lld %x%c\n", "thread", THREAD, THREAD - 0.5, -1ll << 40, 255, '!');
}

// C = A * B for row-major halves, with 80 rows of B. A warp has 16 x 16 of C, and two stages of tiles.
constexpr int SIZE = 64, DEPTH = 80;

DEVICE unsigned shared_address(void *pointer) {
    return (unsigned long)(__attribute__((address_space(3))) void *)pointer;
}

KERNEL product(float *c, const short *a, const short *b) {
    __attribute__((aligned(16))) SHARED short tiles[2][2][16][16];
    int top = BLOCK / (SIZE / 16) * 16, left = BLOCK % (SIZE / 16) * 16;
    int row = THREAD % 16, column = THREAD / 16 * 8;
    float sums[2][4] = {};
    for (int step = 0; step <= DEPTH / 16; step++) {
        const short *from[] = {&a[(top + row) * DEPTH + 16 * step + column],
                               &b[(16 * step + row) * SIZE + left + column]};
        for (int side = 0; side < 2; side++) {
            unsigned to = shared_address(&tiles[step % 2][side][row][column]);
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                         :: "r"(to), "l"(from[side]), "r"(step < DEPTH / 16 ? 16 : 0) : "memory");
        }
        asm volatile("cp.async.commit_group; cp.async.wait_group 1;" ::: "memory");
        if (step == 0) continue;
        __syncthreads();
        unsigned x[4], y[4];
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                     : "r"(shared_address(&tiles[1 - step % 2][0][row][column])) : "memory");
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(y[0]), "=r"(y[1]), "=r"(y[2]), "=r"(y[3])
                     : "r"(shared_address(&tiles[1 - step % 2][1][row][column])) : "memory");
        for (int half = 0; half < 2; half++) {
            float *s = sums[half];
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                         "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                         : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3])
                         : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[2 * half]), "r"(y[2 * half + 1]));
        }
        __syncthreads();
    }
    for (int i = 0; i < 8; i++) {
        c[(top + THREAD / 4 + i / 2 % 2 * 8) * SIZE + left + i / 4 * 8 + THREAD % 4 * 2 + i % 2] = sums[i / 4][i % 4];
    }
}
