//! The custom forms that a pattern can say. `pattern` has the key.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

const UNARY: &str = "% flags {} : A";
const BINARY: &str = "% , % flags {} : A";
const CAST: &str = "% flags {} : T0 to R";
const TERMINATOR: &str = "{} %* ?: T0 ;";
const SLICE: &str = "% #static_offsets #static_sizes #static_strides {} : T0 to R";
const EXPAND: &str = "% @reassociation output_shape #static_output_shape {} : T0 into R";
const COLLAPSE: &str = "% @reassociation {} : T0 into R";
const ELEMENT: &str = "% [ %* ] {} : T0";

/// The dialect, the operations, and their form.
#[rustfmt::skip]
const FORMS: &[(&str, &str, &str)] = &[
    ("func", "return", TERMINATOR),
    ("func", "call", "@callee ( %* ) {} : fn"),
    ("tosa", "const_shape", "{} : fn"),
    ("ub", "poison", "{} : R"),

    ("arith", "constant", "{} =value"),
    ("arith", "negf", UNARY),
    ("arith", "addf subf mulf divf remf maximumf minimumf maxnumf minnumf addi subi muli divsi divui ceildivsi ceildivui \
        floordivsi remsi remui andi ori xori shli shrsi shrui maxsi maxui minsi minui mulsi_extended mului_extended", BINARY),
    ("arith", "addui_extended", "% , % {} : A , _"),
    ("arith", "cmpi cmpf", "$predicate , % , % flags {} : A"),
    ("arith", "select", "% , % , % {} : _ ?, T1 ;"),
    ("arith", "extf truncf extsi extui trunci sitofp uitofp fptosi fptoui index_cast index_castui bitcast", CAST),
    ("math", "absf absi acos acosh asin asinh atan atanh cbrt ceil cos cosh ctlz cttz ctpop erf erfc exp exp2 expm1 floor isfinite \
        isinf isnan log log10 log1p log2 round roundeven rsqrt sin sincos sinh sqrt tan tanh trunc", UNARY),
    ("math", "atan2 copysign ipowi powf", BINARY),
    ("math", "fpowi", "% , % flags {} : T0 , T1"),
    ("math", "fma", "% , % , % flags {} : A"),
    ("math", "clampf", "% to [ % , % ] flags {} : A"),
    ("affine", "apply min max", "@map ( %* ) ?[ %* ] ; {}"),

    ("tensor", "empty", "( %* ) {} : R"),
    ("tensor", "expand_shape", EXPAND),
    ("tensor", "collapse_shape", COLLAPSE),
    ("tensor", "reshape", "% ( % ) {} : fn"),
    ("tensor", "cast bitcast", CAST),
    ("tensor", "extract", ELEMENT),
    ("tensor", "insert", "% into % [ %* ] {} : T1"),
    ("tensor", "extract_slice", SLICE),
    ("tensor", "insert_slice", "% into % #static_offsets #static_sizes #static_strides {} : T0 into T1"),
    ("tensor", "pad", "% ?nofold ; low #static_low high #static_high region {} : T0 to R"),
    ("tensor", "concat", "dim ( @dim ) %* {} : fn"),
    ("tensor", "dim", "{} % , % : T0"),
    ("tensor", "rank yield", "% {} : T0"),
    ("tensor", "from_elements", "%* {} : R"),
    ("tensor", "splat", "% {} : R"),
    ("tensor", "generate", "%* region {} : R"),

    ("memref", "alloc alloca", "( %* ) ?[ %* ] ; {} : R"),
    ("memref", "dealloc rank", "% {} : T0"),
    ("memref", "load", ELEMENT),
    ("memref", "store", "% , % [ %* ] {} : T1"),
    ("memref", "copy", "% , % {} : T0 to T1"),
    ("memref", "subview", SLICE),
    ("memref", "reshape", "% ( % ) {} : fn"),
    ("memref", "cast", CAST),
    ("memref", "expand_shape", EXPAND),
    ("memref", "collapse_shape", COLLAPSE),
    ("memref", "reinterpret_cast", "% to offset : #static_offsets , sizes : #static_sizes , strides : #static_strides {} : T0 to R"),
    ("memref", "view", "% [ % ] [ %* ] {} : T0 to R"),
    ("memref", "dim", "{} % , % : T0"),
    ("memref", "get_global", "@name : R {}"),
    ("memref", "assume_alignment", "% , @alignment {} : T0"),

    ("linalg", "yield", "%* {} ?: T0 ;"),
    ("linalg", "index", "@dim {} : R"),
    ("scf", "yield reduce", TERMINATOR),
    ("scf", "condition", "( % ) {} %* ?: T1 ;"),
    ("cf", "br", "^ {}"),
    ("cf", "cond_br", "% ?weights ( @branch_weights ) ; , ^ , ^ {}"),
    ("cf", "assert", "% , @msg {}"),

    ("vector", "broadcast shape_cast bitcast extract_strided_slice", CAST),
    ("vector", "extract", "% #static_position {} : R from T0"),
    ("vector", "insert", "% , % #static_position {} : T0 into T1"),
    ("vector", "insert_strided_slice", "% , % {} : T0 into T1"),
    ("vector", "transpose", "% , @permutation {} : T0 to R"),
    ("vector", "shuffle", "% , % @mask {} : T0 , T1"),
    ("vector", "interleave", "% , % {} : A -> R"),
    ("vector", "deinterleave", "% {} : T0 -> _"),
    ("vector", "from_elements create_mask", "%* {} : R"),
    ("vector", "to_elements", "% {} : T0"),
    ("vector", "constant_mask", "@mask_dim_sizes {} : R"),
    ("vector", "step", "{} : R"),
    ("vector", "fma", "% , % , % {} : A"),
    ("vector", "reduction", "< $kind > , % ?, % ; flags {} : T0 into R"),
    ("vector", "multi_reduction", "< $kind > , % , % {} @reduction_dims : T0 to R"),
    ("vector", "contract", "trait % , % , % {} : T0 , T1 into R"),
    ("vector", "outerproduct", "% , % ?, % ; {} : T0 , T1"),
    ("vector", "load", "% [ %* ] {} : T0 , R"),
    ("vector", "store", "% , % [ %* ] {} : T1 , T0"),
    ("vector", "maskedload", "% [ %* ] , % , % {} : T0 , T2 , T3 into R"),
    ("vector", "maskedstore", "% [ %* ] , % , % {} : T0 , T2 , T3"),
    ("vector", "gather", "% [ %* ] [ % ] , % , % {} : T0 , T2 , T3 , T4 into R"),
    ("vector", "scatter", "% [ %* ] [ % ] , % , % {} : T0 , T2 , T3 , T4"),
    ("vector", "transfer_read", "% [ %* ] , % ?, % ; {} : T0 , R"),
    ("vector", "transfer_write", "% , % [ %* ] ?, % ; {} : T0 , T1"),
];

pub fn of(name: &str) -> Option<&'static str> {
    static BY_NAME: LazyLock<FxHashMap<(&str, &str), &str>> = LazyLock::new(|| {
        let each = |&(dialect, names, form): &(_, &'static str, _)| {
            names.split(' ').map(move |name| ((dialect, name), form))
        };
        FORMS.iter().flat_map(each).collect()
    });
    BY_NAME.get(&name.split_once('.')?).copied()
}
