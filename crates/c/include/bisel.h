/* Bisel's C interface: build modules, and write them or load them into this process.
 *
 * Link with libbisel_c.so, or with libbisel_c.a and -lpthread -ldl -lm. Each function does what the
 * Rust method of the same name does; the `bisel` crate's documentation has the details.
 *
 * Errors. A function that fails gives false, NULL or a zero handle, and bisel_last_error says why.
 * The instructions of a function need no checks: bisel_end_function reports the first fault among
 * them. No misuse of handles, types or enumerators crashes, and no Rust panic reaches the caller.
 * Only running out of memory aborts.
 *
 * Pointers. Strings are UTF-8 and end with a zero. A list may be NULL if its count is 0. Nothing is
 * kept after a call returns. Freeing NULL does nothing.
 *
 * Threads may share a compiler and a JIT. A module is for one thread at a time. */

#ifndef BISEL_H
#define BISEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The message of this thread's last failure, or "". It lasts until the next. */
const char *bisel_last_error(void);

typedef struct bisel_compiler bisel_compiler;
typedef struct bisel_module bisel_module;
typedef struct bisel_jit bisel_jit;
typedef struct bisel_loaded bisel_loaded;

/* Handles that belong to one module. A symbol is a function or data. */
typedef struct { uint64_t bits; } bisel_symbol;
typedef struct { uint64_t bits; } bisel_signature;
typedef struct { uint64_t bits; } bisel_c_type;
typedef struct { uint64_t bits; } bisel_source_file;
/* Handles that belong to one function. */
typedef struct { uint64_t bits; } bisel_value;
typedef struct { uint64_t bits; } bisel_block;
typedef struct { uint64_t bits; } bisel_variable;

/* Integers have no sign, and an address is an integer of bisel_pointer_type. */
typedef uint64_t bisel_type;
#define BISEL_INT(bits) ((bisel_type)(bits))
#define BISEL_FLOAT(bits) ((bisel_type)(bits) | (bisel_type)1 << 31)
#define BISEL_VECTOR(element, lanes) ((element) | (bisel_type)(lanes) << 32)
#define BISEL_I1 BISEL_INT(1)
#define BISEL_I8 BISEL_INT(8)
#define BISEL_I16 BISEL_INT(16)
#define BISEL_I32 BISEL_INT(32)
#define BISEL_I64 BISEL_INT(64)
#define BISEL_F32 BISEL_FLOAT(32)
#define BISEL_F64 BISEL_FLOAT(64)

/* ---- Compilers ---- */

enum {
    BISEL_ASSEMBLY = 1,   /* in place of an object */
    BISEL_EXECUTABLE = 2, /* the object never goes into a shared library */
    BISEL_FUNCTION_SECTIONS = 4,
    BISEL_DATA_SECTIONS = 8,
    BISEL_ONE_THREAD = 16,       /* otherwise a large module is compiled on all cores */
    BISEL_OPTIMIZE = 32,         /* as with -O2 */
    BISEL_OPTIMIZE_FOR_SIZE = 64 /* as with -Os, with or without BISEL_OPTIMIZE */
};

/* Any string may be NULL. Without a triple, the target is this machine. */
bisel_compiler *bisel_compiler_new(const char *triple, const char *cpu, const char *features,
                                   const char *abi, uint32_t flags);
/* Its modules stay usable. */
void bisel_compiler_free(bisel_compiler *compiler);

typedef struct {
    const uint8_t *data;
    size_t size;
} bisel_bytes;

/* Frees what bisel_compile or bisel_module_write gave. */
void bisel_bytes_free(bisel_bytes bytes);
/* Compiles LLVM bitcode or text. */
bool bisel_compile(const bisel_compiler *compiler, const void *ir, size_t size, bisel_bytes *output);

/* ---- Modules ---- */

bisel_module *bisel_module_new(const bisel_compiler *compiler, const char *name);
void bisel_module_free(bisel_module *module);
/* Gives the object or the assembly, and frees the module even if it fails. */
bool bisel_module_write(bisel_module *module, bisel_bytes *output);
/* Offers LLVM IR to define the module's imports. Only what is reached gets compiled. */
bool bisel_merge(bisel_module *module, const void *ir, size_t size);
bisel_type bisel_pointer_type(bisel_module *module);
bisel_source_file bisel_add_source_file(bisel_module *module, const char *directory,
                                        const char *path);

