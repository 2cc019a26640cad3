use fastrand::Rng;

use super::format;
use super::layout::WIDTH;
use crate::diagnostic::Source;
use crate::syntax::lexer::{self, Kind};
use crate::testing::{random_model, random_protocol, random_structured};

const MODEL: &str = "
// Above the header.
model   sample ;const P=1 / 3;const N=-1- -2/P;  // beside
processes 3; schedule interleaved;



input req[proc,],route[proc,0 .. N+1];output grant[proc];
enum Phase{idle,busy,}
enum Lane { left, // first
  /* second */ right }
def may(p:proc,q:proc ?)=req[p]&&!(q==none)||route[p,0]&&route[p,1]&&client[p].phase==idle||route[p,2]&&client[next(p)].phase==busy=>true;
process empty{ }
process client[i]{

  var phase:Phase=if id(i)==1{idle}else if false{busy}else{idle};init order=shuffle( );

  when phase==idle&&req[i]->{phase'=busy;} // aligned
  when phase==busy->P:{emit grant[i];}|1-P:{} // too
  when false->1/2:{let a[p in proc]=flip(P);}|1/2:{ // in a block
  }
  otherwise->{if req[i]{emit grant[i];}else if true{}else{phase'=idle;}


    for p in proc,where p!=i{emit grant[/* inline */p];}
    // last in the block
  }
}
assume forall(p in proc, q in proc where p != q && past(req[p] && !grant[p]): req[p] && (route[p, 0] || route[q, 1] || may(p, q)));
property a:always true;property b for i in proc:req[i]leadsto grant[i]within 2;
property first_come_first_served for i in proc, j in proc where i != j: req[i] && !req[j] leadsto grant[i] before grant[j];
/* At the
   end. */";

const AUTOMATON: &str = "automaton stack;const N=3;state depth[n in 0..N]holds 1..n,0,;state spare;start depth[0];
for n in 0..N-1 where true{on push[n](fresh n+1):depth[n]->depth[n+1];if n>0{on pop(read(n)):depth[n]->spare;}else{}}";

const PROTOCOL: &str = "model choice;processes 2;sort Out=3;schedule any;input req[proc];var held:Out ?=none;
process port[o in Out]{init order=shuffle(Out);
  rule take(p in proc,n in 0..1 where n<id(p))when held==none->{held'=o;}
  fair  rule give when held==o->{held'=none;}
  rule rest otherwise->{}}
load light drives req,stall{for p in proc{if flip(1/4){emit req[p];}}}
measure share for i in proc under light:average req[i]at least 1/5 at most 1;
load bursty drives stall{var on:bool=false;if flip(1/9){on'=!on;}}
measure tail:quantile 0.99 of delay stall until per;measure ratio:average of per delay at most 1;
measure soon:chance held!=none within 3;measure first:chance held==Out(1)before held==Out(2);
measure a_name_long_enough_to_break_the_line for i in proc, o in Out under light: total count(p in proc: req[p]) until held == o at most 20;";

const FORMS: &str = include_str!("../../../tests/models/forms.ptx");

fn formatted(text: &str) -> String {
    format(&Source::new("", text)).unwrap_or_else(|errors| panic!("{}", errors[0].render(false)))
}

/// The comments and the other tokens, in their order, without the commas that end a list.
fn content(text: &str) -> Vec<String> {
    let tokens: Vec<_> = lexer::tokens(text).collect();
    let ends_list = |at: usize| {
        let next = tokens[at + 1..].iter().find(|token| token.kind != Kind::Comment);
        tokens[at].fixed() == ","
            && next.is_some_and(|next| ["]", ")", "}", ";", ":", "{", "where"].contains(&next.fixed()))
    };
    (0..tokens.len())
        .filter(|&at| !ends_list(at))
        .map(|at| text[tokens[at].span.range()].trim_end().to_owned())
        .collect()
}

/// The same tokens, with one of `fillers` in about one gap of `rarity`.
fn respaced(text: &str, rng: &mut Rng, rarity: usize, fillers: &[&str]) -> String {
    let words = lexer::tokens(text).filter(|token| token.kind != Kind::Comment).map(|token| &text[token.span.range()]);
    let mut gap = || {
        let count = if rng.usize(..rarity) == 0 { rng.usize(1..3) } else { 0 };
        (0..count)
            .map(|_| fillers[rng.usize(..fillers.len())].replace('#', &rng.u16(..).to_string()))
            .collect::<String>()
    };
    words.map(|word| format!("{}{word} ", gap())).collect::<String>() + &gap()
}

fn samples(rng: &mut Rng) -> Vec<String> {
    (0..150)
        .map(|round| match [MODEL, AUTOMATON, PROTOCOL, FORMS].get(round % 7) {
            Some(&text) => text.to_owned(),
            None if round % 7 == 4 => random_model(rng),
            None if round % 7 == 5 => random_structured(rng),
            None => random_protocol(rng),
        })
        .collect()
}

#[test]
fn the_style() {
    insta::assert_snapshot!([MODEL, AUTOMATON, PROTOCOL].map(formatted).join("\n"));
    assert!(formatted(MODEL).lines().all(|line| line.len() <= WIDTH));
}

#[test]
fn keeps_every_comment_and_token_and_is_idempotent() {
    let fillers = ["// c# \n", "\n// c#\n", "/* c# */", "\n/* c# */", "/* c#\n  more */", "\n", "\n\n\n", "\t"];
    let mut rng = Rng::with_seed(1);
    for sample in samples(&mut rng) {
        let rarity = rng.usize(1..30);
        let text = respaced(&sample, &mut rng, rarity, &fillers);
        let once = formatted(&text);
        assert_eq!(content(&once), content(&text), "{text}");
        let twice = formatted(&once);
        assert!(once == twice, "{:#?}\n{text}", once.lines().zip(twice.lines()).find(|(once, twice)| once != twice));
        assert!(once.lines().all(|line| line == line.trim_end()) && !once.contains("\n\n\n"), "{once}");
    }
}

#[test]
fn does_not_depend_on_spaces_or_single_line_breaks() {
    let mut rng = Rng::with_seed(2);
    for sample in samples(&mut rng).iter().take(40) {
        let scattered = respaced(sample, &mut rng, 3, &["\n", "  ", "\t"]).replace("\n\n", "\n");
        assert_eq!(formatted(&scattered), formatted(&respaced(sample, &mut rng, 1, &[""])));
    }
}

#[test]
fn keeps_the_line_ending() {
    assert_eq!(formatted(&MODEL.replace('\n', "\r\n")), formatted(MODEL).replace('\n', "\r\n"));
}
