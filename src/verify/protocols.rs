//! Random protocols whose text makes sense for every K, with claims that are often only just true or false.

use fastrand::Rng;

use crate::model::Schedule;

/// In a phrase, `$c` is a condition, `$l` one about the process `@`, `$n` a number, `$p` a process, `$s` a phase and
/// `$k` a small constant. `$L` is `$l` about a new binder `#`. A phrase that begins with `~` uses ids, one
/// with `^` is beyond views, one with `+` beyond counts, and one with `*` needs the sort `Data`.
/// Each phrase also has one of the [`TYPES`]: `$D`
/// is its name, `$X` its variable, `$V` a value, `$T` a test of `#`, and `$N` a number that differs for each `#`.
const CONDITIONS: &[&str] = &[
    "flag",
    "!flag",
    "go",
    "tally $o $n",
    "$n $o $n",
    "owner == none",
    "owner == $p",
    "$p == $p",
    "$p != $p",
    "K $o $k + 1",
    "exists(# in proc: $L)",
    "forall(# in proc: $L)",
    "!exists(# in proc where # != $p: $L)",
    "^count(# in proc: $L) $o $n",
    "forall(# in proc where $L: $L)",
    "($c && $c)",
    "($c || $c)",
    "($c => $c)",
    "node[$p].phase == $s",
    "ask[$p]",
    "exists(# in 1..K: # $o tally)",
    "count(# in proc: $L) $o $k",
    "exists(# in $D: $T)",
    "forall(# in $D where $T: $c)",
    "$V == $V",
    "$V != $X",
    "is_$X($V)",
    "*spare == none",
    "*spare == datum",
    "~^id($p) $o $n",
    "~id($p) < id($p)",
    "~^record $o id($p)",
    "~record $o $n",
];
const LOCAL: &[&str] = &[
    "node[@].phase == $s",
    "node[@].phase == $s",
    "node[@].phase != $s",
    "mark[@]",
    "!mark[@]",
    "ask[@]",
    "owner == @",
    "@ != $p",
    "($l && $l)",
    "($l || $c)",
    "node[@].peer == $p",
    "node[@].peer == none",
    "node[@].rank $o $n",
    "(node[@].peer != none && mark[node[@].peer])",
    "node[@].peer == owner",
    "*node[@].held == datum",
    "~id(@) $o $k",
    "~id(@) == K",
    "~id(@) > id($p)",
    "~^id(@) % 2 == 0",
    "~^2 * id(@) <= K",
    "~mark[next(@)]",
    "~node[prev(@)].phase == $s",
    "+link[@, $p]",
    "+!link[$p, @]",
];
const NUMBERS: &[&str] = &[
    "$k",
    "$k",
    "$k",
    "tally",
    "K",
    "K - $k",
    "floor(K / 2)",
    "^count(# in proc: $L)",
    "^count(# in proc: $L)",
    "($n + $n)",
    "min($n, $n)",
    "max($n, $n)",
    "abs($n - $n)",
    "$n % 2",
    "tally % K",
    "2 * $n",
    "tally * $n",
    "node[$p].rank",
    "if $c { $n } else { $n }",
    "-$n",
    "pow($n, 2)",
    "^count(# in $D: $T)",
    "^sum(# in $D where $T: $N)",
    "^min(# in $D: $N + $n)",
    "^max(# in $D: $N + $n)",
    "^max(# in $D: sum(p# in proc where $T: node[p#].rank))",
    "*id(datum)",
    "*dist(datum, Data(1))",
    "^sum(# in proc where $L: node[#].rank)",
    "max(# in proc: node[#].rank)",
    "~^id($p)",
    "~record",
    "~^dist($p, $p)",
    "~^max(# in proc: if $L { id(#) } else { 0 })",
    "~^sum(# in proc where $L: id(#))",
];
const PROCESSES: &[&str] = &[
    "boss",
    "boss",
    "if $c { boss } else { $p }",
    "~proc(1)",
    "~proc(K)",
    "~next($p)",
    "~prev($p)",
    "~argmax(# in proc: id(#))",
    "~^argmin(# in proc where # == boss || $L: dist(boss, #))",
];
/// A value of the phrase's type.
const VALUES: &[&str] =
    &["$X", "$X", "if $c { $X } else { $V }", "same_$X($V)", "~^argmin(# in $D: $N)", "~^argmax(# in $D: $N)"];
