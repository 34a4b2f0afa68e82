// Calls functions with the arguments on its input, and writes what they return and leave in memrefs.
//
// Each is called twice: with a guard page directly behind each buffer, and with one directly before.
// `program.rs` writes the input, whose numbers have 64 bits, and the table of functions.

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SCALAR, TENSOR, MEMREF, MAX_RANK = 12, MAX_VALUES = 128 };

struct descriptor {
  char *allocated, *aligned;
  int64_t offset, layout[2 * MAX_RANK];
};

struct argument {
  int64_t form, bytes, mapped;
  char *initial, *mapping;
  struct descriptor descriptor;
};

struct result {
  int64_t form, size, rank;
};

extern void (*const functions[])(void **arguments, void *results);

// MLIR's own code may write to a tensor argument, or return one.
static int64_t is_strict;

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "%s\n", what);
  exit(1);
}

static int64_t number(void) {
  int64_t value;
  require(fread(&value, sizeof value, 1, stdin) == 1, "the input ends early");
  return value;
}

static void read_argument(struct argument *it) {
  it->form = number();
  it->descriptor.offset = number();
  for (int64_t count = 2 * number(), at = 0; at < count; at++) it->descriptor.layout[at] = number();
  it->bytes = number();
  it->initial = malloc(it->bytes + 1);
  require(fread(it->initial, 1, it->bytes, stdin) == (size_t)it->bytes, "the input ends early");
}

static void *place(struct argument *it, int is_at_end) {
  // Wide, since a stray access may be some rows away.
  int64_t page = sysconf(_SC_PAGESIZE), guard = 16 * page, inner = (it->bytes + !it->bytes + page - 1) / page * page;
  it->mapped = inner + 2 * guard;
  it->mapping = mmap(0, it->mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(it->mapping != MAP_FAILED, "mmap fails");
  char *start = it->mapping + guard, *data = is_at_end ? start + inner - it->bytes : start;
  require(!mprotect(start, inner, PROT_READ | PROT_WRITE), "mprotect fails");
  memcpy(data, it->initial, it->bytes);
  if (is_strict && it->form == TENSOR) require(!mprotect(start, inner, PROT_READ), "mprotect fails");
  // Nothing may read or free what `allocated` points to.
  it->descriptor.allocated = it->mapping + 64, it->descriptor.aligned = data;
  return it->form == SCALAR ? (void *)data : &it->descriptor;
}

static void write_elements(const char *at, int64_t size, int64_t rank, const int64_t *sizes, const int64_t *strides) {
  if (rank == 0 || (rank == 1 && strides[0] == 1)) {
    fwrite(at, size, rank ? sizes[0] : 1, stdout);
    return;
  }
  for (int64_t index = 0; index < sizes[0]; index++)
    write_elements(at + index * strides[0] * size, size, rank - 1, sizes + 1, strides + 1);
}

// The results lie as the fields of a structure do.
static void write_results(const char *fields, const struct result *results, int64_t count) {
  int64_t end = 0;
  for (const struct result *it = results; it < results + count; it++) {
    int64_t alignment = it->form == SCALAR ? it->size : 8, start = (end + alignment - 1) / alignment * alignment;
    end = start + (it->form == SCALAR ? it->size : 8 * (3 + 2 * it->rank));
    if (it->form == SCALAR) {
      fwrite(fields + start, it->size, 1, stdout);
      continue;
    }
    const struct descriptor *got = (const struct descriptor *)(fields + start);
    fwrite(got->layout, 8, it->rank, stdout);
    write_elements(got->aligned + got->offset * it->size, it->size, it->rank, got->layout, got->layout + it->rank);
    if (is_strict && it->form == TENSOR) free(got->allocated);
  }
}

int main(void) {
  static struct argument arguments[MAX_VALUES];
  static struct result results[MAX_VALUES];
  static struct descriptor fields[MAX_VALUES];
  // Code must not count on new memory being zero, nor on freed memory staying as it was.
  mallopt(M_PERTURB, 0x81);
  is_strict = number();
  for (int64_t function; (function = number()) >= 0;) {
    int64_t argument_count = number(), result_count = number();
    require(argument_count <= MAX_VALUES && result_count <= MAX_VALUES, "too many values");
    struct argument *end = arguments + argument_count;
    for (struct argument *it = arguments; it < end; it++) read_argument(it);
    for (struct result *it = results; it < results + result_count; it++)
      it->form = number(), it->size = number(), it->rank = number();
    for (int is_at_end = 1; is_at_end >= 0; is_at_end--) {
      void *pointers[MAX_VALUES];
      for (int64_t at = 0; at < argument_count; at++) pointers[at] = place(&arguments[at], is_at_end);
      functions[function](pointers, fields);
      write_results((const char *)fields, results, result_count);
      for (struct argument *it = arguments; it < end; it++) {
        if (it->form == MEMREF) fwrite(it->descriptor.aligned, 1, it->bytes, stdout);
        munmap(it->mapping, it->mapped);
      }
      // It marks the call's end even where that writes nothing else.
      putchar('\n');
      fflush(stdout);
    }
    for (struct argument *it = arguments; it < end; it++) free(it->initial);
  }
  return 0;
}
