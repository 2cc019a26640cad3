//! Small random protocols, in which fairness and renamings matter more than in models drawn from the whole language.

use fastrand::Rng;

const GUARDS: [&str; 12] = [
    "phase == #",
    "phase == #",
    "phase != #",
    "go",
    "!go",
    "owner == me",
    "owner == none",
    "owner != me",
    "exists(p in proc where p != me: node[p].phase == #)",
    "forall(p in proc where p != me: node[p].phase != #)",
    "count(p in proc: node[p].phase == phase) > 1",
    "peer != none && node[peer].phase == #",
];

/// Each of these breaks some symmetry, or only seems to.
const QUIRKS: [&str; 6] = [
    "node[next(me)].phase == #",
    "id(me) <= 2",
    "me != proc(1)",
    "id(me) % 2 == 0",
    "id(me) * 0 == 0",
    "dist(me, next(me)) == 1",
];

const PHASES: [&str; 4] =
    ["phase' = #;", "phase' = #;", "phase' = (phase + 1) % N;", "phase' = uniform(n in 0..N - 1);"];
const OWNERS: [&str; 3] =
    ["owner' = me;", "owner' = none;", "if owner == me { owner' = uniform(p in proc where p != me); }"];
const PEERS: [&str; 3] = ["peer' = owner;", "peer' = none;", "peer' = uniform(p in proc where p != me);"];

pub fn random_protocol(rng: &mut Rng) -> String {
    let (processes, phases) = [(2, 3), (3, 2), (3, 3), (3, 3), (4, 2)][rng.usize(..5)];
    let (interleaved, quirky, has_peers) = (rng.usize(..4) > 0, rng.usize(..3) == 0, processes * phases <= 6);
    let mut rules = String::new();
    for _ in 0..rng.usize(2..=5) {
        let mut pick = |options: &[&str], odds: usize| {
            let text = options[rng.usize(..options.len())].replace('#', &rng.usize(..phases).to_string());
            (rng.usize(..odds) == 0).then_some(text)
        };
        let guards = [pick(&GUARDS, 1), pick(&GUARDS, 2), pick(&QUIRKS, 2).filter(|_| quirky)];
        let actions = [
            pick(&PHASES, 1),
            pick(&OWNERS, 2).filter(|_| interleaved),
            pick(&PEERS, 3).filter(|_| has_peers),
            pick(&["emit grant[me];"], 3),
        ];
        let (guard, block) =
            (guards.into_iter().flatten().collect::<Vec<_>>(), actions.into_iter().flatten().collect::<String>());
        let chance = pick(&["1/2", "1/3", if quirky { "1 / (1 + id(me))" } else { "3/4" }], 4);
        let body = chance.map_or(format!("{{ {block} }}"), |p| format!("{p}: {{ {block} }} | 1 - {p}: {{}}"));
        rules += &format!("  when {} -> {body}\n", guard.join(" && "));
    }
    let assumes = [
        "assume past(go && !exists(p in proc: grant[p])) => go;",
        "assume forall(p in proc: past(grant[p]) => !moves(node[p]));",
        "assume exists(p in proc: node[p].phase == 0);",
    ];
    format!(
        "model protocol; const N = {phases}; processes {processes}; schedule {};\ninput go; output grant[proc];\n\
         var owner: proc? = {};\n{}\nprocess node[me] {{\n  var phase: 0..N - 1 = 0; var peer: proc? = none;\n{rules}}}\n",
        if interleaved { "interleaved" } else { "synchronous" },
        if rng.bool() { "none" } else { "uniform(p in proc)" },
        assumes.get(rng.usize(..10)).unwrap_or(&""),
    )
}

/// Each has a rule's binders, and then a guard and an action that use them.
const BOUND: [[&str; 3]; 5] = [
    ["", "true", ""],
    ["", "value != memory", "value' = memory;"],
    ["(d in Data)", "d != value", "value' = d;"],
    ["(d in Data)", "d == value", "memory' = d;"],
    ["(other in proc where other != me)", "node[other].phase != phase", "emit grant[other];"],
];

/// Under `schedule any`, with a second sort and some `fair` rules.
pub fn random_choice(rng: &mut Rng) -> String {
    let (processes, phases, data) = [(2, 3, 1), (2, 2, 2), (2, 2, 3), (3, 2, 1), (3, 3, 1), (3, 2, 2)][rng.usize(..6)];
    let guards: Vec<&str> =
        GUARDS.into_iter().filter(|guard| !guard.contains("go") && !guard.contains("peer")).collect();
    let (quirky, owned, mut rules) = (rng.usize(..4) == 0, data == 1, String::new());
    for number in 0..rng.usize(2..=4) {
        let ([binders, guard, action], fair) =
            (BOUND[rng.usize(..BOUND.len())], ["", "fair ", "strong fair "][rng.usize(..3)]);
        let mut pick = |options: &[&str], odds: usize| {
            let text = options[rng.usize(..options.len())].replace('#', &rng.usize(..phases).to_string());
            (rng.usize(..odds) == 0).then_some(text)
        };
        let guards = [pick(&guards, 1), pick(&[guard], 2), pick(&QUIRKS, 2).filter(|_| quirky)];
        let actions =
            [pick(&PHASES, 1), pick(&OWNERS, 2).filter(|_| owned), pick(&[action], 1), pick(&["emit grant[me];"], 3)];
        let (guard, block) =
            (guards.into_iter().flatten().collect::<Vec<_>>(), actions.into_iter().flatten().collect::<String>());
        rules += &format!("  {fair}rule r{number}{binders} when {} -> {{ {block} }}\n", guard.join(" && "));
    }
    format!(
        "model choice; const N = {phases}; processes {processes}; sort Data = {data}; schedule any; output grant[proc];\n\
         init first = uniform(d in Data); var memory: Data = first; var owner: proc? = none;\n\
         process node[me] {{\n  var phase: 0..N - 1 = 0; var value: Data = first;\n{rules}}}\n"
    )
}
