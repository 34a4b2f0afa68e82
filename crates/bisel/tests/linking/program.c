// Exits with the number of the first definition in library.c that does not behave.
#include <stdio.h>
#include <string.h>

extern int counter, tentative, table[];
extern const char *const words[];
extern _Thread_local int exported_local;
static _Thread_local int own_local = 4;
int library_sum(void), *address_of_counter(void);

int overridden(void) { return 100; }

int main(void) {
  printf("main ");
  exported_local += own_local;
  if (library_sum() != 100 + 2 + 1 + 7 + 9 + 7 + 11) return 1;
  if (address_of_counter() != &counter || counter != 5) return 2;
  if (tentative != 0 || table[999] != 7) return 3;
  if (strcmp(words[2], "one") != 0) return 4;
  return 0;
}
