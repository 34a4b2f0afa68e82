//! The steps of a chain that call the target-independent vector intrinsics.

use super::{Chain, ROOM, STEPS, Value};
use crate::suite::out_at;
use crate::types::{Domain, int};

fn number(bits: u32, number: u32) -> Value {
    Value { ty: int(bits), name: number.to_string() }
}

impl Chain<'_> {
    /// Writes the vector under one mask and reads it back under another. Lanes that are off in
    /// a scatter or a gather have null addresses.
    pub(super) fn masked(&mut self, value: &Value) -> Value {
        let (ty, lane, suffix) = (value.ty, value.ty.times(1), value.ty.suffix());
        let ([first, second], old) = ([(); 2].map(|()| self.any(ty.of(int(1)))), self.any(ty));
        if ![8, 16, 32, 64].contains(&ty.bits) {
            return old;
        }
        let kinds = [("store", "load"), ("compressstore", "expandload"), ("scatter", "gather")];
        let Some(&(store, load)) =
            kinds.get(self.suite.random.below(if ty.lanes > 1 { 4 } else { 3 }) as usize)
        else {
            return self.call(
                ty,
                &format!("experimental.vector.compress.{suffix}"),
                &[value, &first, value],
            );
        };
        let (mut pointer, memory) = ("ptr".to_string(), out_at(ROOM * (STEPS + 2)));
        let mut addresses = [memory.clone(), memory.clone()];
        if store == "scatter" {
            pointer = format!("<{} x ptr>", ty.lanes);
            for (address, mask) in addresses.iter_mut().zip([&first, &second]) {
                let indices = ty.of(int(32));
                let order = indices.constant(Domain::Below(ty.lanes), &mut self.suite.random);
                let all = self
                    .emit(ty, format!("getelementptr {lane}, ptr {memory}, {indices} {order}"))
                    .name;
                *address = self
                    .emit(
                        ty,
                        format!(
                            "select {} {}, {pointer} {all}, {pointer} zeroinitializer",
                            mask.ty, mask.name
                        ),
                    )
                    .name;
            }
        }
        let (mask, [to, from]) = (first.ty, addresses);
        self.suite.declare(format!("void @llvm.masked.{store}.{suffix}({ty}, {pointer}, {mask})"));
        self.suite.declare(format!("{ty} @llvm.masked.{load}.{suffix}({pointer}, {mask}, {ty})"));
        self.body += &format!(
            "call void @llvm.masked.{store}.{suffix}({ty} {}, {pointer} align 1 {to}, {mask} {})\n",
            value.name, first.name
        );
        let loaded = self.emit(ty, format!("call {ty} @llvm.masked.{load}.{suffix}({pointer} align 1 {from}, {mask} {}, {ty} {})", second.name, old.name));
        self.without_nans(loaded)
    }

    pub(super) fn rearrange(&mut self, value: &Value) -> Value {
        let (ty, other, suffix) = (value.ty, self.any(value.ty), value.ty.suffix());
        let (count, mask) = (ty.lanes, ty.of(int(1)));
        let (half, offset) = (ty.vector(count.div_ceil(2)), self.suite.random.below(count));
        // `llc` has some of these only for lengths that it need not widen.
        let kind = self
            .suite
            .random
            .below(if count.is_power_of_two() && (2..=32).contains(&count) { 7 } else { 2 });
        match kind {
            0 => self.call(ty, &format!("vector.reverse.{suffix}"), &[value]),
            1 => {
                let side = self.suite.random.pick_word("left right");
                self.call(
                    ty,
                    &format!("vector.splice.{side}.{suffix}"),
                    &[value, &other, &number(32, offset)],
                )
            }
            2 => {
                let [from, to] =
                    [(); 2].map(|()| number(64, self.suite.random.below(2) * half.lanes));
                let part = self.call(
                    half,
                    &format!("vector.extract.{}.{suffix}", half.suffix()),
                    &[value, &from],
                );
                self.call(
                    ty,
                    &format!("vector.insert.{suffix}.{}", half.suffix()),
                    &[&other, &part, &to],
                )
            }
            3 => self.call(
                ty.vector(2 * count),
                &format!("vector.interleave2.{}", ty.vector(2 * count).suffix()),
                &[value, &other],
            ),
            4 => {
                let pair = format!("{{ {half}, {half} }}");
                let call = self.suite.intrinsic(
                    &pair,
                    &format!("vector.deinterleave2.{suffix}"),
                    &[(ty, &value.name)],
                );
                let both = self.emit(ty, call);
                self.emit(half, format!("extractvalue {pair} {}, {}", both.name, offset % 2))
            }
            5 => {
                let (which, is_poison) = (self.any(mask), number(1, 0));
                let first = self.call(
                    int(32),
                    &format!("experimental.cttz.elts.i32.{}", mask.suffix()),
                    &[&which, &is_poison],
                );
                let steps = self.call(
                    ty.of(int(32)),
                    &format!("stepvector.{}", ty.of(int(32)).suffix()),
                    &[],
                );
                self.in_lane(&steps, &first, offset)
            }
            _ => {
                let [start, limit] = [(); 2].map(|()| self.any(int(32)));
                self.call(
                    mask,
                    &format!("get.active.lane.mask.{}.i32", mask.suffix()),
                    &[&start, &limit],
                )
            }
        }
    }

    fn in_lane(&mut self, vector: &Value, lane: &Value, index: u32) -> Value {
        self.emit(
            vector.ty,
            format!(
                "insertelement {} {}, {} {}, i32 {index}",
                vector.ty, vector.name, lane.ty, lane.name
            ),
        )
    }
}
