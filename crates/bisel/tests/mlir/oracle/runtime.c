// What MLIR's own lowering calls, and libgcc may lack.

#include <math.h>
#include <stdint.h>
#include <string.h>

struct unranked {
  int64_t rank;
  struct {
    char *allocated, *aligned;
    int64_t offset, layout[];
  } *ranked;
};

void memrefCopy(int64_t size, struct unranked *from, struct unranked *to) {
  int64_t rank = from->rank, count = 1;
  for (int64_t dim = 0; dim < rank; dim++) count *= from->ranked->layout[dim];
  for (int64_t flat = 0; flat < count; flat++) {
    int64_t source = from->ranked->offset, target = to->ranked->offset;
    for (int64_t dim = rank - 1, rest = flat; dim >= 0; rest /= from->ranked->layout[dim--]) {
      int64_t index = rest % from->ranked->layout[dim];
      source += index * from->ranked->layout[rank + dim], target += index * to->ranked->layout[rank + dim];
    }
    memcpy(to->ranked->aligned + target * size, from->ranked->aligned + source * size, size);
  }
}

float rsqrtf(float number) { return 1 / sqrtf(number); }

#ifdef __riscv
// For finite numbers. A half is in the low bits of a float's register.
float __extendhfsf2(float half) {
  uint32_t bits;
  memcpy(&bits, &half, 4);
  int exponent = bits >> 10 & 31;
  float size = ldexpf((bits & 1023) + (exponent ? 1024 : 0), (exponent ? exponent : 1) - 25);
  return bits & 0x8000 ? -size : size;
}

float __truncsfhf2(float number) {
  int power = fmaxf(logbf(number), -14);
  uint32_t bits = ((power + 14) << 10) + (uint32_t)rintf(ldexpf(fabsf(number), 10 - power));
  bits |= signbit(number) ? 0xffff8000 : 0xffff0000;
  memcpy(&number, &bits, 4);
  return number;
}
#endif

#ifdef __x86_64__
// A bf16 is returned in the low bits of a float's register.
float __truncsfbf2(float number) {
  uint32_t bits;
  memcpy(&bits, &number, 4);
  bits = number != number ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  memcpy(&number, &bits, 4);
  return number;
}
#endif