/// Each type, a variable of it, a test of `@`, and a number that tells its values apart.
const TYPES: [[&str; 4]; 5] = [
    ["proc", "boss", "$L", "id(@)"],
    ["bool", "flag", "(@ == flag || $c)", "if @ { 1 } else { 2 }"],
    ["Phase", "stage", "node[$p].phase == @", "if @ == low { 1 } else if @ == mid { 3 } else { 2 }"],
    ["0..2", "level", "@ $o $n", "(3 - @)"],
    ["Data", "datum", "node[$p].held != @", "id(@)"],
];
const OWN_EFFECTS: &[&str] = &[
    "mark[i]' = $c;",
    "mark[i]' = flip(1 / K);",
    "peer' = $p;",
    "peer' = uniform(# in proc where # == i || $L);",
    "rank' = min(rank + 1, K);",
    "emit out[$p];",
    "if $c { emit out[i]; }",
    "for # in proc where $L { emit out[#]; }",
    "if peer != none { emit out[peer]; }",
    "let #[a in proc] = mark[a] || a == i; if #[boss] { emit out[i]; }",
    "if owner != none { peer' = owner; }",
    "let # = $V; mark[i]' = $T;",
    "let #[a in $D] = a == $X; mark[i]' = #[$V];",
    "+link[i, $p]' = $c;",
    "+for # in proc where $L { link[#, i]' = $c; }",
    "*held' = datum;",
    "*held' = none;",
    "~^let # = shuffle(); rank' = #[i];",
    "*let # = shuffle(Data); mark[i]' = #[datum] == 1;",
    "~^rank' = id($p);",
];
const SHARED_EFFECTS: &[&str] = &[
    "flag' = $c;",
    "flag' = true;",
    "flag' = false;",
    "tally' = tally + 1;",
    "tally' = min(tally + 1, K);",
    "tally' = max(tally - 1, 0);",
    "$X' = $V;",
    "$X' = uniform(# in $D);",
    "$X' = weighted(# in $D: if $T { 2 } else { 1 });",
    "for # in $D where $T { flag' = true; }",
    "for # in proc where $L { owner' = #; }",
    "owner' = if $c { $p } else { none };",
    "owner' = node[$p].peer;",
    "*datum' = next(datum);",
    "*datum' = prev(Data(1));",
    "*spare' = if $c { node[$p].held } else { none };",
    "*if spare != none { datum' = spare; }",
    "^tally' = count(# in proc: $L);",
    "tally' = uniform(# in 0..K);",
    "owner' = $p;",
    "owner' = none;",
    "boss' = $p;",
    "mark[$p]' = $c;",
    "boss' = weighted(# in proc: if $L { 2 } else { 1 });",
    "for # in proc where $L { mark[#]' = $c; }",
    "~^record' = max(record, id($p));",
    "~^record' = min(record + id($p), 2 * K);",
    "~^if id(boss) > record { record' = id(boss); }",
    "~^record' = (record + id($p) * id($p)) % (K + 1);",
    "~^record' = if record < id($p) { record } else { id($p) };",
];
const CLAIMS: &[&str] = &[
    ": always !($c && $c)",
    ": always $c => $c",
    ": always count(# in proc: $L) <= $k",
    "^: always count(# in proc: $L) $o $n",
    ": always count(# in proc: out[#]) <= 1",
    ": always $n $o $n",
    ": always forall(# in proc: $L || $L)",
    " for # in proc: always out[#] => $L",
    " for # in proc: always !($L && $L && $c)",
    " for # in proc: always past($L) => $L",
    " for # in $D: always past(is_$X(#)) => $T",
    " for # in proc: always moves(node[#]) => $L",
    ": always !deadlocked() || $c",
    " for # in proc, j in proc where j != #: always !(node[j].phase == $s && $L)",
];
const WAITS: &[&str] = &[
    ": true leadsto $c",
    ": $c leadsto $c",
    ": true leadsto forall(# in proc: $L)",
    ": true leadsto exists(# in proc: $L)",
    ": true leadsto count(# in proc: node[#].phase == $s) <= $k",
    " for # in proc: $L leadsto $L",
    " for # in proc: $L leadsto out[#] || $L",
    ": $c leadsto forall(# in proc: !out[#])",
];

struct Author<'r> {
    random: &'r mut Rng,
    wish: Wish,
    /// The position of the phrase's type.
    ty: usize,
    /// The names of the processes in scope.
    processes: Vec<String>,
    binders: usize,
}

