// Every kind of frame, and every way out of one, with no call into a library.
#include <stdarg.h>

#define FRAME __attribute__((noinline))
static void *volatile escaped;
static volatile long source = 3;
static volatile double real = 0.5;

FRAME long leaf(long x) { return x + source; }

FRAME long crowded_leaf(void) {
    long a = source, b = source, c = source, d = source, e = source, f = source, g = source;
    long h = source, i = source, j = source, k = source, l = source, m = source;
    return (((((source * a + b) * c + d) * e + f) * g + h) * i + j) * k + l + m;
}

FRAME long variadic(int count, ...) {
    va_list list;
    va_start(list, count);
    long first = va_arg(list, int);
    va_end(list);
    return leaf(first) + count;
}

FRAME long dynamic(long size) {
    _Alignas(64) char bytes[size];
    escaped = bytes;
    long result = variadic(1, 0, 2, 3, 4, 5, 6, 7, 8, 9, 10);
    escaped = 0;
    return result;
}

FRAME long huge(void) {
    char bytes[300000];
    escaped = bytes;
    long result = leaf(1);
    escaped = 0;
    return result;
}

FRAME long with_floats(void) {
    double a = real, b = real, c = real;
    long d = source, e = source, f = source;
    return (long)((double)leaf(d) * a + b * c) + d * e + f;
}

FRAME long many_exits(long which) {
    if (which == 0) return source;
    long kept = source, got = leaf(which);
    if (which == 1) return leaf(got + kept);
    if (which == 2) return got * kept;
    return leaf(kept) + got;
}

FRAME long subject(void) {
    long total = crowded_leaf() + dynamic(source) + huge() + with_floats();
    for (long which = 0; which <= source; which++) total += many_exits(which);
    return total;
}

int main(void) { return subject() == 0; }
