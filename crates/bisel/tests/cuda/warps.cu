// What threads do together: atomics, votes, shuffles, and the tensor cores.

#include "cuda.h"

KERNEL(atomics) {
    __shared__ int total;
    if (threadIdx.x == 0) total = 0;
    __syncthreads();
    u32 x = in[ME];
    __nvvm_atom_add_gen_i(&total, x);
    __nvvm_atom_cta_xor_gen_i((int *)out + 20 + blockIdx.x, x);
    __nvvm_atom_sys_add_gen_i((int *)out, x);
    __nvvm_atom_sub_gen_i((int *)out + 1, x);
    __nvvm_atom_max_gen_i((int *)out + 2, x);
    __nvvm_atom_max_gen_ui(out + 3, x);
    __nvvm_atom_min_gen_ll((long long *)out + 2, -(long long)x);
    __nvvm_atom_inc_gen_ui(out + 6, 50);
    __nvvm_atom_add_gen_f((float *)out + 7, x % 64);
    __nvvm_atom_add_gen_d((double *)out + 4, x);
    __atomic_fetch_or(out + 10, 1u << x % 32, __ATOMIC_RELEASE);
    __atomic_fetch_add((u8 *)(out + 11) + x % 4, 1, __ATOMIC_RELAXED);
    u32 seen = __atomic_load_n(out + 12, __ATOMIC_ACQUIRE);
    while (!__atomic_compare_exchange_n(out + 12, &seen, (seen + 1) * (x | 1) - 1, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {}
    __atomic_store_n(out + 128 + ME, x, __ATOMIC_SEQ_CST);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    __nvvm_membar_gl();
    out[256 + ME] = __nvvm_atom_xchg_gen_i((int *)out + 128 + ME, 1) + __nvvm_atom_cas_gen_i((int *)out + 128 + ME, 1, 2);
    __syncthreads();
    out[384 + ME] = total;
}

KERNEL(exchanges) {
    u32 x = in[ME], *row = out + 16 * ME;
    float sum = x % 100;
    for (int step = 16; step; step /= 2) sum += __nvvm_shfl_sync_bfly_f32(~0u, sum, step, 31);
    row[0] = sum;
    row[1] = __nvvm_shfl_sync_up_i32(~0u, x, 3, 0) - __nvvm_shfl_sync_down_i32(~0u, x, 5, 0x101f);
    row[2] = __nvvm_shfl_sync_idx_i32(~0u, x, x >> 27, 31);
    u32 voters = row[3] = __nvvm_vote_ballot_sync(~0u, x & 1);
    if (x & 1) row[4] = __nvvm_vote_any_sync(voters, x % 16 == 1) + 2 * __nvvm_vote_all_sync(voters, x & 1);
    __nvvm_bar_warp_sync(~0u);
    row[5] = __nvvm_match_any_sync_i32(~0u, x % 5);
    row[6] = __nvvm_redux_sync_umax(x, ~0u) + __nvvm_redux_sync_add(x, ~0u);
    row[7] = __nvvm_bar0_popc(x & 4) + 256 * __nvvm_bar0_or(x % 64 == 0) + 512 * __nvvm_bar0_and(x);
    row[8] = __nvvm_read_ptx_sreg_laneid() + __nvvm_read_ptx_sreg_lanemask_lt() + gridDim.x * blockDim.y + threadIdx.z;
}

typedef __attribute__((address_space(3))) void *Near;
typedef __attribute__((address_space(1))) const void *Far;

KERNEL(tensor_cores) {
    __shared__ __attribute__((aligned(16))) u32 tile[256];
    __nvvm_cp_async_cg_shared_global_16((Near)(tile + 4 * threadIdx.x), (Far)(in + 4 * ME));
    __nvvm_cp_async_commit_group();
    __nvvm_cp_async_wait_group(0);
    __syncthreads();
    u32 a[4], address = (u32)(u64)(Near)(tile + 4 * threadIdx.x);
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3]) : "r"(address) : "memory");
    float sums[4] = {1, 2, 3, 4};
    const u32 small = 0xbfffbfff;
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0] & small), "r"(a[1] & small), "r"(a[2] & small), "r"(a[3] & small), "r"(0x3c004000), "r"(in[ME] & small));
    for (int index = 0; index < 4; index++) out[4 * ME + index] = cast<u32>(sums[index]);
}
