/* Prints a line for each case, with what it leaves in `out` in each round. A dot is an untouched word. */

#include <stdio.h>

#ifndef ROUNDS
#define ROUNDS 1
#endif

extern const int case_count, out_size;
void sweep(long index, unsigned long *results);

int main(void) {
    static unsigned long results[ROUNDS << 11];
    int words = out_size / 8;
    for (long index = 0; index < case_count; index++) {
        sweep(index, results);
        for (int at = 0; at < ROUNDS * words; at++) {
            if (results[at] == 0xa5a5a5a5a5a5a5a5) putchar('.');
            else printf("%lx,", results[at]);
            if ((at + 1) % words == 0) putchar(' ');
        }
        putchar('\n');
    }
    return 0;
}
