/* Runs functions of the shared library that is its argument. Standard input has jobs: a name, a size
 * and a count, and then that many images of memory. Each is passed to the function and written back. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>

static struct {
    char name[56];
    uint32_t size, count;
} job;
static _Alignas(4096) unsigned char memory[1 << 16];

int main(int count, char **words) {
    void *library = count > 1 ? dlopen(words[1], RTLD_NOW) : NULL;
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    while (fread(&job, sizeof job, 1, stdin) == 1) {
        void (*function)(void *) = (void (*)(void *))dlsym(library, job.name);
        if (!function || job.size > sizeof memory) return 1;
        /* Wrong code may never end. Only time on the processor counts. */
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = 2}, NULL);
        while (job.count-- > 0 && fread(memory, job.size, 1, stdin) == 1) {
            function(memory);
            fwrite(memory, job.size, 1, stdout);
        }
        fflush(stdout);
    }
    return 0;
}
