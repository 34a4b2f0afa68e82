/* A bool is 0 or 1 in its lowest byte, in a register or on the stack, although on AArch64 nothing in the
 * IR says so. The peer takes and gives them as bytes. */
#include <stdbool.h>

int peer_sum(bool, bool, long, long, long, long, long, long, bool, bool);
int peer_calls_back(void);

volatile int three = 3;

bool ours_true(void) { return true; }
bool ours_is_odd(int number) { return number & 1; }

int main(void) {
    if (peer_sum(true, three & 1, 0, 0, 0, 0, 0, 0, true, three & 1) != 4) return 1;
    return peer_calls_back() == 2 ? 0 : 2;
}
