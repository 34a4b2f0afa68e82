//! Runs a structured operation as the scalar loops that define it.
//!
//! This takes whatever no nest can say: a payload with control flow, calls or assertions, an output
//! that is not walked once, or an empty loop. It also finds what is wrong with an invalid payload.

use super::Out;
use super::function::{Importer, Item};
use super::structured::{Operand, Payload};
use crate::lower::POINTER;
use crate::{Body, Form, Id};

impl<'d> Importer<'d, '_> {
    /// The first `count` operands are inputs. Gives the outputs.
    pub fn scalar_loops(
        &mut self,
        extents: &[u64],
        mut operands: Vec<Operand>,
        count: usize,
        payload: &Payload<'d, '_>,
    ) -> Out<Vec<Item>> {
        for (item, _) in operands[count..].iter_mut().filter(|it| it.0.kind.form == Form::Tensor) {
            let copy = self.new_tensor(item.kind.clone());
            self.copy(&std::mem::replace(item, copy.clone()), &copy)?;
        }
        operands.iter().for_each(|it| self.hold(&it.0));
        self.flush()?;
        let stored = operands
            .iter()
            .map(|(item, map)| Ok((self.in_memory(item)?, map.clone())))
            .collect::<Out<Vec<_>>>()?;
        let bounds: Vec<_> = extents
            .iter()
            .map(|&extent| [0, extent as i64, 1].map(|it| self.out.int(POINTER, it)))
            .collect();
        let (operation, outer) = (self.operation, std::mem::take(&mut self.counters));
        self.count_all(&bounds, &[], &mut |this, counters| {
            this.point(&stored, count, payload, counters)
        })?;
        (self.operation, self.counters) = (operation, outer);
        self.dying.clear();
        operands.iter().for_each(|it| self.release(&it.0));
        Ok(operands.drain(count..).map(|it| it.0).collect())
    }

    fn point(
        &mut self,
        operands: &[Operand],
        count: usize,
        payload: &Payload<'d, '_>,
        counters: &[Item],
    ) -> Out<()> {
        self.counters = counters.iter().map(|it| it.value(POINTER)).collect::<Out<_>>()?;
        let mut body = Body::default();
        let at = self.indices(&mut body, counters)?;
        let indices: Vec<Vec<Id>> = operands.iter().map(|it| it.1.apply(&mut body, &at)).collect();
        let mut elements = Vec::new();
        for ((item, _), indices) in operands.iter().zip(&indices) {
            let element = self.element(&mut body, item, indices)?;
            elements.push(Item::scalar(item.kind.element, self.compute(&body, element)));
        }
        let yielded = match payload {
            Payload::Rule(rule) => {
                self.each_element(&elements[0].kind, &elements, &|body, args| {
                    rule(body, args).map(|it| vec![it])
                })?
            }
            Payload::Indexed(block) => {
                self.region(block, counters.to_vec(), |_, yielded| Ok(yielded))?
            }
            Payload::Region(block) => {
                elements.truncate(if block.arguments.len() == count {
                    count
                } else {
                    operands.len()
                });
                self.region(block, elements, |_, yielded| Ok(yielded))?
            }
        };
        if yielded.len() != operands.len() - count {
            return Err(format!(
                "{} values are yielded for {} outputs",
                yielded.len(),
                operands.len() - count
            )
            .into());
        }
        let mut outputs = yielded.iter().zip(&operands[count..]).zip(&indices[count..]);
        outputs.try_for_each(|((value, (to, _)), indices)| {
            self.store_at(&mut body, value, to, indices)
        })
    }
}
