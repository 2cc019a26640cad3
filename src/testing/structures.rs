//! Small random models with records, queues, tables, signals with values, components and imports. Each has a twin that
//! is written out by hand, with none of those. In the texts here, `«this¦that»` is this in the model and that in its twin.

use fastrand::Rng;

use super::phrases::{Identity, Kind, Name, Writer};
use super::values;

struct Feature {
    declarations: &'static str,
    /// What may be read of it. A `#` is a process.
    reads: &'static [(&'static str, Kind)],
    /// They read the conditions `b` and `c`, the number `s`, and `m` and `n`, which are processes or `none`.
    statements: &'static str,
}

/// Under `LAX`, nothing guards against run-time errors.
const FEATURES: [Feature; 18] = [
    Feature {
        declarations: "«const W[proc] = $list;¦def W(p: proc) = $choice;»",
        reads: &[("W«[¦(»#«]¦)»", Kind::Small)],
        statements: "",
    },
    Feature {
        declarations: "«type Size = 0..2; record Job { who: proc?, size: Size } var job: Job = Job(who: none, size: 1);¦
            var job_who: proc? = none; var job_size: 0..2 = 1;»",
        reads: &[
            ("job«.¦_»who", Kind::MaybeProc),
            ("job«.¦_»size", Kind::Small),
            ("(«job == Job(size: 1, who: none)¦job_size == 1 && job_who == none»)", Kind::Bool),
        ],
        statements: "if b { «job' = Job(who: m, size: s);¦job_who' = m; job_size' = s;» }",
    },
    Feature {
        declarations: "«var line: queue(2) of proc = [];¦
            var length: 0..2 = 0; var first: proc? = none; var second: proc? = none;»",
        reads: &[
            ("«len(line)¦length»", Kind::Small),
            ("«head(line)¦first»", Kind::MaybeProc),
            ("«(if len(line) == 2 { line[1] } else { none })¦second»", Kind::MaybeProc),
        ],
        statements: "if b && m != none && (LAX || «len(line)¦length» < 2) {
              «line' = push(line, m);¦length' = length + 1; if length == 0 { first' = m; } else { second' = m; }»
            } else if c && (LAX || «line != []¦length > 0») {
              «line' = tail(line);¦length' = length - 1; first' = second; second' = none;»
            }",
    },
    Feature {
        declarations: "«type Level = 0..2; var level: Level? = none;¦var level: -1..2 = -1;»",
        reads: &[
            ("«int(level == none)¦(if level < 0 { 1 } else { 0 })»", Kind::Bit),
            (
                "«(if LAX || level != none { level + 0 } else { 0 })¦
                (if level >= 0 { level } else if LAX { 1 / (level + 1) } else { 0 })»",
                Kind::Small,
            ),
        ],
        statements: "level' = if b { s } else if c { «none¦-1» } else { level };",
    },
    Feature {
        declarations: "«input dest: proc?;¦input is_dest[proc]; assume count(p in proc: is_dest[p]) <= 1;
            def dest = if exists(p in proc: is_dest[p]) { argmin(p in proc where is_dest[p]: 0) } else { none };»",
        reads: &[("dest", Kind::MaybeProc)],
        statements: "",
    },
    Feature {
        declarations: "«input volume: 0..1;¦input is_volume[0..1];
            def volume = if !is_volume[0] && is_volume[1] { 1 } else { 0 };»",
        reads: &[("volume", Kind::Bit)],
        statements: "",
    },
    Feature {
        declarations: "«output chosen: proc?;¦output chosen[proc];»",
        reads: &[],
        statements: "if b { «emit chosen = m;¦if m != none { emit chosen[m]; }» }
            if c && (LAX || !b) { «emit chosen = n;¦if n != none { emit chosen[n]; }» }
            «¦let _clash = 1 / (if LAX && b && c && m != n { 0 } else { 1 });»",
    },
    Feature {
        declarations: "«process ring = RoundRobin(proc, [p in proc: !req[p]], ring.winner != none);¦
            process ring {
              var turn: proc = uniform(p in proc);
              def winner = if forall(p in proc: req[p]) { none } else { argmin(p in proc where !req[p]: dist(turn, p)) };
              when winner != none -> { turn' = next(winner); }
            }»",
        reads: &[("ring.winner", Kind::MaybeProc)],
        statements: "",
    },
    Feature {
        declarations: "«process late[i] = Delay(bool, true, req[i] && !late[i].held);¦
            process late[i] { var held: bool = false; otherwise -> { held' = req[i] && !held; } }»",
        reads: &[("late[#].held", Kind::Bool)],
        statements: "",
    },
    Feature {
        declarations: "output lucky[proc];",
        reads: &[],
        statements: "«let won = twice(proc, req, 1 + s % 3);¦
            let k = count(p in proc: req[p]);
            let bias = 1 + s % 3;
            let won = if k > 0 && flip(1 / bias + (1 - 1 / bias) / k) { uniform(p in proc where req[p]) } else { none };»
            if won != none { emit lucky[won]; }",
    },
    Feature {
        declarations: "«const HOPS[p in proc, q in proc] = dist(p, q) % 2; const COST[Colour, bool] = [[0, 1], [2, 2], [1, 0]];¦
            def HOPS(p: proc, q: proc) = dist(p, q) % 2;
            def COST(c: Colour, b: bool) = if c == green { 2 } else if (c == red) == b { 1 } else { 0 };»",
        reads: &[
            ("HOPS«[¦(»#, #«]¦)»", Kind::Bit),
            ("COST«[¦(»if req[#] { red } else { blue }, req[#]«]¦)»", Kind::Small),
        ],
        statements: "",
    },
    Feature {
        declarations: "«var marked[proc]: bool = $list_is_one;¦var marked[p in proc]: bool = ($choice) == 1;»",
        reads: &[("marked[#]", Kind::Bool)],
        statements: "«let copy = [p in proc: p == m]; marked' = if b { copy } else if c { req } else { marked };¦
            for p in proc { marked[p]' = if b { p == m } else if c { req[p] } else { marked[p] }; }»",
    },
    Feature {
        declarations: "enum Access { load, store } «input access: Access?;¦input is_access[Access];»",
        reads: &[
            ("(«access == store¦is_access[store] && !is_access[load]»)", Kind::Bool),
            ("(«access != none¦is_access[store] || is_access[load]»)", Kind::Bool),
        ],
        statements: "",
    },
    Feature {
        declarations: "«output amount: 1..2;¦output amount[1..2];»",
        reads: &[],
        statements: "let given = 1 + if LAX { s } else { s % 2 };
            if b || !LAX { «emit amount = given;¦emit amount[given];» } «¦else { let _missing = 1 / 0; }»",
    },
    Feature {
        declarations: "sort Out = 2;
            «input flit: Out; output from[Out]: proc?;¦
            input is_flit[Out]; output from[Out, proc]; assume count(o in Out: is_flit[o]) == 1;
            def flit = argmin(o in Out where is_flit[o]: 0);»",
        reads: &[],
        statements: "«emit from[flit] = m;¦if m != none { emit from[flit, m]; }»",
    },
    Feature {
        declarations: "«type Tier = 1..2; output tier[proc]: Tier?;¦output tier[proc, 1..2];»",
        reads: &[],
        statements: "for one in proc, other in proc where other == m && (LAX || one == other) {
              «emit tier[other] = if req[one] { 1 + s % 2 } else { none };¦
              if req[one] { emit tier[other, 1 + s % 2]; } let _mixed = 1 / (if req[one] == req[other] { 1 } else { 0 });»
            }",
    },
    Feature {
        declarations: "«var bits: queue(3) of bool = [];¦var used: 0..3 = 0; var code: 0..7 = 0;»",
        reads: &[
            ("«(head(bits) == true)¦(code % 2 == 1)»", Kind::Bool),
            ("«(len(bits) == 3 && bits[2])¦(code >= 4)»", Kind::Bool),
        ],
        statements: "let leaves = b && «len(bits)¦used» > 0;
            «let rest = if leaves { tail(bits) } else { bits };
            bits' = if m != none && (LAX || len(rest) < 3) { push(rest, c) } else { rest };¦
            let kept = if leaves { used - 1 } else { used };
            let comes = m != none && (LAX || kept < 3);
            used' = if comes { kept + 1 } else { kept };
            code' = (if leaves { floor(code / 2) } else { code }) + if comes && c { pow(2, kept) } else { 0 };»",
    },
    Feature {
        declarations: "«def entry(values[proc]: 0..1, at: proc?) = if at == none { 0 } else { values[at] };¦» output hit;",
        reads: &[],
        statements: "«let found = entry([p in proc: if req[p] && LAX { s } else { 1 }], m);¦
            let _all[p in proc] = 1 / (if req[p] && LAX && s > 1 { 0 } else { 1 });
            let found = if m == none { 0 } else if LAX { s } else { 1 };»
            if found == 1 { emit hit; }",
    },
];

/// For each input with a value, how a load drives it. The load has drawn the Boolean `heads` and the process `drawn`.
const DRIVERS: [(&str, &str); 4] = [
    (
        "dest",
        "for p in proc where p == drawn || LAX {
          «emit dest = if heads && p == drawn { p } else { none };¦
          if heads && p == drawn { emit is_dest[p]; } let _clash = 1 / (if heads && p != drawn { 0 } else { 1 });»
        }",
    ),
    ("volume", "«emit volume = int(heads);¦emit is_volume[if heads { 1 } else { 0 }];»"),
    (
        "access",
        "if heads { «emit access = uniform(a in Access);¦emit is_access[uniform(a in Access)];» }
        if !heads { «emit access = none;¦» }",
    ),
    ("flit", "«emit flit = weighted(o in Out: id(o));¦emit is_flit[weighted(o in Out: id(o))];»"),
];

/// The text of a valid model with 1 to 3 processes. Some have a second sort, and about one in eight a run-time error.
pub fn random_structured(rng: &mut Rng) -> String {
    let [model, _] = if rng.bool() { with_twin(rng) } else { values::with_twin(rng) };
    model
}

fn with_twin(rng: &mut Rng) -> [String; 2] {
    let (processes, is_lax) = ([1, 2, 2, 2, 3][rng.usize(..5)], rng.usize(..5) == 0);
    let features = rng.choose_multiple(&FEATURES, if processes == 3 { 2 } else { 3 });
    let entries: Vec<u8> = (0..processes).map(|_| rng.u8(1..3)).collect();
    let are_one: Vec<bool> = entries.iter().map(|&entry| entry == 1).collect();
    let arms: String = entries.iter().zip(1..).map(|(it, id)| format!("if id(p) == {id} {{ {it} }} else ")).collect();
    let declarations: Vec<&str> = features.iter().map(|feature| feature.declarations).collect();
    let declarations = declarations
        .join("\n")
        .replace("$list_is_one", &format!("{are_one:?}"))
        .replace("$list", &format!("{entries:?}"));
    let declarations = declarations.replace("$choice", &format!("{arms}{{ 0 }}"));

    let identity = [Identity::Hidden, Identity::Ring, Identity::Open][rng.usize(..3)];
    let mut writer = Writer::new(rng, identity, false);
    writer.scope.push(Name::new("req", &[Kind::Proc], Kind::Bool));
    for &(pattern, kind) in features.iter().flat_map(|feature| feature.reads) {
        let mut name = Name::new("", &vec![Kind::Proc; pattern.matches('#').count()], kind);
        name.pattern = pattern.to_owned();
        writer.scope.push(name);
    }
    let (b, c, s) = (writer.truth(1), writer.truth(2), writer.of(Kind::Small, 1));
    let n = writer.of(Kind::MaybeProc, 1);
    let m = "if exists(p in proc: req[p]) { uniform(p in proc where req[p]) } else { none }";
    let grants = writer.block(&[], &[Name::new("grant", &[Kind::Proc], Kind::Bool)], 1);
    let shown = features.iter().flat_map(|feature| feature.reads).zip(0..).map(|(&(pattern, kind), position)| {
        let wanted = match kind {
            Kind::Bool => "true",
            Kind::MaybeProc => "shower",
            _ => "1",
        };
        format!("if {} == {wanted} {{ emit seen[shower, {position}]; }}\n", pattern.replace('#', "shower"))
    });
    let shown: String = if writer.one_in(3) { String::new() } else { shown.collect() };
    let statements: Vec<&str> = features.iter().map(|feature| feature.statements).collect();
    let drivers = DRIVERS.iter().filter(|(input, _)| declarations.contains(&format!("input {input}:")));
    let (driven, emits): (String, String) = drivers.map(|(input, emit)| (format!(", «¦is_»{input}"), *emit)).unzip();
    let load = format!(
        "load mixed drives req{driven} {{ let heads = flip(1/3); let drawn = uniform(p in proc);
for p in proc {{ if flip(1/2) {{ emit req[p]; }} }}\n{emits} }}"
    );
    // Only `main` gives `amount` the value that it needs in each step.
    let is_interleaved = writer.one_in(5) && !declarations.contains("amount");
    let schedule = if is_interleaved { "interleaved" } else { "synchronous" };
    let text = format!(
        "model random;\n«import arbiters; import \"tests/libraries/parts.ptx\";¦»\nconst K = {processes};\nconst LAX = {is_lax};\nconst THIRD = 1 / 3;
processes K;\nschedule {schedule};\nenum Colour {{ red, green, blue }}\ninput req[proc];\noutput grant[proc], seen[proc, 0..8];
{declarations}\n{load}
process main {{\n  otherwise -> {{\nlet b = {b};\nlet c = {c};\nlet s = {s};\nlet m = {m};
let n = if b == c {{ m }} else {{ {n} }};\n{}\nif true {grants}\nfor shower in proc {{ {shown} }}\n}}\n}}\n",
        statements.join("\n")
    );
    [0, 1].map(|side| {
        let spelt = |piece: &str| match piece.split_once('»') {
            Some((both, rest)) => both.split('¦').nth(side).expect("it has two sides").to_owned() + rest,
            None => piece.to_owned(),
        };
        text.split('«').map(spelt).collect()
    })
}

