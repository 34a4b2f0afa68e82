// Functions for the lifter, nearly all of which call nothing. `leaves-driver.c` prints what they give.
#include "leaves.h"

static const int primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
static const char *const words[3] = {"one", "three", "seven"};
static long calls;
long shared[4] = {1, 2, 3, 4};

long arithmetic(long a, long b) { return (a + b) * (a - b) ^ (a << 3) ^ (b >> 2) ^ (a * 8); }
long quotients(long a, long b) { return a / 7 + a % 10 + (b ? a / b + (long)((unsigned long)a % (unsigned long)b) : 0); }
long shifts(long a, long b) { return (long)((unsigned long)a << (b & 63) | (unsigned long)a >> (-b & 63)) + (a >> (b & 7)); }
long narrow(long a, long b) { return (signed char)a * (unsigned short)b + (a >> 8 & 0xff) + (int)a / 3 + ((int)b | 0x100); }
long comparisons(long a, long b) { return (a < b) + 2 * (a == b) + 4 * ((unsigned)a > (unsigned)b) + 8 * (a > 0 && b < 5); }
long three_ways(long a, long b) { return a < b ? primes[a & 7] : a > b ? a / 3 - b : -1; }
long bits(long a, long b) { return __builtin_ctzl(a | 1L << 40) + __builtin_clzl(b | 1) + (long)__builtin_bswap64(a) + __builtin_parity(b); }
long wide(long a, long b) { return (long)(((__int128)a * b + ((__int128)b << 64 | (unsigned long)a)) >> 61); }
long globals(long a, long b) { return shared[a & 3] += ++calls + words[(unsigned long)b % 3][1]; }
long atomics(long a, long b) { return __atomic_fetch_add(&shared[a & 3], b, __ATOMIC_RELAXED); }

long greatest_divisor(long a, long b) {
    unsigned long x = a, y = b;
    while (y) {
        unsigned long rest = x % y;
        x = y;
        y = rest;
    }
    return (long)x;
}

long cases(long a, long b) {
    switch (a & 15) {
    case 0: return b + 1;
    case 1: return b * 5;
    case 2: return b - a;
    case 3: return b >> 3;
    case 4: b ^= 77; /* falls through */
    case 5: return b * b;
    case 6: return ~b;
    case 7: return b / 9;
    case 8: return a & b;
    case 9: return a | b;
    default: return 0;
    }
}

long threaded(long a, long b) {
    static void *const steps[] = {&&twice, &&less, &&done, &&less};
    unsigned long code = (a & 0xfff) | 0x2000;
    goto *steps[code & 3];
twice:
    b *= 2;
    goto *steps[(code >>= 2) & 3];
less:
    b -= 3;
    goto *steps[(code >>= 2) & 3];
done:
    return b;
}

long local_array(long a, long b) {
    volatile int counts[700];
    for (int i = 0; i < 700; i++) counts[i] = i * (int)a;
    for (int i = 0; i < 50; i++) counts[(unsigned long)(b + i * i) % 700] += i;
    return counts[a & 511] + counts[(unsigned long)b % 700] + counts[699];
}

#define ROUND(x, y, z) x += y ^ z, y = y << 7 | y >> 57, z -= x
long crowded(long first, long second) {
    unsigned long a = first, b = second, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9, j = 10, k = 11, l = 12, m = 13, n = 14;
    unsigned long o = 15, p = 16, q = 17, r = 18, s = 19, t = 20, u = 21, v = 22, w = 23, x = 24, y = 25, z = 26, zz = 27;
    for (long count = second & 7; count >= 0; count--) {
        ROUND(a, b, c), ROUND(d, e, f), ROUND(g, h, i), ROUND(j, k, l), ROUND(m, n, o), ROUND(p, q, r), ROUND(s, t, u);
        ROUND(v, w, x), ROUND(y, z, zz), ROUND(b, d, g), ROUND(j, m, p), ROUND(s, v, y), ROUND(zz, a, e);
    }
    return (long)(a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ i ^ j ^ k ^ l ^ m ^ n ^ o ^ p ^ q ^ r ^ s ^ t ^ u ^ v ^ w ^ x ^ y ^ z ^ zz);
}

long calling(long a, long b) { return many_arguments(a, b, 3, 4, 5, 6, 7, a ^ b, b - 1, 10) * 3 + outside(a, 0.5 * (double)b) + b; }
long handing_over(long a, long b) { return outside(b, (double)a); }

double polynomial(double x, double y) { return ((0.25 * x - 1.5) * x + y) * x - 1 / (y * y + 1); }
double signs(double x, double y) { return __builtin_copysign(__builtin_fabs(x), y) - (x < y ? -x : y); }
double conversions(double x, double y) { return (double)(long)x + (float)y * 0.5F + (double)(unsigned)(x * x) + (double)(unsigned long)(y * y); }
double ordering(double x, double y) { return x == y ? 1 : x > y ? 2 : x <= y ? 3 : 4; }
double unchanged(double x, double y) { return y > 1e9 ? y : x; }

double root(double x, double y) {
    double guess = 1;
    for (int i = 0; i < 12; i++) guess = (guess + (x * x + y * y) / guess) / 2;
    return guess + __builtin_sqrt(x * x);
}

long many_arguments(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
    return a - b + c * d - e + f * g - h + i * j;
}

struct pair swapped(struct pair given) { return (struct pair){given.second, given.first + 1}; }
struct large spread(long a) { return (struct large){{a, a + 1, a * a, 7, -a}}; }
float _Complex rotated(float _Complex z) { return __builtin_complex(-__imag__ z, __real__ z); }

float dot(const float *a, const float *b, int count) {
    float sum = 0;
    for (int i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

void scale(float *restrict out, const float *restrict in, float factor) {
    for (int i = 0; i < 32; i++) out[i] = out[i] * factor + in[i];
}

unsigned hash(const char *text) {
    unsigned sum = 2166136261U;
    while (*text) sum = (sum ^ (unsigned char)*text++) * 16777619U;
    return sum;
}

void sort(int *items, int count) {
    for (int i = 1; i < count; i++) {
        int item = items[i], j = i;
        for (; j > 0 && items[j - 1] > item; j--) items[j] = items[j - 1];
        items[j] = item;
    }
}
