CFLAGS = -g -MMD -MP -ffunction-sections

main: main.o words.o

-include main.d words.d
