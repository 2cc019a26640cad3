use super::*;

fn expanded(text: &str) -> Result<Expanded, Stop> {
    Preprocessor::new(&Project::default(), &["ON"], true, &Limits::default()).file(&Source::new("t.v", text))
}

#[test]
fn macros_and_conditions_are_expanded() {
    for (text, expected) in [
        ("`define M(a, b = 2) (a + b) // c\n`M(`M(1,), {3, 4}) `M(\"a,\")", "((1 + 2) + {3, 4}) (\"a,\" + 2)"),
        ("`define W 4\n`define N(p) p``_q `W``_r `\"p`\\`\"`W`\"\n`N(a) `W'd1", "a_q 4_r \"a\\\"4\" 4'd1"),
        ("`define A(x) x // c \\\r\n`ifdef ON y `else z `endif \\ \r\n w\r\n`A(v) u", "v y w u"),
        ("`ifndef ON `ifdef ON a `else b `endif `elsif ON c `elsif ON d `else e `endif", "c"),
        ("`ifdef OFF\n`define E `endif\n`NONE `endif a/**/b `undef ON `ifdef ON c `endif", "a b"),
        ("`define F(x) [x]\n`define G `F\n`define CALL(m) `m(2)\n`G(1) `CALL(F) `__LINE__", "[1] [2] 4"),
        ("`define H(v) 8'h v\n`H(ff) 4'sb\n 1?0 'x y", "8'hff 4'sb1?0 'x y"),
        ("`timescale 1 ns / 10ps a\n// synopsys translate_off\nb\n/* synopsys translate_on */ c", "a c"),
    ] {
        let found = expanded(text).unwrap().text;
        assert_eq!(found.split_whitespace().collect::<Vec<_>>().join(" "), expected, "{text}");
    }
}

#[test]
fn each_line_knows_its_origin() {
    let Expanded { text, places } = expanded("`define M(x) x \\\n y\n/*\n*/ a\n`M(\nb) c assert d").unwrap();
    let lines: Vec<_> = text.lines().map(str::trim).zip(places.iter().map(|place| place.line)).collect();
    assert_eq!(lines, [("a", 4), ("b", 5), ("y", 5), ("c", 6), ("assert d", 6)]);
}

#[test]
fn mistakes_are_errors() {
    for (text, message) in [
        ("`define A `A\n`A", "contains itself"),
        ("`define A(x) x\n`A(1, 2)", "`A(x)`"),
        ("`define A(x) x\n`A(1", "never closed"),
        ("`ifdef A", "no `endif"),
        ("`else", "no `ifdef"),
        ("`B", "not defined"),
        ("`include \"nowhere.vh\"", "cannot find"),
    ] {
        assert!(matches!(expanded(text), Err(Stop::Error(error)) if error.message.contains(message)), "{text}");
    }
}

#[test]
fn damaged_text_never_panics() {
    let words: Vec<&str> =
        "`define A `A ( ) , = `` `\" \" \\ \n // /* é ` `ifdef `else `endif `include `timescale".split(' ').collect();
    let mut random = fastrand::Rng::with_seed(3);
    let mut noise = || {
        (0..random.usize(..9))
            .map(|_| words[random.usize(..words.len())].to_owned() + ["", " "][random.usize(..2)])
            .collect()
    };
    let read = (0..3000).map(|_| noise()).filter(|text: &String| expanded(text).is_ok()).count();
    assert!((100..2900).contains(&read), "{read}");
}
