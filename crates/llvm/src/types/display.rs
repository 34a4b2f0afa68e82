//! Spells a type as LLVM does, for messages. Long ones are cut short.

use bisel_ir::Type;

use super::{Kind, TypeId, Types};

const LONGEST: usize = 160;

impl Types {
    #[cold]
    pub fn show(&self, id: TypeId) -> String {
        let mut out = String::new();
        self.spell(id, &mut out);
        out
    }

    fn spell(&self, id: TypeId, out: &mut String) {
        if out.len() > LONGEST {
            return out.push_str("...");
        }
        if let Some(name) = self[id].name {
            out.push('%');
            return out.push_str(&self.names[name as usize]);
        }
        let mut repeated = |open: char, count: u64, element: TypeId, close: char| {
            out.push_str(&format!("{open}{count} x "));
            self.spell(element, out);
            out.push(close);
        };
        match self[id].kind {
            Kind::Vector { element, lanes } => repeated('<', lanes.into(), element, '>'),
            Kind::Array { element, len } => repeated('[', len, element, ']'),
            Kind::Void => out.push_str("void"),
            Kind::Label => out.push_str("label"),
            Kind::Metadata => out.push_str("metadata"),
            Kind::Pointer => match self.space(id) {
                Some((number, _)) => out.push_str(&format!("ptr addrspace({number})")),
                None => out.push_str("ptr"),
            },
            Kind::Opaque => out.push_str("opaque"),
            Kind::Number(Type::F16) => out.push_str("half"),
            Kind::Number(Type::BF16) => out.push_str("bfloat"),
            Kind::Number(Type::F32) => out.push_str("float"),
            Kind::Number(Type::F64) => out.push_str("double"),
            Kind::Number(Type::F80) => out.push_str("x86_fp80"),
            Kind::Number(Type::F128) => out.push_str("fp128"),
            Kind::Number(integer) => out.push_str(&integer.to_string()),
            Kind::Struct { packed } => {
                out.push_str(if packed { "<{ " } else { "{ " });
                self.spell_members(id, out);
                out.push_str(if packed { " }>" } else { " }" });
            }
            Kind::Function { result, variadic } => {
                self.spell(result, out);
                out.push_str(" (");
                self.spell_members(id, out);
                let dots = if self.members(id).is_empty() { "...)" } else { ", ...)" };
                out.push_str(if variadic { dots } else { ")" });
            }
        }
    }

    fn spell_members(&self, id: TypeId, out: &mut String) {
        for (index, member) in self.members(id).iter().enumerate() {
            out.push_str(if index == 0 { "" } else { ", " });
            if out.len() > LONGEST {
                return out.push_str("...");
            }
            self.spell(member.ty, out);
        }
    }
}
