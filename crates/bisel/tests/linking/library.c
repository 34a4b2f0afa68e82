// Definitions of every kind, for program.c to use across a shared library's boundary.
#include <stdio.h>

int counter = 5;
int tentative;
int table[1000] = {[999] = 7};
const char *const words[] = {"zero", "one", "one"};
_Thread_local int exported_local = 3;
static _Thread_local int own_local;
__attribute__((tls_model("initial-exec"))) _Thread_local int fast_local = 9;
__attribute__((visibility("hidden"))) int hidden = 2;
__attribute__((visibility("protected"))) int protected_function(void) { return hidden; }
__attribute__((weak)) int overridden(void) { return 0; }
extern int absent(void) __attribute__((weak));
extern int alias __attribute__((alias("counter")));
__attribute__((used, retain, section("registry"))) static const int entry = 11;
extern const int __start_registry[];

int library_sum(void) {
  own_local += 1;
  return overridden() + protected_function() + (absent ? 1000 : 0) + own_local + exported_local +
         fast_local + table[999] + __start_registry[0];
}

int *address_of_counter(void) { return &counter; }

__attribute__((constructor(200))) static void late(void) { printf("late "); }
__attribute__((constructor(101))) static void early(void) { printf("early "); }
__attribute__((destructor)) static void destructor(void) { puts("destructor"); }