bisel_signature bisel_plain_signature(bisel_module *module, const bisel_type *params,
                                      size_t param_count, const bisel_type *results,
                                      size_t result_count);
/* A result of NULL is void. A structure or a union is its address in the builder. */
bisel_signature bisel_c_signature(bisel_module *module, const bisel_c_type *params, size_t count,
                                  const bisel_c_type *result, bool is_variadic);

typedef enum {
    BISEL_C_BOOL, BISEL_C_I8, BISEL_C_U8, BISEL_C_I16, BISEL_C_U16, BISEL_C_I32, BISEL_C_U32,
    BISEL_C_I64, BISEL_C_U64, BISEL_C_I128, BISEL_C_POINTER, BISEL_C_F32, BISEL_C_F64,
    BISEL_C_LONG_DOUBLE
} bisel_c_scalar_kind;

bisel_c_type bisel_c_scalar(bisel_module *module, bisel_c_scalar_kind kind);
bisel_c_type bisel_c_struct(bisel_module *module, const bisel_c_type *members, size_t count);
bisel_c_type bisel_c_union(bisel_module *module, const bisel_c_type *members, size_t count);
bisel_c_type bisel_c_array(bisel_module *module, bisel_c_type element, uint64_t length);
bool bisel_size_of(bisel_module *module, bisel_c_type type, uint64_t *size);
bool bisel_align_of(bisel_module *module, bisel_c_type type, uint32_t *align);
bool bisel_offset_of(bisel_module *module, bisel_c_type type, size_t member, uint64_t *offset);

typedef enum {
    BISEL_IMPORT, BISEL_EXPORT, BISEL_LOCAL, BISEL_HIDDEN, BISEL_WEAK
} bisel_linkage;

typedef enum {
    BISEL_CONSTANT, BISEL_VARIABLE, BISEL_THREAD_LOCAL
} bisel_data_kind;

bisel_symbol bisel_declare_function(bisel_module *module, const char *name,
                                    bisel_signature signature, bisel_linkage linkage);
bisel_symbol bisel_declare_data(bisel_module *module, const char *name, bisel_data_kind kind,
                                bisel_linkage linkage);

/* A pointer within data: it holds the symbol's address plus the addend. */
typedef struct {
    uint64_t offset;
    bisel_symbol symbol;
    int64_t addend;
} bisel_pointer;

/* With NULL for the bytes, they are zeros. The pointers replace some, and are in ascending order. */
bool bisel_define_data(bisel_module *module, bisel_symbol data, uint32_t align, const void *bytes,
                       uint64_t size, const bisel_pointer *pointers, size_t count);

/* ---- Functions ----
 * Between these two, the calls below add to the function. They may nest: the innermost counts.
 * After a successful begin, always call the end, which checks the function and compiles it. */

bool bisel_begin_function(bisel_module *module, bisel_symbol function);
bool bisel_end_function(bisel_module *module);

void bisel_set_location(bisel_module *module, bisel_source_file file, uint32_t line,
                        uint32_t column);
bisel_value bisel_param(bisel_module *module, size_t index);
/* 0 if the value is not one of this function's. */
bisel_type bisel_type_of(bisel_module *module, bisel_value value);

/* A mutable local, which Bisel turns into SSA values. It is zero until it is set. */
bisel_variable bisel_new_variable(bisel_module *module, bisel_type type);
bisel_value bisel_get(bisel_module *module, bisel_variable variable);
void bisel_set(bisel_module *module, bisel_variable variable, bisel_value value);

bisel_value bisel_int(bisel_module *module, bisel_type type, int64_t value);
bisel_value bisel_float(bisel_module *module, bisel_type type, double value);
bisel_value bisel_constant(bisel_module *module, bisel_type type, const void *bytes, size_t size);

