//! Small random models that use the whole language.

use fastrand::Rng;

use super::phrases::{Identity, Kind, Name, Writer};

/// The valuations of a model's variables number at most this.
const MAX_VALUATIONS: usize = 40;

/// Processes that are symmetric in some notions only, or for no reason that a bisimulation sees. Each comes with
/// its number of states and the most processes that it suits.
const TWISTS: [(usize, usize, &str); 6] = [
    // Exact, and not bisimilar: the first process tosses its coin a step early.
    (
        2,
        3,
        "var lucky: bool = flip(1/3);
  otherwise -> { lucky' = flip(1/3); for p in proc where p != proc(1) { if flip(1/3) { emit extra[p]; } }
    if lucky { emit extra[proc(1)]; } }",
    ),
    // Qualitative only, from the third step on.
    (
        3,
        4,
        "var clock: 0..2 = 0;
  otherwise -> { clock' = min(clock + 1, 2);
    emit extra[weighted(p in proc: if clock == 2 && id(p) == K { 1.001 } else { 1 })]; }",
    ),
    // Parikh, and not exact.
    (
        8,
        2,
        "var clock: 0..3 = 0; var one: bool = false; var two: bool = false;
  when clock < 3 -> { let c = if clock == 2 && one != two { one } else { flip(1/2) };
    clock' = clock + 1; one' = clock == 0 && c || clock == 1 && one; two' = clock == 1 && c;
    if c { emit extra[proc(1)]; } for p in proc where id(p) > 1 { if flip(1/2) { emit extra[p]; } } }",
    ),
    // Expected under every permutation, and exact under rotations.
    (
        4,
        4,
        "var turn: proc = uniform(p in proc);
  otherwise -> { emit extra[turn]; turn' = next(turn); }",
    ),
    // Exact within the two halves, and across them if they are alike.
    (1, 4, "otherwise -> { let low = flip(1/2); for p in proc where (2 * id(p) <= K) == low { emit extra[p]; } }"),
    // Unfair only in where it starts.
    (
        4,
        4,
        "var last: proc = proc(1);
  otherwise -> { emit extra[last]; last' = uniform(p in proc where p != last || K == 1); }",
    ),
];

/// The text of a valid model with 1 to 4 processes. Most have few states; about one in six has a run-time error.
pub fn random_model(rng: &mut Rng) -> String {
    random_text(rng, false)
}

/// As [`random_model`], with `schedule any`, or a second sort `Out`, or both.
pub fn random_protocol(rng: &mut Rng) -> String {
    let (has_choice, has_sort) = [(true, false), (false, true), (true, true)][rng.usize(..3)];
    let text = random_text(rng, has_choice);
    if !has_sort {
        return text;
    }
    // All that spoke of `proc` now speaks of `Out`, and one more process ties the two sorts together.
    let words = text.split_inclusive(|c: char| !c.is_alphanumeric());
    let renamed = words.map(|word| match word.strip_prefix("proc") {
        Some(rest) if !rest.starts_with(char::is_alphanumeric) => format!("Out{rest}"),
        _ => word.to_owned(),
    });
    let text = renamed.collect::<String>().replace("shuffle()", "shuffle(Out)");
    let text = text.replace("processes K;", "processes 2;\nsort Out = K;");
    let text = text.replace("process main[me]", "process main[me in Out]");
    format!("{text}output link[proc, Out];\n{}\n", LINKS[rng.usize(..LINKS.len())])
}

/// Symmetric under both sorts; under `Out` alone; under rotations of each; under rotations of both together.
const LINKS: [&str; 4] = [
    "var held: proc? = none;
process linker { otherwise -> { let x = uniform(y in proc where y != held); held' = x; for o in Out { emit link[x, o]; } } }",
    "process linker[x] { when id(x) == 1 -> { for o in Out { emit link[x, o]; } } }",
    "process linker { otherwise -> { let o = uniform(c in Out); for x in proc { emit link[next(x), next(o)]; } } }",
    "process linker[o in Out] { otherwise -> { emit link[proc(id(o) % 2 + 1), o]; } }",
];

fn random_text(rng: &mut Rng, has_choice: bool) -> String {
    let processes = [1, 2, 2, 2, 2, 3, 3, 3, 3, 4][rng.usize(..10)];
    let twist = Some(TWISTS[rng.usize(..TWISTS.len())]).filter(|twist| processes <= twist.1 && rng.usize(..3) == 0);
    let identity = match rng.usize(..if twist.is_some() { 3 } else { 7 }) {
        0 | 1 => Identity::Hidden,
        2 | 3 => Identity::Ring,
        _ => Identity::Open,
    };
    let (careless, interleaved) = (rng.usize(..4) == 0, rng.usize(..3) == 0);
    let valuations = MAX_VALUATIONS / twist.map_or(1, |twist| 2 * twist.0);
    let (writer, interleaved) = (Writer::new(rng, identity, careless), interleaved || has_choice);
    let mut author = Author { writer, processes, interleaved, has_choice, valuations };
    let mut items = author.items();
    items.extend(twist.map(|twist| format!("output extra[proc];\nprocess twist {{\n  {}\n}}", twist.2)));
    format!("model random;\nconst K = {processes};\nprocesses K;\n{}\n", items.join("\n"))
}

struct Author<'r> {
    writer: Writer<'r>,
    processes: usize,
    interleaved: bool,
    has_choice: bool,
    /// By what factor the number of valuations may still grow.
    valuations: usize,
}

impl Author<'_> {
    fn items(&mut self) -> Vec<String> {
        let mut items = vec!["enum Colour { red, green, blue }".to_owned(), "const THIRD = 1 / 3;".to_owned()];
        items.extend(
            self.interleaved.then(|| format!("schedule {};", if self.has_choice { "any" } else { "interleaved" })),
        );
        let mut shared = Vec::new();
        items.extend(self.variables(1, &mut shared));
        let (mut members, replicated) = (Vec::new(), self.writer.one_in(2));
        let outside = self.writer.scope.len();
        self.writer.scope.extend(replicated.then(|| Name::new("me", &[], Kind::Proc)));
        let mut body = self.variables(if replicated { self.processes } else { 1 }, &mut members);
        let inside = self.writer.scope.split_off(outside);
        self.writer.scope.retain(|name| !name.pattern.starts_with("init"));

        // A draw that the initial values have not used may stand nowhere else.
        self.writer.draws = 0;
        let (inputs, outputs) = (self.inputs(), self.outputs());
        let declare =
            |word, names: &[Name]| names.iter().map(|n| format!("{word} {};", n.declared())).collect::<Vec<_>>();
        items.extend([declare("input", &inputs), declare("output", &outputs)].concat());
        self.writer.scope.extend(inputs.iter().chain(&inputs).cloned());
        self.writer.scope.extend(members.iter().map(|member| member.member_of("main", replicated)));
        items.extend(self.writer.one_in(2).then(|| self.writer.def()));
        items.extend((self.writer.one_in(5) && !self.has_choice).then(|| self.assume(replicated)));

        // Where instances move together, only one of them writes a shared variable, unless the writer is careless.
        let helped = self.writer.one_in(3) || (replicated && !shared.is_empty());
        if helped {
            items.push(format!("process helper {{\n  {}\n}}", self.rules(&shared, &outputs, 1).join("\n  ")));
        }
        if !helped || self.interleaved || self.writer.slips() {
            members.extend(shared);
        }
        self.writer.scope.extend(inside.into_iter().filter(|name| !name.pattern.starts_with("init")));
        body.extend(self.writer.one_in(4).then(|| self.writer.def()));
        body.extend(self.rules(&members, &outputs, if replicated && !self.interleaved { 1 } else { 2 }));
        items.push(format!("process main{} {{\n  {}\n}}", if replicated { "[me]" } else { "" }, body.join("\n  ")));
        items
    }

    fn inputs(&mut self) -> Vec<Name> {
        let signal = |name, axes: &[Kind]| Name::new(name, axes, Kind::Bool);
        let room = if self.interleaved { 3 } else { 4 };
        match self.writer.rng.usize(..8) {
            _ if self.has_choice => Vec::new(),
            0 => Vec::new(),
            1 if self.processes < room => vec![signal("req", &[Kind::Proc]), signal("reset", &[])],
            2 if 2 * self.processes <= room => vec![signal("req", &[Kind::Proc, Kind::Bit])],
            3 if 2 * self.processes <= room => vec![signal("req", &[Kind::Proc, Kind::Proc])],
            _ if self.processes <= room => vec![signal("req", &[Kind::Proc])],
            _ => vec![signal("reset", &[])],
        }
    }

    fn outputs(&mut self) -> Vec<Name> {
        let mut outputs = vec![Name::new("grant", &[Kind::Proc], Kind::Bool)];
        let axes = self.writer.pick(&[&[][..], &[Kind::Proc, Kind::Proc], &[Kind::Colour], &[Kind::Bool, Kind::Proc]]);
        outputs.extend(self.writer.one_in(3).then(|| Name::new("note", axes, Kind::Bool)));
        outputs
    }

    fn assume(&mut self, replicated: bool) -> String {
        let moves = if replicated { "forall(p in proc: moves(main[p]))" } else { "moves(main)" };
        let excuse = if self.interleaved && self.writer.one_in(2) { moves.to_owned() } else { self.writer.truth(1) };
        format!("assume {} || {excuse};", self.writer.truth(2))
    }

    /// Declares variables, and `init`s for them to read, of which there will be `copies`.
    fn variables(&mut self, copies: usize, declared: &mut Vec<Name>) -> Vec<String> {
        let mut lines = Vec::new();
        if copies == 1 && self.writer.one_in(5) {
            self.writer.draws = 1;
            lines.push(self.writer.binding("init", self.processes <= 3));
        }
        for _ in 0..self.writer.rng.usize(1..=2) {
            let kind =
                self.writer.pick(&[Kind::Bool, Kind::Bool, Kind::Small, Kind::Colour, Kind::Proc, Kind::MaybeProc]);
            let axes =
                self.writer.pick(&[&[][..], &[], &[], &[Kind::Proc], &[Kind::Proc], &[Kind::Bit], &[Kind::Proc; 2]]);
            let elements: usize = axes.iter().map(|axis| axis.size(self.processes)).product();
            let valuations = kind.size(self.processes).saturating_pow((copies * elements) as u32);
            if valuations <= self.valuations {
                self.valuations /= valuations;
                let (line, name) = self.writer.variable(kind, axes);
                lines.push(line);
                declared.push(name);
            }
        }
        lines
    }

    fn rules(&mut self, variables: &[Name], outputs: &[Name], draws: usize) -> Vec<String> {
        let count = self.writer.rng.usize(1..=3);
        let rule = |position| {
            let (outside, mut head) = (self.writer.scope.len(), String::new());
            if self.has_choice && !self.writer.one_in(4) {
                head = self.writer.rule_head(position);
            }
            let rest = self.rule(position == count, variables, outputs, draws);
            self.writer.scope.truncate(outside);
            head + &rest
        };
        (1..=count).map(rule).collect()
    }

    fn rule(&mut self, is_last: bool, variables: &[Name], outputs: &[Name], draws: usize) -> String {
        let writer = &mut self.writer;
        writer.draws = 0;
        let is_otherwise = is_last && !writer.one_in(4) && (!self.has_choice || writer.one_in(3));
        let guard = if is_otherwise { "otherwise".to_owned() } else { format!("when {}", writer.truth(2)) };
        if !writer.one_in(3) {
            writer.draws = draws;
            return format!("{guard} -> {}", writer.block(variables, outputs, 2));
        }
        let chance = writer.chance();
        let rest = if writer.slips() { writer.chance() } else { format!("1 - {chance}") };
        writer.draws = draws - 1;
        let (first, second) = (writer.block(variables, outputs, 1), writer.block(variables, outputs, 1));
        format!("{guard} -> {chance}: {first} | {rest}: {second}")
    }
}