fn assert_twins_alike(count: u64, write: fn(&mut Rng) -> [String; 2]) {
    use super::oracle::{Comparison, Table, Unbuilt};

    let (mut compared, mut failed) = (0, 0);
    for seed in super::seeds(count) {
        let texts = write(&mut Rng::with_seed(seed));
        let story = format!("seed {seed}\n{}", texts.join("\n"));
        match texts.map(|text| Table::build(&super::compile(&text))) {
            [Ok(left), Ok(right)] => {
                assert_eq!(left.states.len(), right.states.len(), "{story}");
                let same: Vec<u32> = (0..left.sorts.points() as u32).collect();
                let comparison = Comparison { left: &left, right: &right, permutation: &same };
                assert_eq!(comparison.shortest_witness(crate::Notion::Exact, 4), None, "{story}");
                compared += 1;
            }
            [Err(Unbuilt::Error { steps }), Err(Unbuilt::Error { steps: other })] => {
                assert_eq!(steps, other, "{story}");
                failed += 1;
            }
            tables => assert!(tables.iter().any(|it| matches!(it, Err(Unbuilt::TooLarge))), "{story}"),
        }
    }
    assert!(2 * compared > count && failed > 0, "{compared} and {failed}");
}

#[test]
fn a_model_with_structure_behaves_as_its_twin() {
    assert_twins_alike(40, with_twin);
}

