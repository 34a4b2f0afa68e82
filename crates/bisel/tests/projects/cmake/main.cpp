// Coroutines that throw, on several threads.
#include <coroutine>
#include <future>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <regex>
#include <vector>

extern thread_local int calls;
long checked(long number);

struct Numbers {
    struct promise_type {
        long latest = 0;
        std::exception_ptr failure;
        Numbers get_return_object() { return Numbers{Handle::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(long number) { return latest = number, std::suspend_always{}; }
        void return_void() {}
        // Optimising, clang 22 destroys the locals twice if this throws.
        void unhandled_exception() { failure = std::current_exception(); }
    };
    using Handle = std::coroutine_handle<promise_type>;

    explicit Numbers(Handle handle) : handle(handle) {}
    Numbers(const Numbers &) = delete;
    ~Numbers() { handle.destroy(); }
    long next() {
        handle.resume();
        if (handle.promise().failure) std::rethrow_exception(handle.promise().failure);
        return handle.promise().latest;
    }

    Handle handle;
};

Numbers from(long first) {
    for (auto number = std::make_unique<long>(first);; ++*number) co_yield checked(*number);
}

std::string sum_from(long first) {
    long sum = 0;
    try {
        for (Numbers numbers = from(first);;) sum += numbers.next();
    } catch (const std::logic_error &error) {
        std::string reason = std::regex_replace(error.what(), std::regex("[a-z]+ "), "");
        return std::to_string(sum) + " before " + reason + " in " + std::to_string(calls);
    }
}

int main() {
    std::map<long, std::future<std::string>> results;
    for (long first : {1, 10, 20}) results[first] = std::async(std::launch::async, sum_from, first);
    for (auto &[first, result] : results) std::cout << first << ": " << result.get() << '\n';
}
