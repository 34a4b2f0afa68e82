//! Takes one function after another from generic IR to a batch, in memory that it reuses.

use bisel_emit::{Code, Features};
use bisel_ir::{Function, Module};
use bisel_simplify::{Pass, Preparer, Recipe};
use bisel_target::{Addressing, Refusal};

use crate::abi::FunctionType;
use crate::batch::{Batch, Listing, Record};
use crate::body::{Body, Span};
use crate::encode::Encoder;
use crate::locals::Locals;
use crate::lower::Lowering;
use crate::select::{Selection, Subject};
use crate::structure::Structure;
use crate::{ARCHITECTURE, encode, lower, stackify};

const RECIPE: Recipe = Recipe {
    before_legalizing: &[Pass::CleanUp, Pass::Combine],
    // A `switch` stays one, since `br_table` checks its own range.
    after_legalizing: &[Pass::Recombine, Pass::Hoist, Pass::Sink],
    addressing: ADDRESSING,
    // What trades size for speed is better left to the engine, which knows the machine.
    for_size: true,
};

/// An engine compiles the code again, for a machine that is presumably like this.
const ADDRESSING: Addressing = Addressing {
    shifts: 0,
    shift_matches_size: false,
    index_with_offset: false,
    min_offset: 0,
    max_offset: (1 << 28) - 1,
    registers: 15,
    cheap_selects: true,
    cheap_float_selects: true,
    compares_words: true,
    fast_unaligned: true,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    pub optimizes: bool,
    /// For the rule checker: an optimised function still meets the rules as it is.
    pub skips_generic_passes: bool,
    /// Whether the code can be printed as assembly.
    pub listing: bool,
}

pub struct Compiler {
    preparer: Preparer,
    generator: Generator,
}

struct Generator {
    settings: Settings,
    selection: Selection,
    lowering: lower::Buffers,
    body: Body,
    stackifying: stackify::Buffers,
    locals: Locals,
    structure: Structure,
    encoding: encode::Buffers,
    code: Code,
}

impl Compiler {
    pub fn new(settings: Settings) -> Compiler {
        let (selection, body, stackifying, locals, structure, encoding) = Default::default();
        let (lowering, code) = (lower::Buffers::new(), Code::new(settings.listing));
        Compiler {
            preparer: Preparer::new(&ARCHITECTURE, settings.optimizes),
            generator: Generator {
                settings,
                selection,
                lowering,
                body,
                stackifying,
                locals,
                structure,
                encoding,
                code,
            },
        }
    }

    /// Finds what the legalizer would refuse.
    pub fn check(&mut self, function: &Function, features: Features) -> Result<(), Refusal> {
        self.preparer.legalize(function, features).map(drop)
    }

    /// Adds the module's function number `order` to the batch. For its debug information, gives the
    /// function that has the nodes, the one that was compiled, and the code.
    pub fn compile<'a>(
        &'a mut self,
        order: usize,
        function: &'a Function,
        (module, features): (&Module, Features),
        batch: &mut Batch,
    ) -> Result<([&'a Function; 2], &'a Code), Refusal> {
        let Settings { optimizes, skips_generic_passes, .. } = self.generator.settings;
        if module.function_info(function.symbol).naked {
            return Err(Refusal::new("a `naked` function is not supported on WebAssembly"));
        }
        let functions = if optimizes && !skips_generic_passes {
            [self.preparer.optimize(function, (module, features), &RECIPE)?; 2]
        } else {
            [function, self.preparer.legalize(function, features)?]
        };
        let outcome =
            self.generator.run(order, Subject { function: functions[1], module, features }, batch);
        outcome
            .map_err(|it| if std::ptr::eq(function, functions[1]) { it } else { it.unplaced() })?;
        Ok((functions, &self.generator.code))
    }
}

impl Generator {
    fn run(&mut self, order: usize, subject: Subject, batch: &mut Batch) -> Result<(), Refusal> {
        let Generator { settings, body, code, locals, structure, lowering, .. } = self;
        let Subject { function, features, .. } = subject;
        code.reset(function, features);
        self.selection.run(subject);
        Lowering::new(
            subject,
            &self.selection,
            (body, lowering),
            (code, &mut batch.types),
            settings.optimizes,
        )
        .run()?;
        stackify::run(body, &mut self.stackifying);
        locals.assign(body, settings.optimizes);
        structure.run(body, locals);
        locals.number(body);
        Encoder { function, body, locals, structure, code, buffers: &mut self.encoding }
            .run(&lowering.slots);

        let labels = function.labels.iter();
        batch
            .labels
            .extend(labels.map(|&(symbol, block)| (symbol, lowering.address_of(function, block))));
        batch.assumes_one_thread |= lowering.assumes_one_thread;
        let listing = || Listing { locals: locals.declared.clone(), lines: code.lines().to_vec() };
        batch.records.push(Record {
            order,
            symbol: function.symbol,
            ty: batch.types.intern(FunctionType::of(function.signature())),
            features,
            bytes: append(&mut batch.bytes, code.bytes()),
            relocs: append(&mut batch.relocs, code.relocs()),
            imports: append(&mut batch.imports, code.imports()),
            listing: settings.listing.then(listing).map(Box::new),
        });
        Ok(())
    }
}

fn append<T: Clone>(to: &mut Vec<T>, items: &[T]) -> Span {
    to.extend_from_slice(items);
    Span::new(to.len() - items.len(), to.len())
}
