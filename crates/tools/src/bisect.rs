//! Finds the function whose compilation makes the difference between a program that works and one that
//! does not.

use bisel_ir::Symbol;

#[derive(Debug, PartialEq, Eq)]
pub enum Culprit {
    /// It fails even with no function compiled the bad way, or works with all of them.
    AlwaysFails,
    NeverFails,
    /// It fails with just these compiled the bad way. If they are several, none is enough without the
    /// others, as when two disagree with their neighbours in ways that add up.
    Functions(Vec<Symbol>),
}

/// `works` builds and runs the program with the given functions compiled the bad way.
pub fn bisect<E>(
    mut suspects: &[Symbol],
    mut works: impl FnMut(&[Symbol]) -> Result<bool, E>,
) -> Result<Culprit, E> {
    if !works(&[])? {
        return Ok(Culprit::AlwaysFails);
    } else if works(suspects)? {
        return Ok(Culprit::NeverFails);
    }
    // With `found`, it fails with all the suspects, and works with none.
    let mut found = Vec::new();
    loop {
        let (mut good, mut bad) = (0, suspects.len());
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            *if works(&[&found, &suspects[..middle]].concat())? { &mut good } else { &mut bad } =
                middle;
        }
        found.push(suspects[good]);
        suspects = &suspects[..good];
        if suspects.is_empty() || !works(&found)? {
            return Ok(Culprit::Functions(found));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(works: impl Fn(&[Symbol]) -> bool) -> Culprit {
        let all: Vec<_> = (0..100).map(Symbol).collect();
        bisect(&all, |bad| Ok::<_, ()>(works(bad))).unwrap()
    }

    #[test]
    fn one_culprit_anywhere() {
        for culprit in (0..100).map(Symbol) {
            assert_eq!(search(|bad| !bad.contains(&culprit)), Culprit::Functions(vec![culprit]));
        }
    }

    #[test]
    fn two_that_only_fail_together() {
        let pair = vec![Symbol(70), Symbol(3)];
        assert_eq!(
            search(|bad| !pair.iter().all(|it| bad.contains(it))),
            Culprit::Functions(pair.clone())
        );
    }

    #[test]
    fn a_test_that_tells_nothing() {
        assert_eq!(search(|_| false), Culprit::AlwaysFails);
        assert_eq!(search(|_| true), Culprit::NeverFails);
    }
}
