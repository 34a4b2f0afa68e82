//! Shuffles of packed vectors, one piece of the result at a time.
//!
//! A piece is described by where each of its bytes comes from, so a pattern is recognised at the
//! widest lanes that show it, whatever the vector's own are. The cheapest native that fits wins.

use bisel_ir::{Type, Value};
use smallvec::SmallVec;

use super::Indices;
use super::chunks::{PIECE, register};
use crate::legalize::Rewriter;
use crate::legalize::values::Pieces;

/// A piece and an index into it; `None` if any value will do.
type Pick = Option<(Value, u32)>;
type Picks = [Pick; PIECE as usize];

const BYTES: Type = Type::I8.filling(PIECE);
const HALVES: Type = Type::I16.filling(PIECE);
const WORDS: Type = Type::I32.filling(PIECE);

/// Given a result's lane and the number of lanes, the lane of two inputs that a native takes.
type Interleaving = fn(u32, u32) -> u32;

const INTERLEAVINGS: [(&str, Interleaving); 4] = [
    ("zip_low", |lane, count| lane / 2 + lane % 2 * count),
    ("zip_high", |lane, count| lane / 2 + lane % 2 * count + count / 2),
    ("unzip_even", |lane, _| 2 * lane),
    ("unzip_odd", |lane, _| 2 * lane + 1),
];

/// The same picks in lanes of `size` bytes, if they move only whole ones.
fn in_lanes(picks: &Picks, size: u32) -> Option<SmallVec<[Pick; 16]>> {
    let lane = |bytes: &[Pick]| {
        let mut found = None;
        for (at, &(source, byte)) in
            (0..).zip(bytes).filter_map(|(at, pick)| Some((at, pick.as_ref()?)))
        {
            if byte % size != at
                || *found.get_or_insert((source, byte / size)) != (source, byte / size)
            {
                return None;
            }
        }
        Some(found)
    };
    picks.chunks(size as usize).map(lane).collect()
}

/// Whether each lane is the one that `wanted` names among those of both inputs.
fn follows(lanes: &[Pick], inputs: [Value; 2], wanted: impl Fn(u32) -> u32) -> bool {
    let count = lanes.len() as u32;
    (0..).zip(lanes).all(|(lane, pick)| {
        pick.is_none_or(|pick| {
            pick == (inputs[(wanted(lane) / count) as usize], wanted(lane) % count)
        })
    })
}

/// Four indices of two bits each, from the lowest.
fn selector(indices: impl Iterator<Item = Option<u32>>) -> u32 {
    (0..).zip(indices).map(|(lane, index)| (index.unwrap_or(lane) & 3) << (2 * lane)).sum()
}

fn indices(lanes: &[Pick]) -> impl Iterator<Item = Option<u32>> {
    lanes.iter().map(|pick| pick.map(|pick| pick.1))
}

fn distinct<T: PartialEq + Copy>(items: impl Iterator<Item = T>) -> SmallVec<[T; 4]> {
    let mut found = SmallVec::new();
    for item in items {
        if !found.contains(&item) {
            found.push(item);
        }
    }
    found
}

fn sources(lanes: &[Pick]) -> Pieces {
    distinct(lanes.iter().flatten().map(|pick| pick.0))
}

