// Namespaces, templates, inheritance and methods.
#include <vector>

namespace zoo {
enum class Diet : unsigned char { Plants = 1, Anything = 200 };

struct Animal {
    static constexpr int kingdoms = 6;
    static int count;
    Diet diet = Diet::Anything;
    virtual int legs() const = 0;
};
int Animal::count = 3;

template <typename Weight, int Legs> class Walker : public virtual Animal {
    Weight weight;

public:
    explicit Walker(Weight weight) : weight(weight) {}
    int legs() const override {
        return Legs; // @legs
    }
};
}

using namespace zoo;

static int total(const std::vector<const Animal *> &animals) {
    int sum = 0;
    auto add = [&sum](const Animal &animal) { sum += animal.legs(); };
    for (const Animal *animal : animals) add(*animal); // @add
    return sum;
}

int main() {
    Walker<double, 4> cat(3.5);
    return total({&cat}) != 4; // @main
}

// > break zoo::Walker<double, 4>::legs
// > continue
// < zoo::Walker<double, 4>::legs (this=0x
// < classes.cpp:@legs
// > print *this
// < <zoo::Animal> = {
// < static kingdoms = 6, static count = 3, diet = zoo::Diet::Anything
// < weight = 3.5
// > print Legs
// < = 4
// > backtrace
// < operator()
// < in total (animals=...) at
// < :@add
// < in main () at
// < :@main
// > frame function total
// > print animals._M_impl._M_start[0] == animal
// < = true
// > print Animal::count
// < = 3
