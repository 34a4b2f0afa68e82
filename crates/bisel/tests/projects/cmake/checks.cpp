// A shared library that throws, and counts per thread.
#include <stdexcept>
#include <string>

thread_local int calls;

long checked(long number) {
    calls++;
    if (number % 7 == 0) throw std::domain_error("seven divides " + std::to_string(number));
    return number;
}
