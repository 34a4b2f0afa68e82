/* Fern's builtins. A value has 64 bits: a number shifted left with the low bit set, or the address of
 * an object. Nothing is ever freed. `src/runtime.rs` declares the same types and functions. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int64_t value;
enum kind { STRING, LIST, RECORD, TAG, CLOSURE, NUMBER };

struct object {
    int32_t kind;
    /* Of bytes in a string, else of items. A list has none, or its first and its rest. */
    int32_t count;
    /* A string's bytes, a record's field names, a tag's name, or a closure's code. */
    const void *label;
    value items[];
};

struct text {
    const char *bytes;
    int64_t size;
};

struct split {
    bool has_first;
    value first, rest;
};

static struct object *object(value of) { return (struct object *)(uintptr_t)of; }
static enum kind kind(value of) { return of & 1 ? NUMBER : (enum kind)object(of)->kind; }

_Noreturn void fern_fail(struct text message) {
    fflush(stdout);
    fprintf(stderr, "error: %.*s\n", (int)message.size, message.bytes);
    exit(1);
}

static void require(bool holds, const char *message) {
    if (!holds) fern_fail((struct text){message, (int64_t)strlen(message)});
}

static void *allocate(size_t size) {
    void *memory = malloc(size + 1);
    require(memory != NULL, "out of memory");
    return memory;
}

value fern_make(int32_t kind, int32_t count, const void *label) {
    size_t items = kind == STRING ? 0 : (size_t)count;
    struct object *made = allocate(sizeof *made + items * sizeof(value));
    *made = (struct object){kind, count, label};
    return (value)(uintptr_t)made;
}

value fern_string(struct text text) {
    require(text.size <= INT32_MAX, "a string is too long");
    return fern_make(STRING, (int32_t)text.size, text.bytes);
}

value fern_push(value first, value rest) {
    require(kind(rest) == LIST, "the rest of a list is no list");
    value list = fern_make(LIST, 2, NULL);
    object(list)->items[0] = first;
    object(list)->items[1] = rest;
    return list;
}

struct split fern_split(value list) {
    require(kind(list) == LIST, "a list pattern meets something else");
    if (object(list)->count == 0) return (struct split){false, list, list};
    return (struct split){true, object(list)->items[0], object(list)->items[1]};
}

value fern_field(value record, const char *name) {
    for (int32_t index = 0; kind(record) == RECORD && index < object(record)->count; index++) {
        const char *const *names = object(record)->label;
        if (strcmp(names[index], name) == 0) return object(record)->items[index];
    }
    fern_fail((struct text){"there is no such field", 22});
}

value fern_append(value a, value b) {
    require(kind(a) == kind(b) && kind(a) <= LIST, "`++` needs two strings or two lists");
    if (kind(a) == STRING) {
        size_t first = (size_t)object(a)->count, second = (size_t)object(b)->count;
        char *bytes = allocate(first + second);
        memcpy(bytes, object(a)->label, first);
        memcpy(bytes + first, object(b)->label, second);
        return fern_string((struct text){bytes, (int64_t)(first + second)});
    }
    value whole = b, *end = &whole;
    for (struct split at = fern_split(a); at.has_first; at = fern_split(at.rest)) {
        *end = fern_push(at.first, b);
        end = &object(*end)->items[1];
    }
    return whole;
}

value fern_length(value of) {
    if (kind(of) == STRING) return (value)object(of)->count * 2 + 1;
    value length = 1;
    for (struct split at = fern_split(of); at.has_first; at = fern_split(at.rest)) length += 2;
    return length;
}

int32_t fern_compare(value a, value b) {
    if (a & b & 1) return (a > b) - (a < b);
    require(kind(a) == STRING && kind(b) == STRING, "only numbers and strings can be compared");
    int32_t first = object(a)->count, second = object(b)->count;
    int order = memcmp(object(a)->label, object(b)->label, (size_t)(first < second ? first : second));
    return order ? order : first - second;
}

static void describe(FILE *out, value of) {
    if (kind(of) == NUMBER) {
        fprintf(out, "%" PRId64, of >> 1);
    } else if (kind(of) == STRING) {
        fwrite(object(of)->label, 1, (size_t)object(of)->count, out);
    } else if (kind(of) == CLOSURE) {
        fputs("<function>", out);
    } else if (kind(of) == LIST) {
        fputs("[", out);
        for (struct split at = fern_split(of); at.has_first; at = fern_split(at.rest)) {
            describe(out, at.first);
            fputs(object(at.rest)->count ? ", " : "", out);
        }
        fputs("]", out);
    } else {
        bool is_record = kind(of) == RECORD;
        fputs(is_record ? "{" : object(of)->label, out);
        for (int32_t index = 0; index < object(of)->count; index++) {
            fputs(index ? ", " : is_record ? "" : "(", out);
            if (is_record) fprintf(out, "%s: ", ((const char *const *)object(of)->label)[index]);
            describe(out, object(of)->items[index]);
        }
        fputs(is_record ? "}" : object(of)->count ? ")" : "", out);
    }
}

value fern_show(value of) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    require(out != NULL, "out of memory");
    describe(out, of);
    fclose(out);
    return fern_string((struct text){bytes, (int64_t)size});
}

value fern_print(value of) {
    describe(stdout, of);
    putchar('\n');
    return of;
}