impl Author<'_> {
    fn one_of(&mut self, phrases: &[&str], subject: &str, depth: usize) -> String {
        let Wish { uses_ids, reads_k, has_links, has_sort, .. } = self.wish;
        let marks = [('~', uses_ids), ('^', reads_k), ('+', has_links), ('*', has_sort)];
        let fits = |phrase: &&&str| {
            let prefix = &phrase[..phrase.len() - phrase.trim_start_matches(['~', '^', '+', '*']).len()];
            let is_barred = |&(mark, is_allowed): &(char, bool)| !is_allowed && prefix.contains(mark);
            let is_short =
                !phrase.contains("$L") && !phrase.contains("$V") && !phrase.contains("$T") && phrase.len() < 22;
            !marks.iter().any(is_barred) && (depth > 0 || is_short)
        };
        let fitting: Vec<&&str> = phrases.iter().filter(fits).collect();
        let phrase = fitting[self.random.usize(..fitting.len())].trim_start_matches(['~', '^', '+', '*']);
        let outer = self.ty;
        if phrases != VALUES {
            // Only ids tell processes apart by a number.
            let first = usize::from(phrase.contains("$N") && !uses_ids);
            self.ty = self.random.usize(first..TYPES.len() - usize::from(!has_sort));
        }
        let text = self.expand(phrase, subject, depth.saturating_sub(1));
        self.ty = outer;
        text
    }

    fn expand(&mut self, phrase: &str, subject: &str, depth: usize) -> String {
        self.binders += 1;
        let binder = format!("b{}", self.binders);
        let [name, variable, test, number] = TYPES[self.ty];
        let phrase =
            phrase.replace('@', subject).replace("$T", test).replace("$N", number).replace(['@', '#'], &binder);
        let phrase = phrase.replace("$D", name).replace("$X", variable);
        let mut parts = phrase.split('$');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            text += &match &part[..1] {
                "c" => self.one_of(CONDITIONS, subject, depth),
                "l" => self.one_of(LOCAL, subject, depth),
                "L" => {
                    self.processes.push(binder.clone());
                    let local = self.one_of(LOCAL, &binder, depth.max(1));
                    self.processes.pop();
                    local
                }
                "V" => self.one_of(VALUES, subject, depth),
                "n" => self.one_of(NUMBERS, subject, depth),
                "p" if !self.processes.is_empty() && self.random.usize(..4) > 0 => {
                    self.processes[self.random.usize(..self.processes.len())].clone()
                }
                "p" => self.one_of(PROCESSES, subject, depth),
                "s" => ["low", "mid", "top"][self.random.usize(..3)].to_owned(),
                "o" => ["<", "<=", "==", "!=", ">=", ">"][self.random.usize(..6)].to_owned(),
                _ => self.random.usize(..4).to_string(),
            };
            text += &part[1..];
        }
        text
    }

    /// At most one effect of each kind, so that conflicts are rare.
    fn effects(&mut self, kinds: &[(&[&str], usize)]) -> String {
        let chosen: Vec<_> = kinds.iter().filter(|kind| self.random.usize(..10) < kind.1).collect();
        chosen.into_iter().map(|kind| self.one_of(kind.0, "i", 2)).collect::<Vec<_>>().join(" ")
    }

    fn rule(&mut self, position: usize) -> String {
        let interleaved = self.wish.schedule != Schedule::Synchronous;
        let head = match self.random.usize(..6) {
            2 if self.wish.schedule == Schedule::Any => format!("fair rule r{position} when"),
            0 if self.wish.schedule == Schedule::Any => {
                self.processes.push("other".to_owned());
                format!("rule r{position}(other in proc where other != i) when")
            }
            1 if self.wish.schedule == Schedule::Any => format!("rule r{position}(s in Phase where s != stage) when"),
            _ => "when".to_owned(),
        };
        let guard =
            self.one_of(&["phase == $s", "phase == $s", "phase == $s && $c", "phase == $s && $l", "$l && $c"], "i", 3);
        let effects = self.effects(&[
            (&["phase' = $s;"], 9),
            (OWN_EFFECTS, 4),
            (SHARED_EFFECTS, if interleaved { 6 } else { 1 }),
        ]);
        let other = self.effects(&[(&["phase' = $s;"], 5)]);
        self.processes.truncate(1);
        match self.random.usize(..8) {
            0 | 1 => format!("  {head} {guard} -> 1/3: {{ {effects} }} | 2/3: {{ {other} }}\n"),
            2 => format!("  {head} {guard} -> 1/K: {{ {effects} }} | 1 - 1/K: {{ {other} }}\n"),
            _ => format!("  {head} {guard} -> {{ {effects} }}\n"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Wish {
    pub schedule: Schedule,
    pub uses_ids: bool,
    /// If not, K is only the number of processes, and the text keeps near to what views cover.
    pub reads_k: bool,
    /// A variable with two `proc` axes.
    pub has_links: bool,
    /// A second sort, of size `D`.
    pub has_sort: bool,
    /// `leadsto` in place of `always`.
    pub waits: bool,
}

/// A model with the constant `K` and four properties. Some have run-time errors.
pub fn random_family(random: &mut Rng, wish: Wish) -> String {
    let mut author = Author { random, wish, ty: 0, processes: vec!["i".to_owned()], binders: 0 };
    let rules: String = (0..author.random.usize(2..5)).map(|position| author.rule(position)).collect();
    author.processes.clear();
    let axis = if wish.has_sort && author.random.bool() { "[_d in Data]" } else { "" };
    let manager = match author.random.usize(..3) {
        0 => {
            let (guard, effects) = (author.expand("$c", "", 2), author.effects(&[(SHARED_EFFECTS, 10)]));
            format!("process manager{axis} {{ when {guard} -> {{ {effects} }} }}\n")
        }
        _ => String::new(),
    };
    let (schedule, inputs) = match wish.schedule {
        Schedule::Synchronous => ("synchronous", "input go, ask[proc];"),
        Schedule::Interleaved => ("interleaved", "input go, ask[proc];"),
        Schedule::Any => ("any", "var go: bool = flip(1/2);\nvar ask[proc]: bool = true;"),
    };
    let assumes = wish.schedule != Schedule::Any && author.random.usize(..6) == 0;
    let assume = if assumes { author.expand("assume $c || $c;\n", "", 1) } else { String::new() };
    let boss = if wish.uses_ids && author.random.bool() { "proc(1)" } else { "uniform(p in proc)" };
    let claims: String = (0..4)
        .map(|n| format!("property p{n}{};\n", author.one_of(if wish.waits { WAITS } else { CLAIMS }, "", 2)))
        .collect();
    let types = &TYPES[..TYPES.len() - usize::from(!wish.has_sort)];
    let define = |[name, variable, ..]: &[&str; 4]| {
        format!("def is_{variable}(v: {name}) = v == {variable};\ndef same_{variable}(v: {name}) = v;\n")
    };
    let defs: String = types.iter().map(define).collect();
    let (sort, held) = match wish.has_sort {
        true => {
            ("sort Data = D;\nvar datum: Data = Data(1);\nvar spare: Data? = none;\n", "  var held: Data? = none;\n")
        }
        false => ("", ""),
    };
    let link = if wish.has_links { "var link[proc, proc]: bool = false;\n" } else { "" };
    let peer = if wish.uses_ids && author.random.usize(..4) == 0 { "next(i)" } else { "none" };
    let body = format!(
        "schedule {schedule};\n{inputs}\noutput out[proc];\nenum Phase {{ low, mid, top }}\n{sort}\
         var flag: bool = false;\nvar stage: Phase = low;\nvar level: 0..2 = 0;\nvar tally: 0..K = 0;\n\
         var record: 0..2 * K = 0;\nvar owner: proc? = none;\nvar boss: proc = {boss};\nvar mark[proc]: bool = false;\n\
         {link}{defs}{assume}process node[i] {{\n  var phase: Phase = low;\n  var peer: proc? = {peer};\n  var rank: 0..K = 0;\n\
         {held}{rules}}}\n{manager}{claims}"
    );
    let body = if wish.reads_k { body } else { body.replace("proc(K)", "proc(1)").replace('K', "2") };
    format!("model protocol;\nconst K = 3;\nconst D = 2;\nprocesses K;\n{body}")
}

mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::diagnostic::Source;
    use crate::model::{self, Binders, Expr, ExprKind, Fill, Identity, Model, Statement, Type};
    use crate::verify::claim_parts;
    use crate::verify::reading::walk_with_defs;

    fn type_name(model: &Model, ty: Type) -> String {
        match ty {
            Type::Bool | Type::Number => format!("{ty:?}"),
            Type::Enum(_) => "Enum".to_owned(),
            Type::Proc(sort) => model.sorts.name(sort).to_owned(),
            Type::MaybeProc(sort) => format!("{}?", model.sorts.name(sort)),
        }
    }

    fn binder_type(model: &Model, binders: &Binders) -> Type {
        model.locals[binders.binders[0].local].ty
    }

    /// The construct, and the type that it works at.
    fn construct(model: &Model, expr: &Expr) -> (String, Type) {
        match &expr.kind {
            ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::Value(_) => ("literal".to_owned(), expr.ty),
            ExprKind::Local(_, indices) => {
                indices.first().map_or(("local".into(), expr.ty), |it| ("element".into(), it.ty))
            }
            ExprKind::Variable(..) => ("variable".to_owned(), expr.ty),
            ExprKind::Input(..) => ("input".to_owned(), expr.ty),
            ExprKind::Output(..) => ("output".to_owned(), expr.ty),
            ExprKind::Moves(..) => ("moves".to_owned(), expr.ty),
            ExprKind::Call(..) => ("call".to_owned(), expr.ty),
            ExprKind::Unary(operator, _) => (format!("{operator:?}"), expr.ty),
            ExprKind::Logic(operator, ..) => (format!("{operator:?}"), expr.ty),
            ExprKind::Compare(operator, left, _) => (format!("{operator:?}"), left.ty),
            ExprKind::Arithmetic(operator, ..) => (format!("binary{operator:?}"), expr.ty),
            ExprKind::Identity(function, of) => (format!("{function:?}"), Type::Proc(Identity::sort(of, expr.ty))),
            ExprKind::If(..) => ("if".to_owned(), expr.ty),
            ExprKind::Aggregate(aggregate, binders, _) => (format!("{aggregate:?}"), binder_type(model, binders)),
            ExprKind::Flip(_) => ("flip".to_owned(), expr.ty),
            ExprKind::Draw(_, weight) => (if weight.is_some() { "weighted" } else { "uniform" }.to_owned(), expr.ty),
            ExprKind::Past(_) => ("past".to_owned(), expr.ty),
        }
    }

    fn note_statements(model: &Model, block: &[Statement], used: &mut Vec<(String, Type)>) {
        for statement in block {
            let (name, ty, blocks): (_, _, &[&Vec<Statement>]) = match statement {
                Statement::Assign { variable, .. } => ("assign", model.variables[*variable].domain.ty(), &[]),
                Statement::Emit { .. } => ("emit", Type::Bool, &[]),
                Statement::Let(local, Fill::Each { .. }) => ("let", model.locals[*local].ty, &[]),
                Statement::Let(local, Fill::Shuffle(_)) => ("shuffle", model.locals[*local].axes[0].ty(), &[]),
                Statement::If(_, then, otherwise) => ("branch", Type::Bool, &[then, otherwise]),
                Statement::For(binders, body) => ("for", binder_type(model, binders), &[body]),
            };
            used.push((name.to_owned(), ty));
            blocks.iter().for_each(|block| note_statements(model, block, used));
        }
    }

    #[test]
    fn every_construct_is_used_at_every_type() {
        let mut used = BTreeSet::new();
        for seed in 0..500 {
            let schedule = [Schedule::Interleaved, Schedule::Any, Schedule::Synchronous][seed as usize % 3];
            let wish = Wish { schedule, uses_ids: true, reads_k: true, has_links: true, has_sort: true, waits: false };
            let source = Source::new("test.ptx", random_family(&mut Rng::with_seed(seed), wish));
            let open = model::compile_open(&source, &[], "K");
            let model = &open.unwrap_or_else(|error| panic!("{}", error.render(false))).model;
            let mut roots: Vec<&Expr> = model.properties.iter().flat_map(|it| claim_parts(&it.claim)).collect();
            let mut found = Vec::new();
            model.each_behaviour_expr(&mut |expr| roots.push(expr));
            walk_with_defs(model, &roots, &mut |expr| found.push(construct(model, expr)));
            let branches = model.processes.iter().flat_map(|process| &process.rules).flat_map(|rule| &rule.branches);
            branches.for_each(|branch| note_statements(model, &branch.body, &mut found));
            used.extend(found.into_iter().map(|(name, ty)| format!("{name} {}", type_name(model, ty))));
        }
        let expected = [
            ("Forall Exists Count Sum Min Max Argmin Argmax uniform weighted for", "Bool Number Enum proc Data"),
            ("local element let call NotEqual", "Bool Number Enum proc Data"),
            ("variable assign if Equal", "Bool Number Enum proc Data proc? Data?"),
            ("literal", "Bool Number Enum proc? Data?"),
            ("Id Proc Next Prev Dist shuffle", "proc Data"),
            ("input output moves flip past Not And Or Implies emit branch", "Bool"),
            ("Negate Abs Floor Less AtMost Greater AtLeast binaryMin binaryMax", "Number"),
            ("binaryAdd binarySubtract binaryMultiply binaryDivide binaryRemainder binaryPower", "Number"),
        ];
        let pairs = |(names, types): (&'static str, &'static str)| {
            names.split(' ').flat_map(move |name| types.split(' ').map(move |ty| format!("{name} {ty}")))
        };
        let missing: Vec<String> = expected.into_iter().flat_map(pairs).filter(|pair| !used.contains(pair)).collect();
        assert!(missing.is_empty(), "the generator never writes {missing:?}");
    }
}
