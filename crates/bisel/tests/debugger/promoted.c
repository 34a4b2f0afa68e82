// Variables that the optimising tier takes out of memory, spills, or leaves in each kind of frame.
// flags: -O0 -fomit-frame-pointer
// tiers: -O2
volatile long sink;

void observe(const long *cell) { sink = *cell; }

long dynamic(int count) {
    long cells[count], fixed = 77;
    cells[0] = count;
    observe(&fixed); // @dynamic
    return cells[0];
}

// Only one path needs a frame.
long guarded(long depth) {
    if (depth > 100) // @early
        return 0;
    long twice = depth * 2;
    long result = dynamic(3); // @guarded
    return result + twice + depth;
}

long crowded(long seed, double scale) {
    long a = seed + sink, b = a * 3, c = b + sink, d = c * 5, e = d + sink, f = e * 7, g = f + sink;
    long h = g * 3, i = h + sink, j = i * 5, k = j + sink, l = k * 7, m = l + sink, kept[2] = {5, 6};
    long total = 0;
    for (int round = 0; round < 3; round++) {
        observe(&kept[round & 1]);
        total += guarded(round + 10); // @loop
    }
    return (long)scale ^ total ^ a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ i ^ j ^ k ^ l ^ m;
}

int main(void) { return crowded(2, 1.5) == 0; }

// > break guarded if depth == 11
// > continue
// < guarded (depth=11) at
// < :@early
// > break observe
// > continue
// > backtrace
// < #0  observe (cell=0x
// < in dynamic (count=
// < :@dynamic
// < in guarded (depth=11) at
// < :@guarded
// < in crowded (
// < scale=1.5) at
// < :@loop
// < in main ()
// > up
// > print fixed
// < = 77
// > up
// > print depth
// < = 11
// > up
// > print {a, b, c, d, e, f, g, h, i, j, k, l, m}
// < = {2, 6, 6, 30, 30, 210, 210, 630, 630, 3150, 3150, 22050, 22050}
// > print kept
// < = {5, 6}
// > print round
// < = 1
// > print total
// < = 33