impl Rewriter<'_> {
    pub(super) fn shuffle_chunks(
        &mut self,
        to: Type,
        from: Type,
        sides: [Value; 2],
        index: Indices,
    ) -> Value {
        let (sides, size) =
            (sides.map(|side| self.chunks(from, side, PIECE)), to.element().bytes());
        let pick = |byte: u32| {
            let index = (byte < to.bytes()).then(|| index(byte / size))??;
            let at = index % from.lanes() * size + byte % size;
            Some((sides[(index / from.lanes()) as usize][(at / PIECE) as usize], at % PIECE))
        };
        let mut pieces = Pieces::new();
        for start in (0..to.bytes()).step_by(PIECE as usize) {
            let repeats = || (start..start + PIECE).all(|byte| pick(byte) == pick(byte - PIECE));
            let piece = pieces.last().copied().filter(|_| repeats());
            pieces.push(piece.unwrap_or_else(|| self.gather_bytes(|byte| pick(start + byte))));
        }
        if (0..to.lanes()).all(|lane| index(lane).is_some() && index(lane) == index(0)) {
            self.buffers.broadcasts.insert(pieces[0], to);
        }
        self.packed(to, pieces, PIECE)
    }

    /// Whether a shuffle has put the same value in every lane.
    pub(super) fn is_broadcast(&mut self, ty: Type, vector: Value) -> bool {
        let pieces = self.chunks(ty, vector, PIECE);
        self.buffers.broadcasts.get(&pieces[0]) == Some(&ty)
            && pieces.iter().all(|&piece| piece == pieces[0])
    }

    /// The piece each of whose bytes is the one that `pick` gives.
    pub(super) fn gather_bytes(&mut self, pick: impl Fn(u32) -> Pick) -> Value {
        let picks: Picks =
            std::array::from_fn(|byte| pick(byte as u32).filter(|pick| !self.is_undefined(pick.0)));
        let sources = sources(&picks);
        let (Some(&first), Some(&last)) = (sources.first(), sources.last()) else {
            return self.out.undef(register(PIECE));
        };
        if follows(&picks, [first; 2], |byte| byte) {
            return first;
        }
        self.of_constants(&picks)
            .or_else(|| self.by_any_bytes(&picks, &sources))
            .or_else(|| self.of_one(&picks, first).filter(|_| first == last))
            .or_else(|| self.of_two(&picks, [first, last]))
            .or_else(|| self.of_two(&picks, [last, first]))
            .or_else(|| self.by_words(&picks))
            .or_else(|| self.by_table(&picks, &sources))
            .or_else(|| self.by_halves(&picks, first))
            .or_else(|| self.by_swapped_bytes(&picks))
            .unwrap_or_else(|| self.by_source(&picks, &sources))
    }

    fn of_constants(&mut self, picks: &Picks) -> Option<Value> {
        let byte = |pick: &Pick| {
            pick.map_or(Some(0), |(source, at)| Some(self.chunk_bytes(source, PIECE)?[at as usize]))
        };
        let bytes: SmallVec<[u8; 16]> = picks.iter().map(byte).collect::<Option<_>>()?;
        Some(self.out.constant(register(PIECE), &bytes))
    }

    /// With a native that takes any bytes of two inputs, given their indices in four words.
    fn by_any_bytes(&mut self, picks: &Picks, sources: &[Value]) -> Option<Value> {
        let native = self.find("pick_bytes", BYTES, BYTES).filter(|_| sources.len() <= 2)?;
        let (first, last) = (sources[0], sources[sources.len() - 1]);
        let indices = picks.map(|pick| {
            pick.map_or(0, |(source, at)| (at + if source == first { 0 } else { PIECE }) as u8)
        });
        let words =
            indices.as_chunks().0.iter().map(|&word| self.immediate(u32::from_le_bytes(word)));
        let args: Pieces = [first, last].into_iter().chain(words).collect();
        Some(self.native(native, &args))
    }

    fn with_selector(
        &mut self,
        name: &str,
        lanes: Type,
        inputs: &[Value],
        number: u32,
    ) -> Option<Value> {
        let native = self.find(name, lanes, lanes)?;
        let args: Pieces = inputs.iter().copied().chain([self.immediate(number)]).collect();
        Some(self.native(native, &args))
    }

    fn of_one(&mut self, picks: &Picks, source: Value) -> Option<Value> {
        if picks.iter().flatten().any(|pick| pick.0 != source) {
            return None;
        }
        let words = in_lanes(picks, 4);
        if let Some(shuffled) = words.and_then(|words| {
            self.with_selector("shuffle", WORDS, &[source], selector(indices(&words)))
        }) {
            return Some(shuffled);
        }
        [8, 4, 2, 1].into_iter().find_map(|size| {
            let [lane] = distinct(indices(&in_lanes(picks, size)?).flatten())[..] else {
                return None;
            };
            self.with_selector("broadcast", Type::int(8 * size).filling(PIECE), &[source], lane)
        })
    }

    fn of_two(&mut self, picks: &Picks, inputs: [Value; 2]) -> Option<Value> {
        for size in [8, 4, 2, 1] {
            let Some(lanes) = in_lanes(picks, size) else { continue };
            let ty = Type::int(8 * size).filling(PIECE);
            for (name, wanted) in INTERLEAVINGS {
                if follows(&lanes, inputs, |lane| wanted(lane, ty.lanes()))
                    && let Some(native) = self.find(name, ty, ty)
                {
                    return Some(self.native(native, &inputs));
                }
            }
        }
        let distance =
            (1..PIECE).find(|distance| follows(picks, inputs, |byte| byte + distance))?;
        let needs_second = picks[(PIECE - distance) as usize..].iter().any(Option::is_some);
        let alone = if needs_second {
            None
        } else {
            self.with_selector("slide_down", BYTES, &inputs[..1], distance)
        };
        alone.or_else(|| self.with_selector("slide", BYTES, &inputs, distance))
    }

    /// With a native that takes two words from each of two inputs.
    fn by_words(&mut self, picks: &Picks) -> Option<Value> {
        let (mut words, mut inputs) = (in_lanes(picks, 4)?, [self.out.undef(register(PIECE)); 2]);
        for (pair, input) in words.chunks_mut(2).zip(&mut inputs) {
            if let [Some((first, i)), Some((second, j))] = *pair
                && first != second
            {
                let both =
                    self.with_selector("shuffle_pair", WORDS, &[first, second], i | j << 4)?;
                pair.copy_from_slice(&[Some((both, 0)), Some((both, 2))]);
            }
            *input = sources(pair).first().copied().unwrap_or(*input);
        }
        self.with_selector("shuffle_pair", WORDS, &inputs, selector(indices(&words)))
    }

    /// With a native that looks each byte up, and gives zero for an index of 128.
    fn by_table(&mut self, picks: &Picks, sources: &[Value]) -> Option<Value> {
        let native = self.find("look_up", BYTES, BYTES)?;
        let mut merged = None;
        for &source in sources {
            let table = picks
                .map(|pick| pick.filter(|pick| pick.0 == source).map_or(0x80, |pick| pick.1 as u8));
            let table = self.out.constant(register(PIECE), &table);
            let part = self.native(native, &[source, table]);
            merged = Some(
                merged.map_or(part, |merged| self.bitwise("or", register(PIECE), &[merged, part])),
            );
        }
        merged
    }

    /// With natives that shuffle 16-bit lanes within each half, once the right words are there.
    fn by_halves(&mut self, picks: &Picks, source: Value) -> Option<Value> {
        let mut lanes = in_lanes(picks, 2).filter(|lanes| sources(lanes).len() == 1)?;
        let mut words = [None; 4];
        for (half, chosen) in lanes.chunks_mut(4).zip(words.chunks_mut(2)) {
            let needed = distinct(indices(half).flatten().map(|lane| lane / 2));
            if needed.len() > 2 {
                return None;
            }
            chosen.iter_mut().zip(&needed).for_each(|(chosen, &word)| *chosen = Some(word));
            for (_, lane) in half.iter_mut().flatten() {
                *lane = *lane % 2 + if *lane / 2 == needed[0] { 0 } else { 2 };
            }
        }
        let unchanged = selector([None; 4].into_iter());
        let steps = [
            ("shuffle", WORDS, selector(words.into_iter())),
            ("shuffle_low", HALVES, selector(indices(&lanes[..4]))),
            ("shuffle_high", HALVES, selector(indices(&lanes[4..]))),
        ];
        let mut needed = steps.into_iter().filter(|step| step.2 != unchanged);
        needed.try_fold(source, |piece, (name, ty, number)| {
            self.with_selector(name, ty, &[piece], number)
        })
    }

    /// If each pair of bytes moves as one but is turned round, shifts can turn it afterwards.
    fn by_swapped_bytes(&mut self, picks: &Picks) -> Option<Value> {
        let unswapped: Picks = std::array::from_fn(|byte| picks[byte ^ 1]);
        in_lanes(&unswapped, 2)?;
        let pairs = self.gather_bytes(|byte| unswapped[byte as usize]);
        let [up, down] =
            ["shl_by", "lshr_by"].map(|name| self.with_selector(name, HALVES, &[pairs], 8));
        Some(self.bitwise("or", register(PIECE), &[up?, down?]))
    }

    /// The last resorts: two inputs are arranged apart and blended, and the rest goes by lanes.
    fn by_source(&mut self, picks: &Picks, sources: &[Value]) -> Value {
        if let [first, _] = *sources {
            let is_first = |byte: u32| picks[byte as usize].is_some_and(|pick| pick.0 == first);
            let [a, b] = [true, false].map(|side| {
                self.gather_bytes(|byte| picks[byte as usize].filter(|_| is_first(byte) == side))
            });
            let mask: [u8; 16] =
                std::array::from_fn(|byte| if is_first(byte as u32) { 0xff } else { 0 });
            let mask = self.out.constant(register(PIECE), &mask);
            return self.blend(register(PIECE), mask, a, b);
        }
        let (size, lanes) = [8, 4, 2, 1]
            .into_iter()
            .find_map(|size| Some((size, in_lanes(picks, size)?)))
            .expect("bytes are whole lanes");
        let element = Type::int(8 * size);
        let count = lanes.iter().rposition(Option::is_some).map_or(1, |last| last + 1);
        let scalar = |pick: &Pick| match *pick {
            Some((source, lane)) => self.lane_at(source, element, lane * size),
            None => self.out.int(element, 0),
        };
        let scalars: Pieces = lanes[..count].iter().map(scalar).collect();
        self.piece_of(element, &scalars)
    }
}