typedef enum {
    BISEL_ADD, BISEL_SUB, BISEL_MUL, BISEL_SDIV, BISEL_UDIV, BISEL_SREM, BISEL_UREM, BISEL_AND,
    BISEL_OR, BISEL_XOR, BISEL_SHL, BISEL_LSHR, BISEL_ASHR, BISEL_ROTL, BISEL_ROTR, BISEL_SMIN,
    BISEL_SMAX, BISEL_UMIN, BISEL_UMAX, BISEL_SADD_SAT, BISEL_UADD_SAT, BISEL_SSUB_SAT,
    BISEL_USUB_SAT, BISEL_SADD_OVERFLOWS, BISEL_UADD_OVERFLOWS, BISEL_SSUB_OVERFLOWS,
    BISEL_USUB_OVERFLOWS, BISEL_SMUL_OVERFLOWS, BISEL_UMUL_OVERFLOWS, BISEL_FADD, BISEL_FSUB,
    BISEL_FMUL, BISEL_FDIV, BISEL_FREM, BISEL_FMIN, BISEL_FMAX, BISEL_FCOPY_SIGN
} bisel_binary_op;

typedef enum {
    BISEL_NEG, BISEL_NOT, BISEL_ABS, BISEL_LEADING_ZEROS, BISEL_TRAILING_ZEROS, BISEL_COUNT_ONES,
    BISEL_SWAP_BYTES, BISEL_REVERSE_BITS, BISEL_FNEG, BISEL_FABS, BISEL_FSQRT, BISEL_FFLOOR,
    BISEL_FCEIL, BISEL_FTRUNC, BISEL_FROUND, BISEL_FROUND_EVEN
} bisel_unary_op;

typedef enum {
    BISEL_EQ, BISEL_NE, BISEL_SLT, BISEL_SLE, BISEL_SGT, BISEL_SGE, BISEL_ULT, BISEL_ULE, BISEL_UGT,
    BISEL_UGE, BISEL_FEQ, BISEL_FNE, BISEL_FLT, BISEL_FLE, BISEL_FGT, BISEL_FGE, BISEL_FUNORDERED
} bisel_condition;

typedef enum {
    BISEL_TRUNC, BISEL_ZEXT, BISEL_SEXT, BISEL_FP_TRUNC, BISEL_FP_EXT, BISEL_FP_TO_SI,
    BISEL_FP_TO_UI, BISEL_FP_TO_SI_SAT, BISEL_FP_TO_UI_SAT, BISEL_SI_TO_FP, BISEL_UI_TO_FP,
    BISEL_BITCAST
} bisel_conversion;

bisel_value bisel_binary(bisel_module *module, bisel_binary_op op, bisel_value a, bisel_value b);
bisel_value bisel_unary(bisel_module *module, bisel_unary_op op, bisel_value value);
bisel_value bisel_fused_multiply_add(bisel_module *module, bisel_value a, bisel_value b,
                                     bisel_value c);
bisel_value bisel_compare(bisel_module *module, bisel_condition condition, bisel_value a,
                          bisel_value b);
bisel_value bisel_select(bisel_module *module, bisel_value condition, bisel_value if_true,
                         bisel_value if_false);
bisel_value bisel_convert(bisel_module *module, bisel_conversion conversion, bisel_type to,
                          bisel_value value);

bisel_value bisel_splat(bisel_module *module, bisel_value scalar, uint32_t lanes);
bisel_value bisel_extract_lane(bisel_module *module, bisel_value vector, uint32_t lane);
bisel_value bisel_insert_lane(bisel_module *module, bisel_value vector, uint32_t lane,
                              bisel_value scalar);
bisel_value bisel_shuffle(bisel_module *module, bisel_value a, bisel_value b, const uint32_t *lanes,
                          size_t count);

bisel_value bisel_address(bisel_module *module, bisel_symbol symbol);
bisel_value bisel_stack_slot(bisel_module *module, uint64_t size, uint32_t align);
bisel_value bisel_allocate_on_stack(bisel_module *module, bisel_value size, uint32_t align);
bisel_value bisel_load(bisel_module *module, bisel_type type, bisel_value address, int64_t offset);
void bisel_store(bisel_module *module, bisel_value value, bisel_value address, int64_t offset);
bisel_value bisel_load_volatile(bisel_module *module, bisel_type type, bisel_value address,
                                int64_t offset);
void bisel_store_volatile(bisel_module *module, bisel_value value, bisel_value address,
                          int64_t offset);
void bisel_copy_memory(bisel_module *module, bisel_value to, bisel_value from, bisel_value size);
void bisel_fill_memory(bisel_module *module, bisel_value to, bisel_value byte, bisel_value size);

