/* Uses every function of the header. It is also compiled as C++. */
#include <bisel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(bool holds, int line) {
    if (!holds) {
        fprintf(stderr, "line %d fails; last error: %s\n", line, bisel_last_error());
        exit(1);
    }
}

#define CHECK(condition) check(condition, __LINE__)
#define FAILS(call, words) CHECK(!(call) && strstr(bisel_last_error(), words))

static bisel_compiler *compiler;
static bisel_jit *jit;
static bisel_module *m;

static const bisel_type words[2] = {BISEL_I64, BISEL_I64};

/* A function from one word to `results` of them. */
static bisel_symbol declare(const char *name, size_t results, bisel_linkage linkage) {
    bisel_signature signature = bisel_plain_signature(m, words, 1, words, results);
    return bisel_declare_function(m, name, signature, linkage);
}

static bisel_value begin(void) {
    CHECK(bisel_begin_function(m, declare("f", 1, BISEL_EXPORT)));
    return bisel_param(m, 0);
}

static bisel_value number(int64_t value) { return bisel_int(m, BISEL_I64, value); }

/* Ends `f`, calls it, and starts a new module. */
static int64_t run(int64_t argument) {
    CHECK(bisel_end_function(m));
    bisel_loaded *code = bisel_jit_load(jit, m);
    CHECK(code != NULL);
    FAILS(bisel_loaded_address(code, "g"), "does not export `g`");
    int64_t result = ((int64_t (*)(int64_t))bisel_loaded_address(code, "f"))(argument);
    bisel_loaded_free(code);
    m = bisel_module_new(compiler, "test");
    return result;
}

static int64_t give(bisel_value result, int64_t argument) {
    bisel_ret(m, &result, 1);
    return run(argument);
}

static void control_flow(void) {
    bisel_value x = begin();
    bisel_set_location(m, bisel_add_source_file(m, "/src", "sum.x"), 3, 1);
    bisel_variable left = bisel_new_variable(m, BISEL_I64), sum = bisel_new_variable(m, BISEL_I64);
    bisel_block body = bisel_new_block(m), done = bisel_new_block(m), good = bisel_new_block(m);
    bisel_block bad = bisel_new_block(m), never = bisel_new_block(m);
    bisel_set(m, left, x);
    bisel_jump(m, body);
    CHECK(bisel_has_ended(m));
    bisel_start_block(m, body);
    bisel_set(m, sum, bisel_binary(m, BISEL_ADD, bisel_get(m, sum), bisel_get(m, left)));
    bisel_set(m, left, bisel_binary(m, BISEL_SUB, bisel_get(m, left), number(1)));
    bisel_branch(m, bisel_compare(m, BISEL_SGT, bisel_get(m, left), number(0)), body, done);
    bisel_start_block(m, done);
    bisel_case cases[2] = {{0, good}, {-1, never}};
    bisel_switch(m, bisel_get(m, left), cases, 2, bad);
    bisel_start_block(m, bad);
    bisel_trap(m);
    bisel_start_block(m, never);
    bisel_unreachable(m);
    bisel_start_block(m, good);
    CHECK(give(bisel_get(m, sum), 100) == 5050);
}

static void arithmetic(void) {
    bisel_value x = bisel_convert(m, BISEL_SI_TO_FP, BISEL_F64, begin());
    bisel_value square = bisel_fused_multiply_add(m, x, x, bisel_float(m, BISEL_F64, 9));
    bisel_value root = bisel_unary(m, BISEL_FSQRT, square);
    CHECK(give(bisel_convert(m, BISEL_FP_TO_SI, BISEL_I64, root), 4) == 5);

    bisel_value pair = bisel_splat(m, begin(), 2);
    pair = bisel_insert_lane(m, pair, 1, number(7));
    bisel_type type = bisel_type_of(m, pair);
    CHECK(type == BISEL_VECTOR(BISEL_I64, 2));
    const int64_t numbers[2] = {100, 200};
    const uint32_t lanes[2] = {3, 0};
    bisel_value mixed = bisel_shuffle(m, pair, bisel_constant(m, type, numbers, 16), lanes, 2);
    bisel_value sums = bisel_binary(m, BISEL_ADD, mixed, pair);
    bisel_value first = bisel_extract_lane(m, sums, 0), second = bisel_extract_lane(m, sums, 1);
    CHECK(give(bisel_select(m, bisel_int(m, BISEL_I1, 1), first, second), 3) == 203);
}

