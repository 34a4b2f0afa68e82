//! Groups a run's kernels into units, and lists each one's candidates, or says why the device cannot do it.

use std::ops::Range;

use bisel_graph::{Kernel, Nest, Place, Role};
use bisel_ir::Type;

use crate::buffers::{Operands, buffer_at};
use crate::mapping::{Candidate, Mapping};
use crate::product::Product;
use crate::profile::MOST_PARAMS;
use crate::rows::Rows;
use crate::tensor_cores::TensorTiles;
use crate::{Api, cost, partial};

/// Threads count in 32 bits, with room for a stride beyond the end.
const MOST_POINTS: f64 = (1 << 30) as f64;

pub struct Unit {
    pub kernels: Range<usize>,
    /// The cheapest first; none if there is an obstacle.
    pub candidates: Vec<Candidate>,
    pub chosen: usize,
    pub obstacle: Option<String>,
    /// For a sum of products that cannot have tensor cores: why not.
    pub no_tensor_cores: Option<String>,
}

fn obstacle(kernel: &Kernel, api: Api) -> Option<String> {
    let (nest, body) = (&kernel.nest, &kernel.nest.body);
    let lacks = |id| match (body.node(id).in_library(), body.ty(id)) {
        (Some(name), _) => Some(format!("`{name}`")),
        (_, Type::F64) if api == (Api::Vulkan { has_f64: false }) => Some("f64".into()),
        (_, ty) => (!matches!(ty.bits(), 1 | 8 | 16 | 32 | 64)).then(|| ty.to_string()),
    };
    let is_memref = |place: Place| matches!(place, Place::Argument(at) if kernel.passed[at as usize].bytes.is_none());
    let has_gaps = |it: &&bisel_graph::Store| {
        let ty = body.ty(it.value);
        nest.span_of(&it.access, ty).count() as f64
            > nest.points(it.access.at.dims()) * f64::from(ty.bytes())
    };
    let memrefs: Vec<_> = nest.stores.iter().filter(|it| is_memref(it.access.place)).collect();
    if let Some(missing) = body.ids().find_map(lacks) {
        Some(format!("the device has no {missing}"))
    } else if nest.accesses().any(|it| it.0.extra.is_some() && is_memref(it.0.place)) {
        Some("it is not known which part of a memref to copy".into())
    } else if memrefs.len() > 1 && memrefs.iter().any(has_gaps) {
        Some("its outputs may be interleaved, and copying one back would undo another".into())
    } else {
        let is_large = [Role::Parallel, Role::Reducing]
            .iter()
            .any(|&it| nest.points(nest.mask_of(it)) > MOST_POINTS);
        is_large.then(|| "it has over 2^30 points".into())
    }
}

fn candidate(
    summary: String,
    launches: Vec<Mapping>,
    scratch: Vec<u64>,
    api: Api,
) -> Option<Candidate> {
    let seconds = launches.iter().map(|it| cost::seconds(it, api)).sum();
    let fits = launches.iter().all(|it| it.operands().len() <= MOST_PARAMS);
    (fits && scratch.iter().all(|&it| it as f64 <= MOST_POINTS)).then_some(Candidate {
        summary,
        launches,
        scratch,
        seconds,
    })
}

fn by_rows(rows: Rows, api: Api) -> Option<Candidate> {
    let stages = if rows.stages.len() > 1 {
        format!(", through {} kernels", rows.stages.len())
    } else {
        String::new()
    };
    candidate(format!("a block for each row{stages}"), vec![Mapping::Rows(rows)], Vec::new(), api)
}

fn by_parts(nest: &Nest, api: Api) -> Option<Candidate> {
    let quickest = |nest: Nest| {
        let mappings =
            Rows::of(&nest, api).map(Mapping::Rows).into_iter().chain([Mapping::Points(nest)]);
        mappings.min_by(|a, b| cost::seconds(a, api).total_cmp(&cost::seconds(b, api)))
    };
    let (nests, scratch) = partial::in_two_steps(nest)?;
    candidate(
        "sums in parts, and then their totals".into(),
        nests.into_iter().filter_map(quickest).collect(),
        scratch,
        api,
    )
}

