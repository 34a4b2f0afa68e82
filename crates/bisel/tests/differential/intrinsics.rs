//! Every vendor intrinsic in a target's description, with just the features that it asks for.
//!
//! `llc` also checks each one's name and type. One that this processor cannot run is only compiled.

use bisel_target::Backend;
use bisel_target::native::{Native, Parameter};

use crate::suite::{CASE_PARAMS, INPUT_SIZE, Suite, out_at};
use crate::support::{Target, can_run};
use crate::types::{Domain, Type, float, int};

/// Where the memory that an intrinsic may use is, after the results.
const MEMORY: u32 = 256;

pub fn generate(target: &'static Target, seed: u64) -> Suite {
    let backend =
        if target.name == "x86_64" { &bisel_x86_64::BACKEND } else { &bisel_aarch64::BACKEND };
    let mut suite = Suite::new(target, seed);
    (suite.out_size, suite.pool_size) = (2 * MEMORY, 12);
    let natives = backend.architecture.description.natives;
    for native in natives.iter().filter(|native| native.name.starts_with("llvm.")) {
        // Any suffix will do to tell the instances of an overloaded intrinsic apart.
        let mut same_name = natives.iter().filter(|other| other.name == native.name);
        let has_types =
            |other: &Native| other.results == native.results && types(other).eq(types(native));
        let name = match same_name.position(has_types) {
            Some(index @ 1..) => format!("{}.i{index}", native.name),
            _ => native.name.into(),
        };
        let has_constant = native
            .params
            .iter()
            .any(|param| matches!(param, Parameter::Constant(_, low, high) if low < high));
        for variant in 0..if has_constant { 3 } else { 1 } {
            add(&mut suite, backend, native, &name, variant);
        }
    }
    suite
}

fn types(native: &Native) -> impl Iterator<Item = bisel_ir::Type> {
    native.params.iter().map(|param| param.ty(Type::I64))
}

fn test_type(ty: bisel_ir::Type) -> Type {
    let lane = if ty.element().is_float() { float } else { int }(ty.element().bits());
    if ty.is_vector() { lane.vector(ty.lanes()) } else { lane }
}

/// The variants have random constants, the least, and the greatest.
fn add(suite: &mut Suite, backend: &Backend, native: &Native, name: &str, variant: usize) {
    let short_name = native.name.rsplit('.').next().unwrap();
    let (mut body, mut inputs) = (String::new(), [None; 3]);
    let (mut params, mut args) = (Vec::new(), Vec::new());
    for (index, &param) in native.params.iter().enumerate() {
        let (mut ty, mut value) =
            (test_type(param.ty(Type::I64)).to_string(), format!("%a{index}"));
        match param {
            // The others would wait, or trap.
            Parameter::Constant(..) if short_name == "hint" => value = "1".into(),
            Parameter::Constant(own, low, high) => {
                let number =
                    [low + suite.random.below((high - low + 1) as u32) as i32, low, high][variant];
                value = if own.is_vector() {
                    format!("splat ({} {number})", own.element())
                } else {
                    number.to_string()
                };
            }
            Parameter::Value(_) if short_name == "xgetbv" => value = "0".into(),
            Parameter::Value(own) => {
                let is_index = name.contains(".gather.") && index == 2;
                // Which of several NaNs a fused operation passes on depends on the form chosen.
                let domain = match () {
                    _ if is_index => Domain::Below(8),
                    _ if name.contains(".fma.") => Domain::Signed(100),
                    _ => Domain::Any,
                };
                inputs[index % 3].get_or_insert((test_type(own), domain));
                body += &format!(
                    "{value}.at = getelementptr i8, ptr %in{}, i32 {}\n",
                    index % 3,
                    index as u32 / 3 * INPUT_SIZE
                );
                body += &format!("{value} = load {ty}, ptr {value}.at\n");
            }
            Parameter::Pointer | Parameter::Memory => {
                (ty, value) = ("ptr".into(), out_at(MEMORY));
                let contents = suite.random.bits(512).to_string();
                let contents = if short_name == "ldmxcsr" { "8064".into() } else { contents };
                body += &format!("store i512 {contents}, ptr {value}\n");
            }
        }
        if index < 3 && inputs[index].is_none() && index + 3 < native.params.len() {
            inputs[index] = Some((int(512), Domain::Any));
        }
        args.push(format!("{ty} {value}"));
        params.push(ty);
    }
    let results: Vec<String> = native.results.iter().map(|&ty| test_type(ty).to_string()).collect();
    let returned = match &results[..] {
        [] => "void".into(),
        [only] => only.clone(),
        all => format!("{{ {} }}", all.join(", ")),
    };
    suite.declare(format!("{returned} @{name}({})", params.join(", ")));
    let call = format!("call {returned} @{name}({})\n", args.join(", "));
    body += &if results.is_empty() { call.clone() } else { format!("%r = {call}") };
    for (index, ty) in results.iter().enumerate() {
        let (mut ty, mut value) = (ty.as_str(), format!("%r{index}"));
        match results.len() {
            1 => value = "%r".into(),
            _ => body += &format!("{value} = extractvalue {returned} %r, {index}\n"),
        }
        // Of clocks and of random numbers, only this much is the same each time.
        if native.name.starts_with("llvm.x86.rd") {
            let test = match (name.contains("tsc"), index) {
                (true, 0) => "ne",
                (false, 1) => "ule",
                _ => continue,
            };
            body += &format!("%holds = icmp {test} {ty} {value}, 1\n");
            (ty, value) = ("i1", "%holds".into());
        }
        body += &format!("store {ty} {value}, ptr {}\n", out_at(64 * index as u32));
    }
    // An operand that lives on must survive.
    if let (Some(Parameter::Value(_)), true) =
        (native.params.first(), body.contains("%a0 =") && suite.random.one_in(2))
    {
        body += &format!("store {}, ptr {}\n", args[0], out_at(MEMORY + 128));
    }

    let features = backend
        .architecture
        .description
        .features
        .iter()
        .filter(|feature| native.features.has(feature.bit));
    let mut features: Vec<&str> = features.filter_map(|feature| feature.name).collect();
    // `llc` asks for features that every processor with these has.
    features.extend((short_name == "xgetbv").then_some("xsave"));
    features.extend((short_name == "emms").then_some("mmx"));
    let list: Vec<String> = features.iter().map(|feature| format!("+{feature}")).collect();
    let symbol = format!("intrinsic{}", suite.module.len());
    suite.module += &format!(
        "define void @SELF_{symbol}{CASE_PARAMS} \"target-features\"=\"{}\" {{\n{body}ret void\n}}\n",
        list.join(",")
    );
    if features.iter().all(|feature| can_run(suite.target, feature)) {
        suite.compare(
            &format!("{symbol}, {}", call.trim()),
            ["ours", "llc"].map(|side| format!("{side}_{symbol}")),
            inputs,
        );
    } else {
        println!("compiled but not run, for want of {features:?}: {name}");
    }
}
