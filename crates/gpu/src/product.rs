//! A nest that is a batch of matrix products, once several of its dimensions are counted as one.

use bisel_graph::{Id, Nest};

use crate::mapping::{count, is_reorderable, parallel_dims, reducing_dims};

#[derive(Clone)]
pub struct Product {
    pub nest: Nest,
    pub factors: [Id; 2],
    /// The rows and the columns: what only the first factor changes with, and only the second.
    pub sides: [Vec<usize>; 2],
    pub batch: Vec<usize>,
    pub terms: Vec<usize>,
}

impl Product {
    pub fn of(nest: &Nest) -> Option<Product> {
        let mut factors =
            nest.factors().filter(|_| nest.sums.len() == 1 && is_reorderable(nest))?;
        let (dependences, dims) = (nest.dependences(), parallel_dims(nest));
        let walks = |id: Id, dim: usize| dependences[id.index()] >> dim & 1 != 0;
        // The columns are side by side in the output.
        let minor = *dims.iter().rfind(|&&dim| walks(factors[0], dim) != walks(factors[1], dim))?;
        factors.sort_by_key(|&id| walks(id, minor));
        let only =
            |side: usize, dim: usize| walks(factors[side], dim) && !walks(factors[1 - side], dim);
        let sides =
            [0, 1].map(|side| Vec::from_iter(dims.iter().copied().filter(|&dim| only(side, dim))));
        let batch = dims.iter().copied().filter(|&dim| !only(0, dim) && !only(1, dim)).collect();
        let suits = !sides[0].is_empty() && nest.body.ty(nest.sums[0].next).bits() >= 32;
        suits.then(|| Product {
            nest: nest.clone(),
            factors,
            sides,
            batch,
            terms: reducing_dims(nest),
        })
    }

    pub fn extent(&self, side: usize) -> u64 {
        count(&self.nest, &self.sides[side])
    }

    pub fn depth(&self) -> u64 {
        count(&self.nest, &self.terms)
    }

    /// The square tiles that cover it.
    pub fn blocks(&self, size: u32) -> u64 {
        count(&self.nest, &self.batch)
            * [0, 1].map(|side| self.extent(side).div_ceil(size.into())).iter().product::<u64>()
    }

    /// Whether a factor's memory runs along the sum.
    pub fn runs_along_terms(&self, side: usize) -> bool {
        let (body, minor) = (&self.nest.body, self.terms[self.terms.len() - 1]);
        let needed = body.needed_by([self.factors[side]]);
        body.loads().any(|(id, it)| {
            needed[id.index()] && it.at.step(minor) == i64::from(body.ty(id).bytes())
        })
    }
}
