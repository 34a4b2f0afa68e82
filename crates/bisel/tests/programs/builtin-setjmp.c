// Checks that `__builtin_longjmp` comes back with the frame, and that the caller's registers survive.
// targets: x86_64
#define NOINLINE __attribute__((noinline))

static void *buffer[5];
static volatile long opaque = 3;

NOINLINE static void leave(void) { __builtin_longjmp(buffer, 1); }

NOINLINE static long busy(long count) {
    long a = opaque, b = opaque, c = opaque, d = opaque, e = opaque;
    for (long index = 0; index < count; index++) {
        a += b, b += c, c += d, d += e, e += index;
        if (index == 5) leave();
    }
    return a + b + c + d + e;
}

NOINLINE static long guarded(long size) {
    char *bytes = __builtin_alloca(size);
    long before = opaque * size;
    bytes[size - 1] = 9;
    if (__builtin_setjmp(buffer)) return before + ((volatile char *)bytes)[size - 1];
    return busy(size);
}

int main(void) {
    long total = 0;
    for (long size = 10; size < 10 + opaque; size++) total += guarded(size);
    return total != 3 * 33 + 27;
}
