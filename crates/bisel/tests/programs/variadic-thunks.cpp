// Checks that a variadic `musttail` call hands on the unnamed arguments, in registers and on the stack.
#include <cstdarg>

struct First {
    virtual void unused() {}
    long padding = 0;
};
struct Second {
    virtual double sum(int count, ...) = 0;
};
struct Both : First, Second {
    double sum(int count, ...) override;
    double start = 1000;
};

double Both::sum(int count, ...) {
    va_list list;
    va_start(list, count);
    double total = start;
    for (int index = 1; index <= count; index++) {
        total += index * va_arg(list, int);
        total += index * va_arg(list, double);
    }
    va_end(list);
    return total;
}

int main() {
    Both both;
    Second *volatile second = &both;
    return second->sum(10, 1, .5, 2, .5, 3, .5, 4, .5, 5, .5, 6, .5, 7, .5, 8, .5, 9, .5, 10, .5) != 1412.5;
}
