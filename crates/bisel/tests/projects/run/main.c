#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void exercise(int count);

static int status = 42;

static void leave(void) { puts("at exit"); }

int main(int argc, char **argv) {
    char line[16] = "";
    for (char **word = argv; *word; word++) printf("%s ", *word);
    printf("%s %s", getenv("NAME") ? getenv("NAME") : "", fgets(line, sizeof line, stdin) ? line : "\n");
    exercise(argc);
    fflush(stdout);
    if (fork() == 0) {
        status = 0;
        puts("child");
        fflush(stdout);
        _exit(status);
    }
    wait(NULL);
    atexit(leave);
    return status;
}