typedef enum {
    BISEL_RELAXED, BISEL_ACQUIRE, BISEL_RELEASE, BISEL_ACQ_REL, BISEL_SEQ_CST
} bisel_ordering;

typedef enum {
    BISEL_ATOMIC_SWAP, BISEL_ATOMIC_ADD, BISEL_ATOMIC_SUB, BISEL_ATOMIC_AND, BISEL_ATOMIC_OR,
    BISEL_ATOMIC_XOR, BISEL_ATOMIC_SMIN, BISEL_ATOMIC_SMAX, BISEL_ATOMIC_UMIN, BISEL_ATOMIC_UMAX
} bisel_atomic_op;

bisel_value bisel_atomic_load(bisel_module *module, bisel_type type, bisel_value address,
                              bisel_ordering ordering);
void bisel_atomic_store(bisel_module *module, bisel_value value, bisel_value address,
                        bisel_ordering ordering);
bisel_value bisel_atomic_update(bisel_module *module, bisel_atomic_op op, bisel_value value,
                                bisel_value address, bisel_ordering ordering);
bisel_value bisel_compare_and_swap(bisel_module *module, bisel_value address, bisel_value expected,
                                   bisel_value replacement);
void bisel_fence(bisel_module *module, bisel_ordering ordering);

/* A call gives its first result. bisel_result gives any result of the function's latest call. */
bisel_value bisel_call(bisel_module *module, bisel_symbol function, const bisel_value *args,
                       size_t count);
bisel_value bisel_call_indirect(bisel_module *module, bisel_signature signature,
                                bisel_value address, const bisel_value *args, size_t count);
bisel_value bisel_result(bisel_module *module, size_t index);

/* A function starts in its entry block. Every other block is started once, after the one before
 * has ended with one of the calls that follow. */
bisel_block bisel_new_block(bisel_module *module);
void bisel_start_block(bisel_module *module, bisel_block block);
bool bisel_has_ended(bisel_module *module);

typedef struct {
    int64_t value;
    bisel_block target;
} bisel_case;

void bisel_jump(bisel_module *module, bisel_block target);
void bisel_branch(bisel_module *module, bisel_value condition, bisel_block if_true,
                  bisel_block if_false);
void bisel_switch(bisel_module *module, bisel_value value, const bisel_case *cases, size_t count,
                  bisel_block otherwise);
void bisel_ret(bisel_module *module, const bisel_value *values, size_t count);
void bisel_tail_call(bisel_module *module, bisel_symbol function, const bisel_value *args,
                     size_t count);
void bisel_tail_call_indirect(bisel_module *module, bisel_signature signature, bisel_value address,
                              const bisel_value *args, size_t count);
void bisel_trap(bisel_module *module);
void bisel_unreachable(bisel_module *module);

/* ---- The JIT, on Linux ---- */

enum {
    BISEL_JIT_DEBUGGER = 1,           /* show the code to gdb */
    BISEL_JIT_PERF_MAP = 2,           /* list it in /tmp/perf-PID.map */
    BISEL_JIT_NO_PROCESS_SYMBOLS = 4, /* imports must be defined or loaded */
    BISEL_JIT_NO_UNWINDING = 8,       /* exceptions cannot pass through the code */
    BISEL_JIT_OPTIMIZE = 16           /* files of IR are compiled as with -O2 */
};

bisel_jit *bisel_jit_new(uint32_t flags);
/* What it has loaded stays usable. */
void bisel_jit_free(bisel_jit *jit);
bool bisel_jit_define(const bisel_jit *jit, const char *name, const void *address);
bool bisel_jit_open_library(const bisel_jit *jit, const char *path);
/* Frees the module even if it fails. */
bisel_loaded *bisel_jit_load(const bisel_jit *jit, bisel_module *module);
/* Loads position-independent ELF objects and LLVM IR as one module. */
bisel_loaded *bisel_jit_load_files(const bisel_jit *jit, const bisel_bytes *files, size_t count);
void *bisel_loaded_address(const bisel_loaded *loaded, const char *name);
/* The code goes once no module that imports from it is left. */
void bisel_loaded_free(bisel_loaded *loaded);

#ifdef __cplusplus
}
#endif

#endif
