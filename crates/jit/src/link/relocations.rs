//! Turns relocations into patches between places, adding the words and stubs that they go through.

use object::read::elf::{Rela, SectionHeader};
use object::{LittleEndian as Le, SymbolIndex, elf};

use super::{Area, Object, Patch, Place, Plan, Surroundings, Target, damaged};
use crate::arch::{POINTER, Subject};
use crate::{Error, thread_local};

const MAX_NAMES_SHOWN: usize = 8;

impl<'a> Plan<'a> {
    pub(super) fn plan_relocations(
        &mut self,
        objects: &[Object<'a>],
        surroundings: &mut dyn Surroundings,
    ) -> Result<(), Error> {
        let mut missing = Vec::new();
        objects.iter().try_for_each(|it| self.plan_object(it, surroundings, &mut missing))?;
        missing.sort();
        missing.dedup();
        let shown =
            missing.iter().take(MAX_NAMES_SHOWN).map(|it| format!("`{}`", it.escape_ascii()));
        let names = shown.collect::<Vec<_>>().join(", ");
        match missing.len() {
            0 => Ok(()),
            1..=MAX_NAMES_SHOWN => Err(Error(format!("nothing defines {names}"))),
            all => Err(Error(format!("nothing defines {names} or {} more", all - MAX_NAMES_SHOWN))),
        }
    }

    fn plan_object(
        &mut self,
        object: &Object<'a>,
        surroundings: &mut dyn Surroundings,
        missing: &mut Vec<&'a [u8]>,
    ) -> Result<(), Error> {
        let mut known = vec![None; object.symbols.len().max(1)];
        for section in object.sections.iter() {
            let Some(&Some(start)) = object.places.get(section.sh_info(Le) as usize) else {
                continue;
            };
            if section.sh_type(Le) == elf::SHT_REL {
                return Err(Error("relocations without addends are not supported".into()));
            }
            let Some((all, _)) = section.rela(Le, object.bytes).map_err(damaged)? else { continue };
            let size = object.sections.section(section.info_link(Le)).map_err(damaged)?.sh_size(Le);
            self.patches.reserve(all.len());
            for relocation in all {
                let (kind, offset) = (relocation.r_type(Le, false), relocation.r_offset(Le));
                let rule = (self.arch.rule)(kind).ok_or_else(|| {
                    Error(format!("the {} relocation {kind} is not supported", self.arch.name))
                })?;
                if rule.subject == Subject::Nothing {
                    continue;
                }
                let index = relocation.r_sym(Le, false) as usize;
                let (Some(entry), Some(room)) = (known.get_mut(index), size.checked_sub(offset))
                else {
                    return Err(damaged("a relocation is out of bounds"));
                };
                let (name, target) = match *entry {
                    Some(resolved) => resolved,
                    None => {
                        let (index, is_thread_local) =
                            (SymbolIndex(index), wants_thread(rule.subject));
                        let resolved =
                            self.resolve(object, index, is_thread_local, surroundings)?;
                        missing.extend(resolved.1.is_none().then_some(resolved.0));
                        *entry.insert(resolved)
                    }
                };
                let Some(target) = target else { continue };
                let to = self
                    .subject(rule.subject, target, name)?
                    .plus(relocation.r_addend(Le) as usize);
                let (at, room) = (start.plus(offset as usize), room as usize);
                self.patches.push(Patch { at, room, rule, to, name });
            }
        }
        Ok(())
    }

    #[inline]
    fn subject(&mut self, subject: Subject, target: Target, name: &[u8]) -> Result<Place, Error> {
        match (subject, target) {
            (Subject::Address | Subject::Partner, Target::At(place)) => Ok(place),
            (Subject::Callee, Target::At(place)) if place.area != Area::Absolute => Ok(place),
            _ => match self.helpers.get(&(subject, target)) {
                Some(&place) => Ok(place),
                None => {
                    let place = self.helper(subject, target, name)?;
                    self.helpers.insert((subject, target), place);
                    Ok(place)
                }
            },
        }
    }

    fn helper(&mut self, subject: Subject, target: Target, name: &[u8]) -> Result<Place, Error> {
        let refuse = |why: &str| Err(Error(format!("`{}` {why}", name.escape_ascii())));
        match (subject, target) {
            (Subject::StaticThreadOffset, _) => refuse(
                "is accessed as a thread-local of the executable; compile the object with -fPIC",
            ),
            (Subject::Word, Target::At(place)) => self.words(&[place]),
            (Subject::Callee, Target::At(_)) => {
                let word = self.subject(Subject::Word, target, name)?;
                self.stub(word)
            }
            (_, Target::At(_)) => refuse("is used as a thread-local variable, and is none"),
            (Subject::ThreadIndex, Target::ThreadLocal { source, offset }) => {
                self.words(&[source, Place::absolute(offset)])
            }
            (Subject::ThreadBlock, Target::ThreadLocal { source, .. }) => {
                self.words(&[source, Place::absolute(0)])
            }
            (Subject::ThreadOffset, Target::ThreadLocal { offset, .. }) => {
                Ok(Place::absolute(offset))
            }
            (Subject::ThreadDescriptor, _) => {
                let index = self.subject(Subject::ThreadIndex, target, name)?;
                self.words(&[Place::absolute(thread_local::descriptor_function()), index])
            }
            _ => refuse("is a thread-local variable, and is not used as one"),
        }
    }

    /// Adds constants that hold these addresses.
    pub(super) fn words(&mut self, addresses: &[Place]) -> Result<Place, Error> {
        let start = self.reserve(Area::Constants, 8 * addresses.len() as u64, 8)?;
        for (index, &to) in addresses.iter().enumerate() {
            self.patches.push(Patch {
                at: start.plus(8 * index),
                room: 8,
                rule: POINTER,
                to,
                name: b"",
            });
        }
        Ok(start)
    }

    /// Adds code that jumps to the address in the word.
    pub(super) fn stub(&mut self, word: Place) -> Result<Place, Error> {
        let code = self.arch.stub;
        let start = self.reserve(Area::Code, code.len() as u64, 4)?;
        self.contents.push((start, code));
        for &(offset, addend, rule) in self.arch.stub_patches {
            let (at, room, to) =
                (start.plus(offset), code.len() - offset, word.plus(addend as usize));
            self.patches.push(Patch { at, room, rule, to, name: b"" });
        }
        Ok(start)
    }
}

fn wants_thread(subject: Subject) -> bool {
    !matches!(subject, Subject::Address | Subject::Callee | Subject::Word | Subject::Partner)
}