#[test]
fn nested_values_behave_as_the_numbers_that_encode_them() {
    assert_twins_alike(60, values::with_twin);
}

#[test]
fn a_load_that_emits_values_drives_as_its_twin() {
    use crate::{Options, Question, Subject};

    let score = "count(p in proc: grant[p]) + 3 * sum(p in proc, n in 0..8 where seen[p, n]: pow(2, n))";
    let measures =
        format!("measure soon under mixed: chance {score} > 4 within 2; measure mean under mixed: average {score};");
    let options = Options { exact: true, max_states: Some(200), ..Options::default() };
    let twins = super::seeds(100).map(|seed| with_twin(&mut Rng::with_seed(seed)));
    let mut outcomes = Vec::new();
    for texts in twins.filter(|texts| texts[0].contains("drives req, ")) {
        let [found, expected] = texts.each_ref().map(|text| {
            let report = Subject::text("test.ptx", format!("{text}{measures}")).ask(Question::Measure(&[]), &options);
            let values = report.iter().flat_map(|report| &report.answers).flat_map(|answer| &answer.values);
            Vec::from_iter(values.map(|value| (value.lower.clone(), value.upper.clone())))
        });
        assert_eq!(found, expected, "{}", texts.join("\n"));
        outcomes.push(found.is_empty());
    }
    assert!(outcomes.iter().filter(|fails| !**fails).count() > 20 && outcomes.contains(&true), "{outcomes:?}");
}
