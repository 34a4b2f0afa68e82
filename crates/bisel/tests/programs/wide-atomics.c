// Checks atomic operations on 128 bits, from two threads.
// targets: x86_64 aarch64
#include <pthread.h>

#ifdef __x86_64__
#pragma clang attribute push(__attribute__((target("cx16"))), apply_to = function)
#endif

typedef unsigned __int128 Wide;
static const Wide STEP = (Wide)1 << 64 | 1;
static Wide counter;

static void *count(void *torn) {
    for (int round = 0; round < 20000; round++) {
        Wide seen = __sync_fetch_and_add(&counter, STEP);
        if ((unsigned long)seen != seen >> 64) return torn;
    }
    return 0;
}

int main(void) {
    pthread_t thread;
    void *torn;
    pthread_create(&thread, 0, count, &thread);
    if (count(&thread)) return 1;
    pthread_join(thread, &torn);
    if (torn || __atomic_load_n(&counter, __ATOMIC_SEQ_CST) != 40000 * STEP) return 2;
    __atomic_store_n(&counter, STEP << 3, __ATOMIC_SEQ_CST);
    Wide expected = 8;
    if (__atomic_compare_exchange_n(&counter, &expected, 0, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) return 3;
    if (!__atomic_compare_exchange_n(&counter, &expected, STEP + 4, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) return 4;
    return __atomic_exchange_n(&counter, 1, __ATOMIC_SEQ_CST) != STEP + 4 || counter != 1 ? 5 : 0;
}

#ifdef __x86_64__
#pragma clang attribute pop
#endif
