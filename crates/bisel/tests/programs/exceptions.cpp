// Checks typed catches, filters, cleanups and rethrows, and values that live across a throw.
#include <cstdlib>
#include <stdexcept>

#define NOINLINE __attribute__((noinline))

struct Base {
    int code;
};
struct Derived : Base {};
namespace {
struct Local {
    long words[5];
};
}

static int cleanups;
struct Cleanup {
    NOINLINE ~Cleanup() { cleanups++; }
};

NOINLINE int raise(int kind) {
    switch (kind) {
    case 1: throw 7;
    case 2: throw Derived{{20}};
    case 3: throw std::runtime_error("x");
    case 4: throw Local{{1, 2, 3, 4, 40}};
    case 5: throw 2.5;
    default: return kind;
    }
}

// Nothing catches here, and only the middle call has a cleanup.
NOINLINE int pass(int before, int within, int after) {
    int sum = raise(before);
    {
        Cleanup cleanup;
        sum += raise(within);
    }
    return sum + raise(after);
}

NOINLINE int classify(int before, int within, int after) {
    try {
        try {
            Cleanup cleanup;
            return pass(before, within, after);
        } catch (int number) {
            return number;
        } catch (const Base &base) {
            if (within != 0) throw;
            return base.code;
        }
    } catch (const Derived &) {
        return 21;
    } catch (const std::exception &error) {
        return error.what()[0];
    } catch (const Local &local) {
        return (int)local.words[4];
    } catch (...) {
        return -1;
    }
}

// Optimised, the landing pad has many phis.
NOINLINE double progress(int first, int second, long seed) {
    long v0 = seed, v1 = 1, v2 = 2, v3 = 3, v4 = 4, v5 = 5, v6 = 6, v7 = 7, v8 = 8, v9 = 9;
    long v10 = 10, v11 = 11, v12 = 12, v13 = 13, v14 = 14;
    double real = 0.5;
    try {
        raise(first);
        v0 *= 2, v1 += seed, v2 += v1, v3 += v2, v4 += v3, v5 += v4, v6 += v5, v7 += v6;
        v8 += v7, v9 += v8, v10 += v9, v11 += v10, v12 += v11, v13 += v12, v14 += v13;
        real += (double)seed;
        raise(second);
        return 0;
    } catch (int number) {
        long sum = v0 ^ v1 ^ v2 ^ v3 ^ v4 ^ v5 ^ v6 ^ v7 ^ v8 ^ v9 ^ v10 ^ v11 ^ v12 ^ v13 ^ v14;
        return real + (double)(sum + number);
    }
}

NOINLINE __int128 wide(int kind, __int128 value) { return value * raise(kind); }

NOINLINE __int128 widely(int kind, __int128 value) {
    for (int round = 0; round < 3; round++) {
        try {
            value += wide(round == 1 ? kind : 6, value);
        } catch (int) {
            value = -value;
        }
    }
    return value;
}

int main() {
    if (classify(0, 6, 0) != 6 || cleanups != 2) return 1;
    if (classify(1, 0, 0) != 7 || cleanups != 3) return 2;
    if (classify(0, 1, 0) != 7 || cleanups != 5) return 3;
    if (classify(0, 0, 2) != 20 || classify(0, 2, 0) != 21) return 4;
    if (classify(3, 0, 0) != 'x' || classify(0, 4, 0) != 40 || classify(0, 0, 5) != -1) return 5;
    if (progress(1, 0, 100) != 0.5 + (100 ^ 15) + 7) return 6;
    long sum = 200;
    for (long index = 1, total = 100; index < 15; index++) sum ^= total += index;
    if (progress(0, 1, 100) != 100.5 + (double)(sum + 7)) return 7;
    if (widely(1, (__int128)1 << 70) != -((__int128)49 << 70)) return 8;
    return 0;
}
