//! Writes a launch's function. This file has its grid, and the mapping with a thread for each point.

mod points;
mod rows;
mod tensor_cores;
mod tiles;
mod writer;

use bisel_graph::Nest;
use bisel_graph::lower::{self, POINTER};
use bisel_ir::{Symbol, Value};
use points::{Point, Scope};
pub use tiles::TILE;
use writer::Writer;

use crate::mapping::{Mapping, count, parallel_dims, reducing_dims};
use crate::profile::{MOST_BLOCKS, THREADS};
use crate::{Api, Launch};

/// So many loads are under way at once, which it takes to keep the memory busy.
const POINTS_AT_ONCE: u64 = 4;
const TERMS_AT_ONCE: u64 = 8;

/// It has no name or arguments yet.
pub fn launch(mapping: &Mapping, api: Api) -> Launch {
    let (blocks, threads, shared) = match mapping {
        Mapping::Points(nest) => (blocks_for(nest), THREADS, 0),
        Mapping::Rows(rows) => (rows.count, rows.threads, rows.all_shared(api) as u32),
        Mapping::Tiles(product) => (product.blocks(TILE), THREADS, tiles::SHARED),
        Mapping::TensorCores(it) => (it.product.blocks(it.size), THREADS, tensor_cores::shared(it)),
    };
    let height = blocks.div_ceil(MOST_BLOCKS);
    let (width, operands) = (blocks.div_ceil(height), mapping.operands());
    let function = lower::function(Symbol(0), &vec![POINTER; operands.len()], &[], |out| {
        let mut writer = Writer::new(out, api, &operands);
        let [x, y] = [0, 1].map(|dim| {
            let dim = writer.int(dim);
            writer.word("gpu.block", &[dim])
        });
        let block = if height > 1 { writer.mul_add(y, width, x) } else { x };
        let is_needed = (width * height > blocks).then(|| writer.below(block, blocks));
        writer.when(is_needed, Vec::new(), |writer, none| {
            match mapping {
                Mapping::Points(nest) => by_points(writer, nest, block),
                Mapping::Rows(rows) => rows::run(writer, rows, block),
                Mapping::Tiles(product) => tiles::run(writer, product, block),
                Mapping::TensorCores(tiles) => tensor_cores::run(writer, tiles, block),
            }
            none
        });
    });
    Launch {
        name: String::new(),
        function,
        grid: [width as u32, height as u32],
        threads,
        shared,
        arguments: Vec::new(),
    }
}

fn points_at_once(nest: &Nest) -> u64 {
    if nest.sums.is_empty() && nest.body.len() < 100 { POINTS_AT_ONCE } else { 1 }
}

fn blocks_for(nest: &Nest) -> u64 {
    count(nest, &parallel_dims(nest)).div_ceil(u64::from(THREADS) * points_at_once(nest))
}

fn by_points(writer: &mut Writer, nest: &Nest, block: Value) {
    let (scope, dims, terms) = (Scope::global(nest), parallel_dims(nest), reducing_dims(nest));
    let (first, stride) = (
        writer.mul_add(block, THREADS.into(), writer.thread),
        blocks_for(nest) * u64::from(THREADS),
    );
    writer.strided(
        first,
        [stride, count(nest, &dims), points_at_once(nest)],
        Vec::new(),
        |writer, indices, none| {
            let point = |&index: &Value| {
                let mut point = Point::origin(writer, &scope).at(writer, &dims, index);
                if !nest.sums.is_empty() {
                    let (starts, zero) = (
                        nest.sums.iter().map(|it| point.value(writer, it.start)).collect(),
                        writer.int(0),
                    );
                    point.sums = point.sum(writer, &terms, (zero, 1), starts);
                }
                point
            };
            let points = indices.iter().map(point).collect();
            points::store(writer, points);
            none
        },
    );
}
