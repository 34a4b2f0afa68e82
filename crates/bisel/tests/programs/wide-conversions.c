// Checks conversions between floats and integers of over 128 bits, with rounding on every dropped bit.
// targets: x86_64
typedef _BitInt(300) Signed;
typedef unsigned _BitInt(256) Unsigned;

static volatile Signed one = 1;
static volatile double large = -0x1.8000000000001p200, small = -0.75, middling = 12345.9;

int main(void) {
    Signed tie = (one << 200) + (one << 147);
    if ((double)tie != 0x1p200 || (double)(tie + 1) != 0x1.0000000000001p200) return 1;
    if ((double)-(tie + 1) != -0x1.0000000000001p200 || (double)(one - 1) != 0) return 2;
    if ((float)(one << 127) != 0x1p127f || (float)(one << 290) != __builtin_inff()) return 3;
    if ((long double)tie != 0x1.00000000000008p200L || (__float128)-tie != -0x1.00000000000008p200Q) return 4;
    if ((double)(Unsigned)-one != 0x1p256 || (double)(-one << 299) != -0x1p299) return 5;
    if ((Signed)large != -((3 * one << 199) + (one << 148))) return 6;
    if ((Signed)small != 0 || (Unsigned)middling != 12345 || (Unsigned)(float)middling != 12345) return 7;
    return (Signed)(long double)tie != tie || (Signed)(__float128)-tie != -tie ? 8 : 0;
}
