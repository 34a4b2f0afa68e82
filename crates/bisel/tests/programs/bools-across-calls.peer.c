typedef unsigned char byte;

byte ours_true(void), ours_is_odd(int);

int peer_sum(byte a, byte b, long c, long d, long e, long f, long g, long h, byte i, byte j) {
    return a + b + (int)(c + d + e + f + g + h) + i + j;
}

int peer_calls_back(void) { return ours_true() + ours_is_odd(7); }
