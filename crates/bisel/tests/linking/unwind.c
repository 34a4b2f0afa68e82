// Prints the functions that the system's unwinder finds above it.
#include <stdarg.h>
#include <stdio.h>
#include <unwind.h>

#define FRAME __attribute__((noinline, disable_tail_calls))
static void *volatile escaped;
static volatile long source = 3;
int main(void);
static int walk(void), variadic(int, ...), dynamic(int), huge(void), busy(void);

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *unused) {
  static const struct { void *start; const char *name; } known[] = {
      {walk, "walk "}, {variadic, "variadic "}, {dynamic, "dynamic "},
      {huge, "huge "}, {busy, "busy "},         {main, "main\n"}};
  for (int i = 0; i < 6; i++)
    if ((void *)_Unwind_GetRegionStart(context) == known[i].start) fputs(known[i].name, stdout);
  return _URC_NO_REASON;
}

FRAME static int walk(void) { return _Unwind_Backtrace(visit, 0) != _URC_END_OF_STACK; }

FRAME static int variadic(int count, ...) {
  va_list list;
  va_start(list, count);
  return walk() + va_arg(list, int);
}

FRAME static int dynamic(int size) {
  _Alignas(64) char bytes[size];
  escaped = bytes;
  return variadic(1, 0, 2, 3, 4, 5, 6, 7, 8, 9, 10);
}

FRAME static int huge(void) {
  char bytes[300000];
  escaped = bytes;
  return dynamic(source);
}

FRAME static int busy(void) {
  long a = source, b = source, c = source, status = 0;
  for (long i = 2; i < source; i++) status += huge() + a * i - b - c;
  return status;
}

FRAME int main(void) { return busy(); }
