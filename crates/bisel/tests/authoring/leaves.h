// What `leaves.c` defines, and the one function that it needs.
struct pair { long first, second; };
struct large { long items[5]; };

typedef long integers(long, long);
typedef double floats(double, double);

integers arithmetic, quotients, shifts, narrow, comparisons, three_ways, bits, wide, globals, atomics;
integers greatest_divisor, cases, threaded, local_array, crowded, calling, handing_over;
floats polynomial, signs, conversions, ordering, unchanged, root;
long many_arguments(long, long, long, long, long, long, long, long, long, long);
struct pair swapped(struct pair);
struct large spread(long);
float _Complex rotated(float _Complex);
float dot(const float *, const float *, int);
void scale(float *restrict, const float *restrict, float);
unsigned hash(const char *);
void sort(int *, int);

long outside(long, double);
