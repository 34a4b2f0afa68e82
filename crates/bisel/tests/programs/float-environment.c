// Checks rounding modes and exception flags, for which clang uses the constrained intrinsics.
#include <fenv.h>
#include <math.h>

#pragma STDC FENV_ACCESS ON

static volatile double one = 1, three = 3, quiet = NAN;

static int raised(void) {
    int flags = fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_INEXACT);
    feclearexcept(FE_ALL_EXCEPT);
    return flags;
}

int main(void) {
    static const int modes[] = {FE_TOWARDZERO, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};
    double thirds[4], a = one, b = three, nan = quiet;
    long rounded[4];
    for (int index = 0; index < 4; index++) {
        fesetround(modes[index]);
        if (__builtin_flt_rounds() != index) return 1;
        thirds[index] = a / b;
        rounded[index] = (long)__builtin_rint(-b / 2);
    }
    fesetround(FE_TONEAREST);
    if (thirds[2] <= thirds[3] || thirds[0] != thirds[3] || rounded[2] != -1 || rounded[3] != -2) return 2;
    raised();
    (void)(a / (a - 1));
    if (raised() != FE_DIVBYZERO) return 3;
    if (isless(nan, a) || nan == a || !isless(a, b) || raised()) return 4;
    if (nan < a || raised() != FE_INVALID) return 5;
    if (!(a < b) || (unsigned long)b != 3 || raised()) return 6;
    return 0;
}
