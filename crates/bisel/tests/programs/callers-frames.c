// Checks the frame and return addresses of callers.
#pragma clang diagnostic ignored "-Wframe-address"
#define NOINLINE __attribute__((noinline))

static void *frames[2], *returns[2];

NOINLINE static int innermost(void) {
    if (__builtin_frame_address(1) != frames[1] || __builtin_frame_address(2) != frames[0]) return 1;
    if (__builtin_return_address(1) != returns[1] || __builtin_return_address(2) != returns[0]) return 2;
    return 0;
}

NOINLINE static int middle(void) {
    frames[1] = __builtin_frame_address(0);
    returns[1] = __builtin_return_address(0);
    return innermost() * 2;
}

int main(void) {
    frames[0] = __builtin_frame_address(0);
    returns[0] = __builtin_return_address(0);
    return middle() / 2;
}