static void memory(void) {
    bisel_value x = begin(), slot = bisel_stack_slot(m, 16, 8);
    bisel_value taken = bisel_allocate_on_stack(m, number(16), 8);
    bisel_fill_memory(m, slot, bisel_int(m, BISEL_I8, 0), number(16));
    bisel_store(m, x, slot, 0);
    bisel_copy_memory(m, taken, slot, number(16));
    bisel_atomic_update(m, BISEL_ATOMIC_ADD, number(2), taken, BISEL_SEQ_CST);
    bisel_compare_and_swap(m, taken, number(7), number(70));
    bisel_fence(m, BISEL_ACQ_REL);
    bisel_atomic_store(m, bisel_atomic_load(m, BISEL_I64, taken, BISEL_ACQUIRE), slot, BISEL_RELEASE);
    bisel_store_volatile(m, bisel_load(m, BISEL_I64, slot, 0), slot, 8);
    CHECK(give(bisel_load_volatile(m, BISEL_I64, slot, 8), 5) == 70);

    bisel_symbol text = bisel_declare_data(m, "", BISEL_CONSTANT, BISEL_LOCAL);
    bisel_symbol table = bisel_declare_data(m, "table", BISEL_VARIABLE, BISEL_EXPORT);
    bisel_pointer pointer = {8, text, 2};
    CHECK(bisel_define_data(m, text, 1, "abc", 3, NULL, 0));
    FAILS(bisel_define_data(m, table, 8, NULL, 15, &pointer, 1), "beyond the data");
    CHECK(bisel_define_data(m, table, 8, NULL, 16, &pointer, 1));
    begin();
    bisel_value address = bisel_load(m, bisel_pointer_type(m), bisel_address(m, table), 8);
    CHECK(give(bisel_convert(m, BISEL_ZEXT, BISEL_I64, bisel_load(m, BISEL_I8, address, 0)), 0) == 'c');
}

static void calls(void) {
    bisel_value x = begin();
    bisel_symbol both = declare("both", 2, BISEL_LOCAL);
    CHECK(bisel_begin_function(m, both));
    bisel_value results[2] = {number(1), bisel_unary(m, BISEL_NEG, bisel_param(m, 0))};
    bisel_ret(m, results, 2);
    CHECK(bisel_end_function(m));
    bisel_call(m, both, &x, 1);
    CHECK(give(bisel_result(m, 1), 4) == -4);

    const char ir[] = "define i64 @twice(i64 %x) { %y = shl i64 %x, 1 ret i64 %y }";
    CHECK(bisel_merge(m, ir, strlen(ir)));
    x = begin();
    bisel_tail_call(m, declare("twice", 1, BISEL_IMPORT), &x, 1);
    CHECK(run(4) == 8);

    bisel_bytes object;
    CHECK(bisel_compile(compiler, ir, strlen(ir), &object));
    bisel_loaded *library = bisel_jit_load_files(jit, &object, 1);
    bisel_bytes_free(object);
    bisel_value twice = (x = begin(), bisel_address(m, declare("twice", 1, BISEL_IMPORT)));
    bisel_signature signature = bisel_plain_signature(m, words, 1, words, 1);
    x = bisel_call_indirect(m, signature, twice, &x, 1);
    bisel_tail_call_indirect(m, signature, twice, &x, 1);
    CHECK(run(4) == 16);
    bisel_loaded_free(library);
}

struct item {
    float weights[2];
    union {
        int8_t small;
        int64_t large;
    } count;
};

static struct item doubled(struct item item) {
    item.count.large *= 2;
    return item;
}

