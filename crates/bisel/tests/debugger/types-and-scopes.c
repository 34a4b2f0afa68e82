// Lines, steps, scopes, and the types of C.
enum Colour { RED, GREEN = 5, BLUE = -1 };

struct Shape {
    const char *name;
    enum Colour colour;
    unsigned sides : 4, closed : 1;
    union {
        double radius;
        long lengths[3];
    };
};

struct Shape unit = {"unit", GREEN, 0, 1, {.radius = 1.5}};
static int (*chosen)(struct Shape, int);

static int measure(struct Shape shape, int count) {
    static int calls;
    int total = 0, extras[count]; // @measure
    _Alignas(64) short aligned = 12;
    calls++;
    for (int side = 0; side < shape.sides; side++) {
        int total = 100 + side; // @inner
        extras[side] = total;
        if (side == 2) // @test
            break; // @break
    }
    return total + extras[1] + aligned + calls; // @return
}

int main(void) {
    struct Shape triangle = {"triangle", BLUE, 3, 1, {.lengths = {3, 4, 5}}};
    chosen = measure;
    int result = chosen(triangle, 3); // @call
    return result != 114; // @end
}

// > break @call
// > continue
// < main () at
// < types-and-scopes.c:@call
// > print triangle
// < "triangle", colour = BLUE, sides = 3, closed = 1,
// < lengths = {3, 4, 5}}}
// > print unit.radius
// < = 1.5
// > print unit.colour
// < = GREEN
// > whatis chosen
// < type = int (*)(struct Shape, int)
// > step
// < measure (shape=..., count=3) at
// < types-and-scopes.c:@measure
// > break @break
// > continue
// < break;
// > info locals
// < total = 102
// < side = 2
// < total = 0
// < extras = {100, 101, 102}
// < aligned = 12
// < calls = 1
// > print shape.lengths
// < = {3, 4, 5}
// > backtrace
// < #0  measure (shape=..., count=3)
// < in main () at
// < :@call
// > next
// < return total + extras[1]
// > finish
// < Value returned is $5 = 114
// > next
// < return result != 114;
