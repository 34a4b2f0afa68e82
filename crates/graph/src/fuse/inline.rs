//! Puts a producer's expression in place of the loads of its tensor.
//!
//! A tensor is just its bytes, so a reshape is nothing. To find the producer's counters for a
//! consumer's address, that address is written in the producer's mixed radix. Where a counter of the
//! consumer would carry from one digit into the next, its dimension is split. So everything stays
//! affine, with no division at run time.

use crate::{Affine, Nest, Node, Role, Sum};

/// Back ends add a few, and a mask has 64 bits.
const MAX_DIMS: usize = 32;

enum Misfit {
    /// Runs of this size along this dimension would not carry.
    Split(usize, u64),
    Hopeless,
}

/// The producer has one store, which fills its tensor. If it has sums, the consumer has none.
pub fn run(producer: &Nest, consumer: &Nest) -> Option<Nest> {
    let (store, mut consumer) = (&producer.stores[0], consumer.clone());
    let (place, ty) = (store.access.place, producer.body.ty(store.value));
    let is_uniform = producer.sums.is_empty() && producer.dependences()[store.value.index()] == 0;
    let mut found = loop {
        let loads = consumer.body.loads().filter(|it| it.1.place == place);
        let counters = loads.map(|(id, access)| match (consumer.body.ty(id) == ty, access.extra) {
            (true, _) if is_uniform => Ok((id, vec![Affine::default(); producer.dims.len()])),
            (true, None) => counters_for(producer, &consumer, &access.at).map(|it| (id, it)),
            _ => Err(Misfit::Hopeless),
        });
        match counters.collect::<Result<Vec<_>, _>>() {
            _ if consumer.dims.len() + producer.dims.len() > MAX_DIMS => return None,
            Ok(found) => break found,
            Err(Misfit::Split(dim, size)) => consumer = consumer.split(dim, size),
            Err(Misfit::Hopeless) => return None,
        }
    };
    let mut dims = consumer.dims.clone();
    for dim in producer.dims_in(Role::Reducing) {
        found.iter_mut().for_each(|it| it.1[dim] = Affine::counter(dims.len()));
        dims.push(producer.dims[dim]);
    }
    let (all, mut sums) = (vec![true; producer.body.len()], Vec::new());
    let mut fused = consumer.rebuilt(dims, None, |body, id, node: Node, ty| {
        let Some((_, counters)) = found.iter().find(|it| it.0 == id) else {
            return body.add(node, ty);
        };
        let copies =
            body.copy(&producer.body, &all, Some(counters), |body, _, node, ty| body.add(node, ty));
        let copy =
            |sum: &Sum| Sum { start: copies[sum.start.index()], next: copies[sum.next.index()] };
        sums.extend(producer.sums.iter().map(copy));
        copies[store.value.index()]
    });
    fused.sums.extend(sums);
    Some(fused.pruned().coalesced())
}

/// The point at which the producer stores to `at`, in the consumer's counters.
fn counters_for(producer: &Nest, consumer: &Nest, at: &Affine) -> Result<Vec<Affine>, Misfit> {
    let stored = &producer.stores[0].access.at;
    let mut radix: Vec<(usize, i64)> = stored.terms().collect();
    radix.sort_by_key(|digit| std::cmp::Reverse(digit.1));
    let digits = |mut number: i64| {
        let mut digits = vec![0; producer.dims.len()];
        for &(dim, unit) in &radix {
            (digits[dim], number) = (number / unit, number % unit);
        }
        if number == 0 { Ok(digits) } else { Err(Misfit::Hopeless) }
    };
    let extent = |dim: usize| consumer.dims[dim].extent;
    let lowest =
        i64::try_from(at.range(extent).0).ok().filter(|&it| it >= 0 && stored.constant == 0);
    let mut counters: Vec<_> =
        digits(lowest.ok_or(Misfit::Hopeless)?)?.into_iter().map(Affine::constant).collect();
    for (dim, step) in at.terms() {
        // A counter that runs backwards is measured from its end.
        let mut distance = Affine::default().with_step(dim, step.signum());
        distance.constant = if step < 0 { extent(dim) as i64 - 1 } else { 0 };
        for (counter, digit) in counters.iter_mut().zip(digits(step.saturating_abs())?) {
            *counter = std::mem::take(counter).plus(&distance, digit);
        }
    }
    for &(own, _) in radix.iter().rev() {
        let limit = producer.dims[own].extent;
        if counters[own].range(extent).1 >= limit.into() {
            let splits = counters[own].terms().map(|(dim, digit)| (dim, digit.unsigned_abs()));
            let mut splits =
                splits.filter(|it| limit.is_multiple_of(it.1)).map(|it| (it.0, limit / it.1));
            let split = splits.find(|&(dim, size)| {
                size > 1 && size < extent(dim) && extent(dim).is_multiple_of(size)
            });
            return Err(split.map_or(Misfit::Hopeless, |(dim, size)| Misfit::Split(dim, size)));
        }
    }
    Ok(counters)
}
