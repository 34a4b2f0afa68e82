//! Dense arrays, and the descriptors through which a graph's functions take and give them.

use std::cell::Cell;
use std::ffi::c_void;

use bisel_graph::{Form, Kind};
use bisel_ir::Type;

/// In row-major order. A scalar has no dimensions.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub element: Type,
    pub shape: Vec<u64>,
    pub bytes: Vec<u8>,
}

/// An argument's memory, in words for their alignment, and its descriptor if it has one.
pub struct Passed {
    memory: Vec<Cell<u64>>,
    descriptor: Option<[i64; 3]>,
}

/// Where each element is, counted from the first.
fn places<'a>(shape: &'a [u64], strides: &'a [i64]) -> impl Iterator<Item = i64> + 'a {
    (0..shape.iter().product()).map(move |flat: u64| {
        let each = shape.iter().zip(strides).rev();
        each.fold((flat, 0), |(rest, place), (extent, stride)| {
            (rest / extent, place + (rest % extent) as i64 * stride)
        })
        .1
    })
}

/// The runs of adjacent bytes, each with its distance from the first element.
fn runs<'a>(kind: &'a Kind, strides: &'a [i64]) -> (usize, impl Iterator<Item = isize> + 'a) {
    let is_dense = |&dim: &usize| strides[dim] as u64 == kind.shape[dim + 1..].iter().product();
    let outer = kind.shape.len() - (0..kind.shape.len()).rev().take_while(is_dense).count();
    let bytes = kind.shape[outer..].iter().product::<u64>() as usize * kind.size() as usize;
    (bytes, places(&kind.shape[..outer], strides).map(|place| (place * kind.size()) as isize))
}

impl Passed {
    pub fn new(kind: &Kind, array: &Array) -> Result<Passed, String> {
        if (array.element, &array.shape, array.bytes.len() as u64)
            != (kind.element, &kind.shape, kind.bytes())
        {
            return Err(format!(
                "an array of {} with the shape {:?} is no `{kind}`",
                array.element, array.shape
            ));
        }
        let strides = kind.static_strides()?;
        let spans = kind
            .shape
            .iter()
            .zip(&strides)
            .map(|(&extent, stride)| extent.saturating_sub(1) as i64 * stride * kind.size());
        let (before, after) = spans
            .fold((0, kind.size()), |(before, after), it| (before - it.min(0), after + it.max(0)));
        let memory = vec![Cell::new(0); ((before + after) as usize).div_ceil(8)];
        let (first, (length, distances)) = (
            memory.as_ptr().cast::<u8>().cast_mut().wrapping_offset(before as isize),
            runs(kind, &strides),
        );
        for (run, distance) in array.bytes.chunks(length.max(1)).zip(distances) {
            // SAFETY: the cells cover every element.
            unsafe { first.offset(distance).copy_from_nonoverlapping(run.as_ptr(), length) };
        }
        let offset = kind.offset.unwrap_or(0);
        let aligned = first.expose_provenance() as i64 - offset * kind.size();
        Ok(Passed { memory, descriptor: kind.is_buffer().then_some([aligned, aligned, offset]) })
    }

    pub fn pointer(&self) -> *const c_void {
        self.descriptor.as_ref().map_or(self.memory.as_ptr().cast(), |it| it.as_ptr().cast())
    }
}

impl Array {
    /// # Safety
    ///
    /// `fields` points to a scalar of that kind, or to a descriptor of live memory, with all that the kind leaves open.
    pub(super) unsafe fn read(kind: &Kind, fields: *const u8) -> Array {
        // SAFETY: left to the caller.
        let word = |index: usize| unsafe { fields.cast::<i64>().add(index).read() };
        let first = match kind.is_buffer() {
            true => std::ptr::with_exposed_provenance((word(1) + word(2) * kind.size()) as usize),
            false => fields,
        };
        let stride = |(dim, it): (usize, &Option<i64>)| {
            it.unwrap_or_else(|| word(3 + kind.shape.len() + dim))
        };
        let (strides, mut bytes) =
            (Vec::from_iter(kind.strides.iter().enumerate().map(stride)), Vec::new());
        let (length, distances) = runs(kind, &strides);
        for distance in distances.filter(|_| length > 0) {
            // SAFETY: likewise.
            bytes.extend_from_slice(unsafe {
                std::slice::from_raw_parts(first.offset(distance), length)
            });
        }
        if kind.element == Type::I1 {
            bytes.iter_mut().for_each(|byte| *byte &= 1);
        }
        Array { element: kind.element, shape: kind.shape.clone(), bytes }
    }

    /// # Safety
    ///
    /// The same, for a result: a tensor is freed.
    pub(super) unsafe fn take(kind: &Kind, fields: *const u8) -> Array {
        // SAFETY: left to the caller.
        unsafe {
            let array = Array::read(kind, fields);
            if kind.form == Form::Tensor {
                libc::free(fields.cast::<*mut c_void>().read());
            }
            array
        }
    }
}
