// Maps a linked image, registers its unwind table, and calls its entry.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <fcntl.h>
#include <sys/mman.h>

extern "C" void __register_frame(void *table);

int host_count = 4;

void host_throw(int number) { throw number; }

// Brings the rest of what the guest needs into this static program.
void host_catch() try { host_throw(0); } catch (int) { std::terminate(); }

int main(int, char **argv) {
    void *place = reinterpret_cast<void *>(0x1010000000);
    int rights = PROT_READ | PROT_WRITE | PROT_EXEC;
    if (mmap(place, 3 << 20, rights, MAP_PRIVATE | MAP_FIXED, open("image", O_RDONLY), 0) != place) return 1;
    __register_frame(reinterpret_cast<void *>(std::atol(argv[2])));
    reinterpret_cast<void (*)(int)>(std::atol(argv[1]))(1);
    std::printf(" %d\n", host_count);
}
