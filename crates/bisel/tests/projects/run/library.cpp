#include <cstdio>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>

static struct Farewell {
    std::string text = "destroyed";
    ~Farewell() { std::puts(text.c_str()); }
} farewell;

static thread_local int attempts;
static thread_local std::string reason = "a reason that is too long to be stored inline";

extern "C" void exercise(int count) {
    int caught = 0;
    std::thread([&] {
        while (attempts++ < count) {
            try {
                throw std::runtime_error(reason);
            } catch (const std::exception &error) {
                caught += error.what() == reason;
            }
        }
    }).join();
    // This goes through thread-local variables of the standard library's.
    static std::once_flag once;
    std::call_once(once, [&] { std::printf("caught %d of %d\n", caught + attempts, count); });
}
