//! The natives: indices, shared memory, barriers and subgroups. Also what a module declares.

use bisel_ir::{Builder, IntPredicate, Op, Type, Value};
use bisel_spirv::Kernel;

use crate::support::*;

const WORD: Option<Type> = Some(Type::I32);

fn word(out: &mut Builder, number: i64) -> Value {
    out.int(Type::I32, number)
}

#[test]
fn each_thread_of_a_grid_knows_its_place_and_all_arguments() {
    let body = function(&[Type::I64; 16], |out| {
        let [x, y] = [0, 1].map(|dim| {
            let dim = word(out, dim);
            native(out, "block", &[dim], WORD)
        });
        let (row, thread) =
            (with(out, Op::Mul, y, 3 * 16 * i64::from(THREADS)), native(out, "thread", &[], WORD));
        let (base, row) = (own_bytes(out, 16), out.resize(Type::I64, Type::I32, row, false));
        let base = out.binary(Op::Add, Type::I64, base, row);
        let place = [(x, 8), (y, 16)].into_iter().fold(thread, |place, (part, shift)| {
            let part = with(out, Op::Shl, part, shift);
            out.binary(Op::Or, Type::I32, place, part)
        });
        // The second is never read.
        let digits = (3..16).fold(Value(2), |digits, index| {
            let digits = with(out, Op::Shl, digits, 4);
            out.binary(Op::Add, Type::I64, digits, Value(index))
        });
        store(out, place, base, 0);
        store(out, digits, base, 1);
    });
    let places = (0..2)
        .flat_map(|y| (0..3).flat_map(move |x| (0..THREADS).map(move |it| it | x << 8 | y << 16)));
    let expected = Vec::from_iter(places.flat_map(|place| [place.into(), 0x23_4567_89ab_cdef]));
    let mut gpu = Gpu::open();
    let (loaded, address) = (gpu.load(&[kernel(&body)])[0], gpu.upload(&vec![0; expected.len()]));
    gpu.0.launch(loaded, [3, 2], &Vec::from_iter([address].into_iter().chain(1..16))).unwrap();
    assert_eq!(gpu.download(address, expected.len()), expected);
}

/// In each turn of a loop, a thread adds the word of its mirror image to three times its own.
#[test]
fn blocks_exchange_words_through_shared_memory() {
    const OFFSET: u32 = 4096;
    let body = function(&[Type::I64], |out| {
        let (base, thread, start) =
            (own_bytes(out, 8), native(out, "thread", &[], WORD), native(out, "shared", &[], WORD));
        let [own, mirror] =
            [thread, with(out, Op::Xor, thread, i64::from(THREADS) - 1)].map(|index| {
                let offset = with(out, Op::Mul, index, 4);
                out.binary(Op::Add, Type::I32, start, offset)
            });
        let (first, zero, offset) =
            (load(out, Type::I32, base, 0), word(out, 0), word(out, OFFSET.into()));
        let (turns, [header, exit]) = (word(out, 3), [(); 2].map(|()| out.create_block()));
        pass(out, header, &[first, turns]);
        out.jump(header);
        out.start_block(header);
        let [value, left] = [(); 2].map(|()| out.param(Type::I32));
        native(out, "store_shared", &[value, own, offset], None);
        native(out, "barrier", &[], None);
        let mirror = with(out, Op::Add, mirror, OFFSET.into());
        let other = native(out, "load_shared", &[mirror, zero], WORD);
        native(out, "barrier", &[], None);
        let (tripled, left) = (with(out, Op::Mul, value, 3), with(out, Op::Sub, left, 1));
        let (sum, goes_on) = (
            out.binary(Op::Add, Type::I32, tripled, other),
            out.icmp(IntPredicate::Ne, Type::I32, left, zero),
        );
        pass(out, header, &[sum, left]);
        out.branch(goes_on, header, exit);
        out.start_block(exit);
        store(out, sum, base, 0);
    });
    let mut random = Random(2);
    let slots = Vec::from_iter((0..3 * THREADS).map(|_| random.below(1 << 20)));
    let turn = |old: Vec<u64>, _| {
        (0..old.len()).map(|it| 3 * old[it] + old[it ^ (THREADS as usize - 1)]).collect()
    };
    let found =
        Gpu::open().run(Kernel { shared: OFFSET + 4 * THREADS, ..kernel(&body) }, 3, &slots);
    assert_eq!(found, (0..3).fold(slots, turn));
}

#[test]
fn subgroups_shuffle_and_add() {
    const SLOTS: usize = 8;
    let body = function(&[Type::I64], |out| {
        let base = own_bytes(out, 8 * SLOTS as i64);
        let [size, count, group, lane] =
            ["subgroup_size", "subgroups", "subgroup", "lane"].map(|it| native(out, it, &[], WORD));
        let first = out.binary(Op::Mul, Type::I32, group, size);
        let own = out.binary(Op::Add, Type::I32, first, lane);
        let masks = [word(out, 1), with(out, Op::Sub, size, 1)];
        let [neighbour, mirror] = masks.map(|mask| native(out, "shuffle_xor", &[own, mask], WORD));
        let real = out.convert(Op::UiToFp, Type::F32, Type::I32, own);
        let sums = [(own, Type::I32), (real, Type::F32)]
            .map(|(x, ty)| native(out, "subgroup_add", &[x], Some(ty)));
        for (slot, value) in
            [size, count, group, lane, neighbour, mirror, sums[0], sums[1]].into_iter().enumerate()
        {
            store(out, value, base, slot);
        }
    });
    let found = Gpu::open().run(kernel(&body), 1, &[0; SLOTS * THREADS as usize]);
    let (size, mut threads) = (found[0], Vec::from_iter(found.chunks(SLOTS)));
    // Vulkan does not say which thread is which lane.
    threads.sort();
    for (own, found) in (0..).zip(threads) {
        let (group, lane) = (own / size, own % size);
        let sum: u64 = (group * size..).take(size as usize).sum();
        let count = u64::from(THREADS) / size;
        assert_eq!(
            found,
            [
                size,
                count,
                group,
                lane,
                own ^ 1,
                own ^ (size - 1),
                sum,
                (sum as f32).to_bits().into()
            ]
        );
    }
}

#[test]
fn a_module_declares_only_the_capabilities_that_it_uses() {
    let capabilities = |body: fn(&mut Builder)| {
        let text = tool("spirv-dis", &[], &compile(&[kernel(&function(&[Type::I64], body))]));
        Vec::from_iter(text.lines().filter_map(|line| line.trim().strip_prefix("OpCapability ")))
            .join(" ")
    };
    assert_eq!(capabilities(|_| {}), "Shader PhysicalStorageBufferAddresses");
    let bytes = capabilities(|out| {
        let lane = native(out, "lane", &[], WORD);
        let byte = out.resize(Type::I8, Type::I32, lane, false);
        store(out, byte, Value(0), 0);
    });
    assert_eq!(
        bytes,
        "Shader Int64 Int8 GroupNonUniform StorageBuffer8BitAccess PhysicalStorageBufferAddresses"
    );
    let fma = capabilities(|out| {
        let x = load(out, Type::F32, Value(0), 0);
        let result = out.ternary(Op::Fma, Type::F32, x, x, x);
        store(out, result, Value(0), 0);
    });
    assert_eq!(
        fma,
        "Shader Int64 SignedZeroInfNanPreserve RoundingModeRTE PhysicalStorageBufferAddresses"
    );
}
