//! The instructions that both we and xDSL have.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

/// One of the immediates of our operation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Name(&'static str),
    Number(i128),
    /// xDSL's attribute of this name, an integer of so many bits that is signed, unsigned or neither.
    Attribute(&'static str, u32, Option<bool>),
}

#[derive(Debug)]
pub struct Row {
    pub theirs: String,
    pub ours: String,
    pub operands: usize,
    pub parts: Vec<Part>,
}

const SIGNED_12: Part = Part::Attribute("immediate", 12, Some(true));
const ANY_12: Part = Part::Attribute("immediate", 12, None);
const ANY_20: Part = Part::Attribute("immediate", 20, None);
const UNSIGNED_5: Part = Part::Attribute("immediate", 5, Some(false));
const UNSIGNED_6: Part = Part::Attribute("immediate", 6, Some(false));
const CSR: Part = Part::Attribute("csr", 12, Some(false));
const DYNAMIC: Part = Part::Name("dyn");

/// Each lists instructions, with our name after `=` where it differs; then their number of operands,
/// and our immediates. A name without its dialect is in `riscv`.
#[rustfmt::skip]
const GROUPS: &[(&str, usize, &[Part])] = &[
    ("nop=asm.nop ebreak wfi=asm.wfi", 0, &[]),
    ("lui auipc=asm.auipc", 0, &[ANY_20]),
    ("rv64.li=li", 0, &[Part::Attribute("immediate", 64, None)]),
    ("snez clz clzw cpop cpopw ctz ctzw zext.w=zext.i32 sext.b=sextb sext.h=sexth zext.h=zexth", 1, &[]),
    ("addi slti sltiu andi ori xori lb lbu lh lhu lw sraiw rv64.ld=ld", 1, &[SIGNED_12]),
    ("seqz=sltiu", 1, &[Part::Number(1)]),
    ("zext.b=andi", 1, &[Part::Number(255)]),
    ("sext.w=addiw", 1, &[Part::Number(0)]),
    ("roriw slli.uw=slli_uw", 1, &[UNSIGNED_5]),
    ("rv64.slli=slli rv64.srli=srli rv64.srai=srai rv64.rori=rori", 1, &[UNSIGNED_6]),
    ("rv64.bclri=bclr rv64.bexti=bext rv64.binvi=binv rv64.bseti=bset", 1, &[UNSIGNED_6]),
    ("add slt sltu and or xor sll srl sub sra addw subw sllw srlw sraw", 2, &[]),
    ("mul mulh mulhu mulhsu=asm.mulhsu mulw div divu divw divuw rem remu remw remuw", 2, &[]),
    ("rol ror rolw rorw andn orn xnor max maxu min minu bclr bext binv bset add.uw=add_uw", 2, &[]),
    ("czero.eqz=asm.czero.eqz czero.nez=asm.czero.nez", 2, &[]),
    ("sh1add=shadd sh1add.uw=shadd_uw", 2, &[Part::Number(1)]),
    ("sh2add=shadd sh2add.uw=shadd_uw", 2, &[Part::Number(2)]),
    ("sh3add=shadd sh3add.uw=shadd_uw", 2, &[Part::Number(3)]),
    ("sb sh sw rv64.sd=sd", 2, &[SIGNED_12]),
    ("csrrw=asm.csr", 1, &[Part::Name("csrrw"), CSR]),
    ("csrrs=asm.csr", 1, &[Part::Name("csrrs"), CSR]),
    ("csrrc=asm.csr", 1, &[Part::Name("csrrc"), CSR]),
    ("csrrwi=asm.csr", 0, &[Part::Name("csrrw"), CSR, UNSIGNED_5]),
    ("csrrsi=asm.csr", 0, &[Part::Name("csrrs"), CSR, UNSIGNED_5]),
    ("csrrci=asm.csr", 0, &[Part::Name("csrrc"), CSR, UNSIGNED_5]),
    ("flw fld", 1, &[ANY_12]),
    ("fsw fsd", 2, &[ANY_12]),
    ("fsqrt.s=fsqrt.f32 fclass.s=asm.fclass.f32 fmv.x.w=fmv.f32 fmv.w.x=fmv.f32", 1, &[]),
    ("fcvt.s.w=signed_int.f32.i32 fcvt.s.wu=unsigned_int.f32.i32", 1, &[]),
    ("fcvt.d.w=signed_int.f64.i32 fcvt.d.wu=unsigned_int.f64.i32", 1, &[]),
    ("fcvt.w.s=asm.to_integer.f32", 1, &[Part::Name("w"), DYNAMIC]),
    ("fcvt.wu.s=asm.to_integer.f32", 1, &[Part::Name("wu"), DYNAMIC]),
    ("fadd.s=fadd.f32 fsub.s=fsub.f32 fmul.s=fmul.f32 fdiv.s=fdiv.f32 fmin.s=fmin.f32 fmax.s=fmax.f32", 2, &[]),
    ("fadd.d=fadd.f64 fsub.d=fsub.f64 fmul.d=fmul.f64 fdiv.d=fdiv.f64 fmin.d=fmin.f64 fmax.d=fmax.f64", 2, &[]),
    ("fsgnj.s=fsgnj.f32 fsgnjn.s=fsgnjn.f32 fsgnjx.s=fsgnjx.f32 feq.s=feq.f32 flt.s=flt.f32 fle.s=fle.f32", 2, &[]),
    ("fmadd.s=fmadd.f32 fmsub.s=fmsub.f32 fnmsub.s=fnmsub.f32 fmadd.d=fmadd.f64 fmsub.d=fmsub.f64", 3, &[]),
    ("fnmadd.s=asm.fused.f32", 3, &[Part::Name("fnmadd"), DYNAMIC]),
];

pub struct Table {
    rows: Vec<Row>,
    by_name: FxHashMap<String, Vec<usize>>,
}

impl Table {
    pub fn get() -> &'static Table {
        static TABLE: OnceLock<Table> = OnceLock::new();
        TABLE.get_or_init(|| {
            let mut table = Table { rows: Vec::new(), by_name: FxHashMap::default() };
            for &(names, operands, parts) in GROUPS {
                for entry in names.split(' ') {
                    let (theirs, ours) = entry.split_once('=').unwrap_or((entry, entry));
                    let dialect = if theirs.starts_with("rv64.") { "" } else { "riscv." };
                    let (theirs, ours) = (format!("{dialect}{theirs}"), format!("riscv.{ours}"));
                    for name in [&theirs, &ours] {
                        table.by_name.entry(name.clone()).or_default().push(table.rows.len());
                    }
                    table.rows.push(Row { theirs, ours, operands, parts: parts.into() });
                }
            }
            table
        })
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Row> {
        self.by_name.get(name).into_iter().flatten().map(|&index| &self.rows[index])
    }

    pub fn theirs(&self, name: &str) -> Option<&Row> {
        self.named(name).find(|row| row.theirs == name)
    }

    pub fn ours(&self, name: &str) -> impl Iterator<Item = &Row> {
        self.named(name).filter(move |row| row.ours == name)
    }
}
