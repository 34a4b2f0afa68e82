// Inlined frames, and variables that live in registers, in pieces, or not at all.
// flags: -O2
// tiers: -O0 -O2
struct Range {
    long low, high;
};

volatile long sink;

__attribute__((noinline)) void observe(long value) { sink = value; }

static inline __attribute__((always_inline)) long visit(long index, struct Range range) {
    long scaled = index * 7;
    observe(scaled); // @visit
    return scaled + range.low * sink + range.high * sink;
}

__attribute__((noinline)) long walk(long low, long high) {
    struct Range range = {low, high};
    const int limit = 42;
    long total = 0, early = low * 3;
    observe(early);
#pragma clang loop unroll(disable)
    for (long index = low; index < high && index != limit; index++)
        total += visit(index, range); // @loop
    return total;
}

int main(void) { return walk(sink + 2, sink + 9) == 0; }

// > break observe if value == 21
// > continue
// < observe (value=21)
// > backtrace
// < #0  observe (value=21)
// < in visit (index=3, range=...) at
// < :@visit
// < #2  walk (low=2, high=9) at
// < :@loop
// < in main ()
// > up
// > print range
// < = {low = 2, high = 9}
// > print scaled
// < = 21
// > up
// > print total
// < = 168
// > print limit
// < = 42
// > print early
// < = <optimized out>