static void structures(void) {
    bisel_c_type counts[2] = {bisel_c_scalar(m, BISEL_C_I8), bisel_c_scalar(m, BISEL_C_I64)};
    bisel_c_type members[2] = {bisel_c_array(m, bisel_c_scalar(m, BISEL_C_F32), 2), bisel_c_union(m, counts, 2)};
    bisel_c_type item = bisel_c_struct(m, members, 2);
    uint64_t size = 0, offset = 0;
    uint32_t align = 0;
    CHECK(bisel_size_of(m, item, &size) && size == sizeof(struct item));
    CHECK(bisel_align_of(m, item, &align) && align == 8);
    CHECK(bisel_offset_of(m, item, 1, &offset) && offset == offsetof(struct item, count));
    CHECK(bisel_jit_define(jit, "doubled", (const void *)doubled));
    bisel_signature signature = bisel_c_signature(m, &item, 1, &item, false);
    bisel_symbol function = bisel_declare_function(m, "doubled", signature, BISEL_IMPORT);
    bisel_value x = begin(), slot = bisel_stack_slot(m, size, align);
    bisel_store(m, x, slot, (int64_t)offset);
    CHECK(give(bisel_load(m, BISEL_I64, bisel_call(m, function, &slot, 1), (int64_t)offset), 21) == 42);
}

static void assembly(void) {
    bisel_compiler *cross = bisel_compiler_new("riscv64-linux-gnu", NULL, "+zbb", "lp64d",
                                               BISEL_ASSEMBLY | BISEL_ONE_THREAD);
    bisel_module_free(m);
    m = bisel_module_new(cross, "cross");
    bisel_compiler_free(cross);
    bisel_value count = bisel_unary(m, BISEL_COUNT_ONES, begin());
    bisel_ret(m, &count, 1);
    bisel_bytes text = {NULL, 0};
    CHECK(bisel_end_function(m) && bisel_module_write(m, &text));
    char copy[4096] = {0};
    CHECK(text.size < sizeof copy);
    memcpy(copy, text.data, text.size);
    CHECK(strstr(copy, "cpop") != NULL);
    bisel_bytes_free(text);
    m = bisel_module_new(compiler, "test");
}

static void misuse(void) {
    bisel_bytes bytes;
    bisel_value made_up = {0x123456789};
    FAILS(bisel_compiler_new("vax-linux", NULL, NULL, NULL, 0), "`vax-linux` is not supported");
    FAILS(bisel_jit_new(1 << 20), "flags");
    FAILS(bisel_module_new(NULL, "test"), "NULL");
    FAILS(bisel_module_new(compiler, "\xff"), "UTF-8");
    FAILS(bisel_compile(compiler, "define", 6, &bytes), "1:7: ");
    FAILS(bisel_plain_signature(m, NULL, 1, NULL, 0).bits, "NULL");
    FAILS(bisel_param(m, 0).bits, "no function has been begun");
    FAILS(bisel_end_function(m), "no function has been begun");
    FAILS(bisel_jit_open_library(jit, "./missing.so"), "missing.so");

    bisel_value x = begin();
    bisel_binary(m, (bisel_binary_op)63, x, x);
    FAILS(bisel_end_function(m), "63 is no `BinaryOp`");
    bisel_load(m, BISEL_FLOAT(33), begin(), 0);
    FAILS(bisel_end_function(m), "is no type");
    bisel_binary(m, BISEL_ADD, begin(), made_up);
    FAILS(bisel_end_function(m), "in function `f`: `binary`: the value is not one of this function's");
    CHECK(!strstr(bisel_last_error(), "called at"));

    begin();
    CHECK(bisel_begin_function(m, declare("inner", 0, BISEL_LOCAL)));
    FAILS(bisel_jit_load(jit, m), "has not been ended");
    m = NULL;
}

static void everything(uint32_t compiler_flags, uint32_t jit_flags) {
    compiler = bisel_compiler_new(NULL, NULL, NULL, NULL, compiler_flags);
    jit = bisel_jit_new(jit_flags);
    m = bisel_module_new(compiler, "test");
    control_flow();
    arithmetic();
    memory();
    calls();
    structures();
    assembly();
    misuse();
    bisel_module_free(m);
    bisel_jit_free(jit);
    bisel_compiler_free(compiler);
}

int main(void) {
    everything(0, BISEL_JIT_DEBUGGER);
    everything(BISEL_OPTIMIZE, BISEL_JIT_OPTIMIZE);
    everything(BISEL_OPTIMIZE_FOR_SIZE, 0);
    puts("done");
    return 0;
}
