// Needs most kinds of relocation: tables, constants of each size, the host's symbols and exceptions.
extern "C" int printf(const char *, ...);
extern int host_count;
void host_throw(int number);

static const char *names[] = {"zero", "one"};
static volatile double half = 0.5;
static volatile short small = 6;
static volatile char zeros[5000];

struct Noisy {
    ~Noisy() { printf(" unwound"); }
};

[[gnu::noinline]] static int choose(int number) {
    switch (number) {
    case 0: return small * 3;
    case 1: return zeros[4999] + 300;
    case 2: return host_count;
    case 3: return printf("three");
    case 4: return small - 1;
    case 5: return zeros[7];
    default: return -1;
    }
}

extern "C" void guest(int one) {
    small = static_cast<short>(small + one);
    printf("%s %g %d %d", names[one], half + 2.0, small, choose(one));
    try {
        Noisy noisy;
        host_throw(++host_count);
    } catch (int number) {
        printf(" caught %d", number);
    }
}
