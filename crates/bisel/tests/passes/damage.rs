//! A text with a word changed or a line missing is compiled or refused, but is no internal error.

use bisel::internal::INTERNAL_ERROR;
use bisel_tools::Random;

use crate::support::TARGETS;
use crate::{after, compile, options_for};

const SAMPLE: &str = r#"
@table = constant [2 x ptr] [ptr blockaddress(@f, %a), ptr @g]
@local = thread_local global i32 7
declare i32 @g(i64, double, i8 signext, ...)
declare i32 @personality(...)

define i32 @f(ptr %p, i64 %n, double %d) personality ptr @personality {
  %slot = alloca [3 x i64]
  store volatile i64 %n, ptr %slot
  %v = load <4 x i32>, ptr %p
  %w = add <4 x i32> %v, <i32 1, i32 2, i32 3, i32 4>
  store <4 x i32> %w, ptr %slot
  switch i64 %n, label %a [i64 0, label %b  i64 1, label %c  i64 2, label %b  i64 3, label %c  i64 4, label %d0]
a:
  %i = phi i64 [%n, %0], [%j, %b]
  %e = fmul double %d, 1.5
  %r = invoke i32 (i64, double, i8, ...) @g(i64 %i, double %e, i8 signext 3, ptr %slot) to label %c unwind label %pad
b:
  %j = call i64 asm "", "=r,0"(i64 %n)
  br label %a
c:
  %t = load i32, ptr @local
  ret i32 %t
d0:
  ret i32 5
pad:
  %x = landingpad {ptr, i32} cleanup
  resume {ptr, i32} %x
}"#;
const NUMBERS: [&str; 6] = ["0", "1", "2", "9", "255", "4000000000"];

fn damaged(text: &str, random: &mut Random) -> String {
    if random.one_in(5) {
        let (mut lines, count) = (Vec::from_iter(text.lines()), text.lines().count() as u32);
        let line = lines.remove(random.below(count) as usize);
        (0..random.below(3)).for_each(|_| lines.insert(random.below(count) as usize, line));
        return lines.join("\n");
    }
    let is_word = |char: char| char.is_alphanumeric() || "%^@_.".contains(char);
    let words: Vec<_> = text.split(|char| !is_word(char)).filter(|word| !word.is_empty()).collect();
    let old = random.pick(&words);
    let is_like = |new: &&str| new.as_bytes()[0] == old.as_bytes()[0] && *new != old;
    let alike: Vec<_> = words.iter().copied().filter(is_like).collect();
    let choices = match old.parse::<u64>() {
        Ok(_) => &NUMBERS[..],
        Err(_) if alike.is_empty() => &words,
        Err(_) => &alike,
    };
    let at = old.as_ptr().addr() - text.as_ptr().addr();
    [&text[..at], random.pick(choices), &text[at + old.len()..]].concat()
}

/// `BISEL_DAMAGE=N` tries that many texts for each pass and target.
#[test]
fn no_damage_is_an_internal_error() {
    let count = std::env::var("BISEL_DAMAGE").map_or(40, |count| count.parse().unwrap());
    let (random, mut faults) = (&mut Random(1), Vec::new());
    for (target, pass) in
        TARGETS.iter().flat_map(|it| bisel_opt::pass_names().map(move |pass| (it, pass)))
    {
        let options = options_for(target.triple);
        let text = compile(SAMPLE.as_bytes(), &options, |it| it.stop = after(pass)).unwrap();
        let text = String::from_utf8(text).unwrap();
        for _ in 0..count {
            let changed = damaged(&text, random);
            let error =
                compile(changed.as_bytes(), &options, |_| ()).err().map(|it| it.to_string());
            if let Some(error) = error.filter(|error| error.contains(INTERNAL_ERROR)) {
                let lines = text.lines().zip(changed.lines()).find(|lines| lines.0 != lines.1);
                faults.push(format!("{} after `{pass}`: {error}\n{lines:#?}", target.name));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
