// Halves, short vectors, wide integers, and the intrinsics for arithmetic.

#include "cuda.h"

typedef float Floats __attribute__((ext_vector_type(4)));
typedef short Shorts __attribute__((ext_vector_type(4)));
typedef _Float16 Halves __attribute__((ext_vector_type(2)));

static __device__ float real(u32 x) { return (int)x / 16777216.0f; }

template <class Half> static __device__ void halves(const u32 *in, u32 *out) {
    Half a = real(in[ME]), b = (double)real(in[ME + 1]), c = (int)in[ME + 2] >> 20;
    Half results[] = {a + b, a - c, b * c, a < b ? -a : c, __builtin_elementwise_fma(a, b, c), __builtin_elementwise_abs(b)};
    for (int index = 0; index < 6; index++) ((Half *)out)[8 * ME + index] = results[index];
    out[1024 + ME] = (int)a + cast<u32>((float)b) + (a >= c);
}

KERNEL(half) { halves<_Float16>(in, out); }
KERNEL(bfloat) { halves<__bf16>(in, out); }

KERNEL(vectors) {
    Shorts shorts = ((const Shorts *)in)[ME];
    Floats floats = __builtin_convertvector(shorts.wxzy >> 3, Floats) * 0.5f;
    floats[in[ME] % 4] = shorts[ME % 4];
    ((Floats *)out)[ME] = floats > 0 ? floats : floats * floats;
    Halves pair = __builtin_convertvector(floats.lo / 64, Halves);
    out[512 + ME] = cast<u32>(pair * pair.yx + pair);
}

KERNEL(wide) {
    unsigned __int128 a = ((const unsigned __int128 *)in)[ME], b = ((const unsigned __int128 *)in)[ME + 1] >> in[ME] % 128 | 1;
    unsigned __int128 *row = (unsigned __int128 *)out + 4 * ME;
    row[0] = a * b + (a < b);
    row[1] = a / b;
    row[2] = (__int128)a % (__int128)b;
    row[3] = a << in[ME] % 128 ^ (__int128)a >> in[ME + 1] % 128;
}

KERNEL(intrinsics) {
    u32 x = in[ME], y = in[ME + 1];
    float a = real(x), size = __builtin_fabsf(real(y));
    float reals[] = {
        __nvvm_ex2_approx_f(a / 16), __nvvm_lg2_approx_ftz_f(size), __nvvm_sin_approx_f(a), __nvvm_rsqrt_approx_f(size),
        __nvvm_div_approx_f(a, size), __nvvm_rcp_rn_f(a), __nvvm_add_rz_f(a, size), __nvvm_fma_rm_f(a, a, size),
        __nvvm_saturate_f(a / 64), __builtin_sqrtf(size), __builtin_floorf(a), __builtin_roundf(a),
        __builtin_fminf(a, size), __builtin_copysignf(size, a), __nvvm_d2f_rp(a / 3.0), __nvvm_ui2f_rz(x),
    };
    u32 words[] = {
        (u32)__nvvm_f2i_rn(a), __nvvm_mulhi_ui(x, y), __nvvm_mul24_ui(x, y), (u32)__nvvm_prmt(x, y, 0x7531), __nvvm_sad_ui(x, y, 3),
        (u32)__nvvm_d2i_hi(a), (u32)__builtin_popcount(x), __builtin_bitreverse32(x), (u32)__builtin_clzl(x | 1), __builtin_rotateleft32(x, y),
    };
    for (int index = 0; index < 16; index++) out[32 * ME + index] = cast<u32>(reals[index]);
    for (int index = 0; index < 10; index++) out[32 * ME + 16 + index] = words[index];
}

KERNEL(assembly) {
    u32 x = in[ME], lane;
    u16 half;
    u64 product;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(real(x)));
    asm("mad.wide.u16 %0, %1, %2, %0;" : "+r"(lane) : "h"(half), "h"((u16)7));
    asm("{ .reg .pred odd; setp.gt.s32 odd, %1, %2; selp.b64 %0, %3, 5, odd; }" : "=l"(product) : "r"(x), "n"(-3), "l"((u64)x * x));
    out[ME] = lane + fold(product);
}
