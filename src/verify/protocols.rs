//! Random protocols whose text makes sense for every K, with claims that are often only just true or false.

use fastrand::Rng;

/// In a phrase, `$c` is a condition, `$l` one about the process `@`, `$n` a number, `$p` a process, `$s` a phase and
/// `$k` a small constant. `$L` is `$l` about a new binder `#`. A phrase that begins with `~` uses ids.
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
    "count(# in proc: $L) $o $n",
    "forall(# in proc where $L: $L)",
    "($c && $c)",
    "($c || $c)",
    "($c => $c)",
    "node[$p].phase == $s",
    "ask[$p]",
    "exists(# in 1..K: # $o tally)",
    "~id($p) $o $n",
    "~id($p) < id($p)",
    "~record $o id($p)",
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
    "~id(@) $o $k",
    "~id(@) == K",
    "~id(@) > id($p)",
    "~id(@) % 2 == 0",
    "~2 * id(@) <= K",
    "~mark[next(@)]",
];
const NUMBERS: &[&str] = &[
    "$k",
    "$k",
    "$k",
    "tally",
    "K",
    "K - $k",
    "floor(K / 2)",
    "count(# in proc: $L)",
    "count(# in proc: $L)",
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
    "sum(# in proc where $L: node[#].rank)",
    "max(# in proc: node[#].rank)",
    "~id($p)",
    "~record",
    "~dist($p, $p)",
    "~max(# in proc: if $L { id(#) } else { 0 })",
    "~sum(# in proc where $L: id(#))",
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
    "~argmin(# in proc where # == boss || $L: dist(boss, #))",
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
    "~rank' = id($p);",
];
const SHARED_EFFECTS: &[&str] = &[
    "flag' = $c;",
    "flag' = true;",
    "flag' = false;",
    "tally' = tally + 1;",
    "tally' = min(tally + 1, K);",
    "tally' = max(tally - 1, 0);",
    "tally' = count(# in proc: $L);",
    "tally' = uniform(# in 0..K);",
    "owner' = $p;",
    "owner' = none;",
    "boss' = $p;",
    "mark[$p]' = $c;",
    "boss' = weighted(# in proc: if $L { 2 } else { 1 });",
    "for # in proc where $L { mark[#]' = $c; }",
    "~record' = max(record, id($p));",
    "~record' = min(record + id($p), 2 * K);",
    "~if id(boss) > record { record' = id(boss); }",
    "~record' = (record + id($p) * id($p)) % (K + 1);",
    "~record' = if record < id($p) { record } else { id($p) };",
];
const CLAIMS: &[&str] = &[
    ": always !($c && $c)",
    ": always $c => $c",
    ": always count(# in proc: $L) <= $k",
    ": always count(# in proc: $L) $o $n",
    ": always count(# in proc: out[#]) <= 1",
    ": always $n $o $n",
    ": always forall(# in proc: $L || $L)",
    " for # in proc: always out[#] => $L",
    " for # in proc: always !($L && $L && $c)",
    " for # in proc: always past($L) => $L",
    " for # in proc, j in proc where j != #: always !(node[j].phase == $s && $L)",
];
const WAITS: &[&str] = &[
    ": true leadsto $c",
    ": $c leadsto $c",
    ": true leadsto forall(# in proc: $L)",
    ": true leadsto exists(# in proc: $L)",
    ": true leadsto count(# in proc: node[#].phase == $s) <= $k",
    " for # in proc: $L leadsto $L",
];

struct Author<'r> {
    random: &'r mut Rng,
    uses_ids: bool,
    /// The names of the processes in scope.
    processes: Vec<String>,
    binders: usize,
}

impl Author<'_> {
    fn one_of(&mut self, phrases: &[&str], subject: &str, depth: usize) -> String {
        let fits = |phrase: &&&str| {
            (self.uses_ids || !phrase.starts_with('~')) && (depth > 0 || !phrase.contains("$L") && phrase.len() < 22)
        };
        let fitting: Vec<&&str> = phrases.iter().filter(fits).collect();
        let phrase = fitting[self.random.usize(..fitting.len())].trim_start_matches('~');
        self.expand(phrase, subject, depth.saturating_sub(1))
    }

    fn expand(&mut self, phrase: &str, subject: &str, depth: usize) -> String {
        self.binders += 1;
        let binder = format!("b{}", self.binders);
        let phrase = phrase.replace('@', subject).replace('#', &binder);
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

    fn rule(&mut self, interleaved: bool) -> String {
        let guard =
            self.one_of(&["phase == $s", "phase == $s", "phase == $s && $c", "phase == $s && $l", "$l && $c"], "i", 3);
        let effects = self.effects(&[
            (&["phase' = $s;"], 9),
            (OWN_EFFECTS, 4),
            (SHARED_EFFECTS, if interleaved { 6 } else { 1 }),
        ]);
        let other = self.effects(&[(&["phase' = $s;"], 5)]);
        match self.random.usize(..8) {
            0 | 1 => format!("  when {guard} -> 1/3: {{ {effects} }} | 2/3: {{ {other} }}\n"),
            2 => format!("  when {guard} -> 1/K: {{ {effects} }} | 1 - 1/K: {{ {other} }}\n"),
            _ => format!("  when {guard} -> {{ {effects} }}\n"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Wish {
    pub interleaved: bool,
    pub uses_ids: bool,
    /// `leadsto` in place of `always`.
    pub waits: bool,
}

/// A model with the constant `K` and four properties. Some have run-time errors.
pub fn random_protocol(random: &mut Rng, Wish { interleaved, uses_ids, waits }: Wish) -> String {
    let mut author = Author { random, uses_ids, processes: vec!["i".to_owned()], binders: 0 };
    let rules: String = (0..author.random.usize(2..5)).map(|_| author.rule(interleaved)).collect();
    author.processes.clear();
    let manager = match author.random.usize(..3) {
        0 => author
            .expand("process manager { when $c -> { % } }\n", "", 2)
            .replace("{ % }", &format!("{{ {} }}", author.effects(&[(SHARED_EFFECTS, 10)]))),
        _ => String::new(),
    };
    let assume = if author.random.usize(..6) == 0 { author.expand("assume $c || $c;\n", "", 1) } else { String::new() };
    let boss = if uses_ids && author.random.bool() { "proc(1)" } else { "uniform(p in proc)" };
    let claims: String = (0..4)
        .map(|n| format!("property p{n}{};\n", author.one_of(if waits { WAITS } else { CLAIMS }, "", 2)))
        .collect();
    let schedule = if interleaved { "interleaved" } else { "synchronous" };
    format!(
        "model protocol;\nconst K = 3;\nprocesses K;\nschedule {schedule};\ninput go, ask[proc];\noutput out[proc];\n\
         enum Phase {{ low, mid, top }}\nvar flag: bool = false;\nvar tally: 0..K = 0;\nvar record: 0..2 * K = 0;\n\
         var owner: proc? = none;\nvar boss: proc = {boss};\nvar mark[proc]: bool = false;\n{assume}\
         process node[i] {{\n  var phase: Phase = low;\n  var peer: proc? = none;\n  var rank: 0..K = 0;\n{rules}}}\n{manager}{claims}"
    )
}
