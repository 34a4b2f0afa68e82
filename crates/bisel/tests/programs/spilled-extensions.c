// A narrow value stands for its extension, so its slot must hold all the bits of that.

enum { ROUNDS = 5 };

static volatile long sink;

// Leaves ones wherever the next function has its slots.
__attribute__((noinline)) static void soil(void) {
    volatile long junk[64];
    for (int i = 0; i < 64; i++) {
        junk[i] = -1;
    }
    sink = junk[0];
}

__attribute__((noinline)) static long pass(long x) {
    sink = x;
    return sink;
}

// More values live across the call than any target has saved registers.
__attribute__((noinline)) static long count(const volatile unsigned short *limit, const volatile long *v) {
    unsigned long end = *limit;
    long a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5];
    long g = v[0], h = v[1], j = v[2], k = v[3], m = v[4], n = v[5];
    unsigned long i = 0;
    do {
        a += pass(b), b += pass(c), c += pass(d), d += pass(e), e += pass(f), f += pass(g);
        g += pass(h), h += pass(j), j += pass(k), k += pass(m), m += pass(n), n += pass(a);
    } while (++i < end && sink < 1000000);
    return (long)i + (a + b + c + d + e + f + g + h + j + k + m + n == 0);
}

int main(void) {
    static const volatile unsigned short limit = ROUNDS;
    static const volatile long values[] = {1, 2, 3, 4, 5, 6};
    soil();
    return count(&limit, values) != ROUNDS;
}
