// Prints what the functions of `leaves.c` give for many arguments.
#include <stdio.h>

#include "leaves.h"

#define COUNT(array) (int)(sizeof(array) / sizeof *(array))

long outside(long a, double b) { return a + (b > 3); }

int main(void) {
    static integers *const on_integers[] = {arithmetic, quotients, shifts,   narrow,      comparisons, three_ways,
                                            bits,       wide,      globals,  atomics,     cases,       greatest_divisor,
                                            threaded,   crowded,   calling,  local_array, handing_over};
    static floats *const on_floats[] = {polynomial, signs, conversions, ordering, unchanged, root};
    static const long numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, -2, 77, 0x1234, -99991, 0x7fffffff, 0x123456789abcdef};
    for (int i = 0; i < COUNT(numbers); i++) {
        for (int j = 0; j < COUNT(numbers); j++) {
            long a = numbers[i], b = numbers[j];
            for (int k = 0; k < COUNT(on_integers); k++) printf("%d:%lx ", k, on_integers[k](a, b));
            for (int k = 0; k < COUNT(on_floats); k++) printf("%d:%a ", k, on_floats[k]((double)(a % 999) / 4, (double)(b % 99) / 3));
            struct pair pair = swapped((struct pair){a, b});
            float _Complex turned = rotated(__builtin_complex((float)i, (float)j));
            printf("%lx %lx %lx %g %g\n", pair.first, pair.second, spread(a).items[j % 5], __real__ turned, __imag__ turned);
        }
    }
    float left[32], right[32];
    int items[32];
    for (int i = 0; i < 32; i++) left[i] = (float)i / 4, right[i] = (float)(9 - i), items[i] = i * 37 % 23;
    scale(left, right, 1.5F);
    sort(items, 32);
    for (int i = 0; i < 32; i++) printf("%a %d\n", dot(left, right, i), items[i]);
    printf("%x\n", hash("machine"));
    return 0;
}