fn with_tensor_cores(
    nest: &Nest,
    product: Option<&Product>,
    api: Api,
) -> Result<Vec<Candidate>, String> {
    let product = product.ok_or_else(|| match nest.body.ty(nest.sums[0].next) {
        sum if sum.bits() < 32 => format!("its sums are {sum}"),
        _ => "it is not one sum of products with several rows and several columns".into(),
    })?;
    let (tiles, packs) = TensorTiles::of(product, api)?;
    let notes: String =
        packs.iter().map(|it| format!("; {}, so it is packed first", it.reason)).collect();
    let of_size = |size: u32| {
        let packing = packs.iter().map(|it| Mapping::Points(it.nest.clone()));
        let launches = packing
            .chain([Mapping::TensorCores(Box::new(TensorTiles { size, ..tiles.clone() }))])
            .collect();
        candidate(
            format!("tensor cores, in tiles of {size} x {size}{notes}"),
            launches,
            packs.iter().map(|it| it.bytes).collect(),
            api,
        )
    };
    let all: Vec<Candidate> = [128, 64].into_iter().filter_map(of_size).collect();
    if all.is_empty() { Err("a packed operand would be too large".into()) } else { Ok(all) }
}

impl Unit {
    fn new(index: usize, kernel: &Kernel, nest: &Nest, api: Api, wanted: usize) -> Unit {
        let obstacle = obstacle(kernel, api);
        let mut unit = Unit {
            kernels: index..index + 1,
            candidates: Vec::new(),
            chosen: 0,
            obstacle,
            no_tensor_cores: None,
        };
        if unit.obstacle.is_some() {
            return unit;
        }
        let (all, product) = (&mut unit.candidates, Product::of(nest));
        let single =
            |summary: &str, mapping| candidate(summary.into(), vec![mapping], Vec::new(), api);
        all.extend(single("a thread for each point", Mapping::Points(nest.clone())));
        all.extend(Rows::of(nest, api).and_then(|it| by_rows(it, api)));
        all.extend(
            product.clone().and_then(|it| single("tiles in shared memory", Mapping::Tiles(it))),
        );
        all.extend(by_parts(nest, api));
        if nest.factors().is_some() {
            unit.no_tensor_cores =
                with_tensor_cores(nest, product.as_ref(), api).map(|it| all.extend(it)).err();
        }
        all.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        unit.chosen = wanted % all.len().max(1);
        unit.obstacle = all.is_empty().then(|| format!("it has over {MOST_PARAMS} operands"));
        unit
    }

    pub fn choice(&self) -> Option<&Candidate> {
        self.candidates.get(self.chosen)
    }

    fn rows(&self) -> Option<&Rows> {
        if let [Mapping::Rows(rows)] = &self.choice()?.launches[..] { Some(rows) } else { None }
    }

    /// The two as one launch, if that is quicker. `end` is that of their run.
    fn joined(&self, next: &Unit, operands: &Operands, end: usize, api: Api) -> Option<Candidate> {
        let (index, apart) = (next.kernels.start, self.choice()?.seconds + next.choice()?.seconds);
        let mut rows = self.rows()?.joined(&operands.nests[index], &operands.buffers, api)?;
        for local in &mut rows.locals {
            let mut later = operands.nests[index + 1..end].iter().flat_map(Nest::accesses);
            local.is_kept = operands.buffers[buffer_at(local.place) as usize].outlives
                || later.any(|it| it.0.place == local.place);
        }
        by_rows(rows, api).filter(|it| it.seconds < apart)
    }
}

/// `wanted` overrules the cost model: it is the place in its order, modulo the number of candidates.
pub fn of(
    kernels: &[Kernel],
    run: Range<usize>,
    operands: &Operands,
    api: Api,
    wanted: usize,
) -> Vec<Unit> {
    let mut units: Vec<Unit> = Vec::new();
    for index in run.clone() {
        let unit = Unit::new(index, &kernels[index], &operands.nests[index], api, wanted);
        match units
            .last_mut()
            .and_then(|last| Some((last.joined(&unit, operands, run.end, api)?, last)))
        {
            Some((joined, last)) => {
                (last.candidates, last.chosen, last.kernels.end) = (vec![joined], 0, index + 1)
            }
            None => units.push(unit),
        }
    }
    units
}
