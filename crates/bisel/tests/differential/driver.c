/* Runs each pair of functions in `cases` on the same inputs, and prints where they disagree. */

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The value, zero-extended; then the value with noise above it. */
typedef struct { _Alignas(64) unsigned char clean[64], dirty[64]; } Input;
typedef long long Vector __attribute__((vector_size(16)));
typedef void Function(const Input *, const Input *, const Input *);
typedef struct {
    const char *name;
    Function *tested, *reference;
    const Input *pools[3];
} Case;

extern const Case cases[];
extern const int case_count, pool_size, out_size;

_Alignas(256) unsigned char out[1 << 14];
static unsigned char expected[sizeof out], blank[sizeof out];
static const Case *current;
static const Input *inputs[3];

/* Copies a variadic argument to `to`. */
void take_argument(va_list *list, int kind, void *to) {
    switch (kind) {
    case 0: *(int *)to = va_arg(*list, int); break;
    case 1: *(long long *)to = va_arg(*list, long long); break;
    case 2: *(double *)to = va_arg(*list, double); break;
    case 3: *(__int128 *)to = va_arg(*list, __int128); break;
    case 5: *(Vector *)to = va_arg(*list, Vector); break;
    default: *(long double *)to = va_arg(*list, long double);
    }
}

static void print_number(const char *label, const unsigned char *bytes, int length) {
    while (length > 1 && !bytes[length - 1]) length--;
    printf(" %s=0x", label);
    while (length--) printf("%02x", bytes[length]);
}

static void print_inputs(void) {
    printf("%s:", current->name);
    for (int i = 0; i < 3; i++)
        if (inputs[i]) print_number((const char *[]){"a", "b", "c"}[i], inputs[i]->clean, 64);
}

#ifdef __wasm__
/* The engine reports a trap, with the names of the functions. */
static void report_crashes(void) {}
#else
#include <signal.h>

static void crash(int number) {
    print_inputs();
    printf(" signal %d\n", number);
    fflush(stdout);
    _exit(0);
}

static void report_crashes(void) {
    static char handler_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, 0);
    int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGALRM};
    for (int i = 0; i < 6; i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = crash, .sa_flags = SA_ONSTACK}, 0);
    alarm(110);
}
#endif

static void run(Function *function) {
    memcpy(out, blank, out_size);
    function(inputs[0], inputs[1], inputs[2]);
}

static int agrees(long first, long second) {
    long indices[] = {first, second, (first * 5 + second * 3) % pool_size};
    for (int i = 0; i < 3; i++) inputs[i] = current->pools[i] ? current->pools[i] + indices[i] : 0;
    run(current->reference);
    memcpy(expected, out, out_size);
    run(current->tested);
    if (!memcmp(expected, out, out_size)) return 1;
    long at = 0;
    while (!memcmp(expected + at, out + at, 32)) at += 32;
    for (long i = at + 31; expected[i] == blank[i] && out[i] == blank[i]; i--) expected[i] = out[i] = 0;
    print_inputs();
    printf(" at out+%ld", at);
    print_number("expected", expected + at, 32);
    print_number("found", out + at, 32);
    printf("\n");
    return 0;
}

int main(void) {
    report_crashes();
    memset(blank, 0xa5, sizeof blank);
    for (current = cases; current < cases + case_count; current++) {
        const Input *const *pools = current->pools;
        int count = !!pools[0] + !!pools[1] + !!pools[2];
        long rounds = count == 0 ? 1 : count == 1 ? pool_size : pool_size * pool_size;
        for (long i = 0; i < rounds && agrees(i % pool_size, (i + i / pool_size) % pool_size); i++) {}
    }
    printf("ran %d\n", case_count);
    return 0;
}
