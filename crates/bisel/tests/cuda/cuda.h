// What the kernels need of CUDA's headers.

#include <__clang_cuda_builtin_vars.h>

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define APART __device__ __attribute__((noinline))

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;

// Each is launched as 2 blocks of 64 threads, with 4,096 random words and as many zeros.
#define KERNEL(name) extern "C" __global__ void name(const u32 *in, u32 *out)
#define ME (blockIdx.x * blockDim.x + threadIdx.x)

template <class To, class From> static __device__ To cast(From from) { return __builtin_bit_cast(To, from); }
static __device__ inline u32 fold(u64 wide) { return wide ^ wide >> 32; }
