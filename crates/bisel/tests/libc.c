/* Prints what the interpreter's libc is asked, for comparison with the real one. */
#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __wasm__
/* wasi-libc has none. */
typedef long jmp_buf[4];
__attribute__((returns_twice)) int setjmp(jmp_buf);
void longjmp(jmp_buf, int);
#else
#include <setjmp.h>
#endif

struct bits {
    int low : 3, unset : 9, high : 4;
};

static jmp_buf place;

static int descending(const void *a, const void *b) { return *(const int *)b - *(const int *)a; }
static int sign(int number) { return (number > 0) - (number < 0); }
static void farewell(void) { puts("farewell"); }

static void say(const char *format, ...) {
    char text[20];
    va_list list, copy;
    va_start(list, format);
    va_copy(copy, list);
    printf("%d %s %d|", vsnprintf(text, sizeof text, format, copy), text, va_arg(list, int));
    va_end(copy);
    va_end(list);
}

int main(int count, char **words) {
    atexit(farewell);
    printf("%d %s %5d|%-5d|%05d|%+hhd %hu %lx %#o %c%%\n", count, words[1], 1, 2, -3, 200, 70000, -1L, 8, 'c');
    printf("%*d|%-*s|%.2s|%.*f %e %g %a %Lf %p\n", 4, 5, 4, "a", "abc", 1, 2.25, 1e100, 1e-5, 1.5, 2.5L, (void *)0);
    say("%d %f %s", 7, 0.5, "and a long tail");

    char text[32] = "", *end, *copy = strdup("a,b;c");
    strncat(strcat(strcpy(text, "one"), "two"), "three", 2);
    fprintf(stdout, "%s %zu %s %s %s %s\n", text, strlen(text), strchr(text, 't'), strrchr(text, 't'), strstr(text, "wo"), strpbrk(copy, ";"));
    printf("%zu %zu %d %d %d\n", strspn(copy, "ab,"), strcspn(copy, ";"), sign(strcmp("a", "b")), strncmp("ab", "ac", 1), sign(memcmp("b", "a", 1)));
    printf("%ld %s %lu %d %g ", strtol(" -0x1fz", &end, 0), "", strtoul("-1", NULL, 10), atoi("12x"), strtod("1.5e2", NULL));
    printf("%s %d %d %d %c %d\n", end, !!isalpha(text[0]), !!isspace('\v'), !!ispunct(text[0]), toupper(text[0]), abs(-4));

    int *numbers = calloc(2, sizeof(int)), exponent;
    numbers = realloc(numbers, 4 * sizeof(int));
    numbers[2] = 9, numbers[3] = 4;
    qsort(numbers, 4, sizeof(int), descending);
    printf("%d %d %d\n", numbers[0], numbers[1], numbers[3]);
    printf("%g %g %g %g %g ", sqrt(2), powf(2, 10), fmod(7.5, 2), floor(-0.5), frexp(48, &exponent));
    printf("%d %g\n", exponent, ldexp(3, 4));
    free(numbers), free(copy);

    /* Poison in one field leaves the others alone. */
    struct bits bits;
    bits.low = -2, bits.high = 5;
    printf("%d %d\n", bits.low, bits.high);
    printf("%c", ungetc(getchar(), stdin));
    printf("%s", fgets(text, sizeof text, stdin));
    printf("%zu ", fread(text, 2, 8, stdin));
    printf("%d %d\n", !!feof(stdin), getc(stdin));
    if (!setjmp(place)) longjmp(place, 1);
    fwrite("jumped\n", 1, 7, stdout);
    exit(0);
}
