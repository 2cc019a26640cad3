//! Small random models whose records, queues, optional values and arrays nest freely. Each has a twin in which every
//! such value is one number, and every operation a plain `def`. So the twin owes nothing to their expansion.

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Bool,
    Level,
    Proc,
    Maybe(&'static Type),
    Record(&'static str, [&'static Type; 2]),
    /// Of two elements.
    Queue(&'static str, &'static Type),
}

use Type::{Bool, Level, Maybe, Proc, Queue, Record};

const JOB: Type = Record("Job", [&Proc, &Maybe(&Level)]);
const LINE: Type = Queue("Line", &Level);
const TYPES: [Type; 15] = [
    Bool,
    Level,
    Proc,
    Maybe(&Bool),
    Maybe(&Level),
    Maybe(&Proc),
    JOB,
    Maybe(&JOB),
    LINE,
    Maybe(&LINE),
    Queue("Waiting", &Proc),
    Queue("Gaps", &Maybe(&Bool)),
    Queue("Jobs", &JOB),
    Queue("Lines", &LINE),
    Record("Lane", [&LINE, &Bool]),
];

const LIBRARY: Twin<&str> = [
    "type Level = 1..2;
record Job { left: proc, right: Level? }
record Lane { left: Line, right: bool }
type Line = queue(2) of Level; type Waiting = queue(2) of proc; type Gaps = queue(2) of bool?;
type Jobs = queue(2) of Job; type Lines = queue(2) of Line;
def same(T: type, value: T) = value;
def second(T: type, U: type, _dropped: U, value: T) = { let copy = value; copy };
def either(T: type, one: T, other: T) = if flip(1/3) { one } else { other };
def element(T: type, D: type, values[D]: T, index: D) = values[index];
component Cell(T: type, start: T, value: T) { var held: T = start; otherwise -> { held' = value; } }",
    "def level(n: 1..2) = n - 1;
def second(_dropped: 0..999, value: 0..999) = value;
def either(is_first: bool, one: 0..999, other: 0..999) = if is_first { one } else { other };
def present(m: 0..999) = m * m / m - 1;
def length(q: 0..999, base: 0..99) = if q == 0 { 0 } else if q < base { 1 } else { 2 };
def without_first(q: 0..999, base: 0..99) = floor((present(q) + 1) / base);
def with_last(q: 0..999, x: 0..99, base: 0..99) = q + (x + 1) * pow(base, level(length(q, base) + 1));
def digit(q: 0..999, n: 0..1, base: 0..99) = present(floor(q / pow(base, n)) % base);",
];

/// In the model, and in its twin.
type Twin<T = String> = [T; 2];

/// Puts the parts in the place of `$0`, `$1` and `$2`.
fn spell<const N: usize>(patterns: Twin<&str>, parts: [&Twin; N]) -> Twin {
    let put = |side: usize| move |text: String, at: usize| text.replace(&format!("${at}"), &parts[at][side]);
    [0, 1].map(|side| (0..N).fold(patterns[side].to_owned(), put(side)))
}

fn alike<const N: usize>(pattern: &str, parts: [&Twin; N]) -> Twin {
    spell([pattern; 2], parts)
}

impl Type {
    fn name(self) -> String {
        match self {
            Bool => "bool".to_owned(),
            Level => "Level".to_owned(),
            Proc => "proc".to_owned(),
            Maybe(inner) => inner.name() + "?",
            Record(name, _) | Queue(name, _) => name.to_owned(),
        }
    }

    /// Each value has a code below this. That of `none` is 0, and a queue's digits are its elements' codes plus 1.
    fn codes(self, processes: usize) -> usize {
        match self {
            Bool | Level => 2,
            Proc => processes,
            Maybe(inner) => inner.codes(processes) + 1,
            Record(_, fields) => fields.iter().map(|field| field.codes(processes)).product(),
            Queue(_, element) => (element.codes(processes) + 1).pow(2),
        }
    }

    /// The twin's side becomes the code, which it is already unless the type is a plain one.
    fn encoded(self, value: &Twin) -> Twin {
        let code = match self {
            Bool => "(if $0 { 1 } else { 0 })",
            Level => "level($0)",
            Proc => "(id($0) - 1)",
            _ => "$0",
        };
        spell(["$0", code], [value])
    }

    fn decoded(self, code: &Twin) -> Twin {
        let value = match self {
            Bool => "($0 == 1)",
            Level => "($0 + 1)",
            Proc => "proc($0 + 1)",
            _ => "$0",
        };
        spell(["$0", value], [code])
    }
}

struct Writer<'r> {
    rng: &'r mut Rng,
    processes: usize,
    /// What can be read or called, with a `$n` for each of its indices or arguments. Some name is a process.
    scope: Vec<(Twin, Vec<Type>, Type)>,
    draws: usize,
    /// Whether it sometimes leaves out what guards against a run-time error.
    is_careless: bool,
    names: usize,
}

impl Writer<'_> {
    fn any_type(&mut self, is_wanted: impl Fn(Type) -> bool) -> Option<Type> {
        self.rng.choice(Vec::from_iter(TYPES.into_iter().filter(|&ty| is_wanted(ty))))
    }

    fn slips(&mut self) -> bool {
        self.is_careless && self.rng.usize(..4) == 0
    }

    fn may_draw(&mut self) -> bool {
        self.draws.checked_sub(1).map(|left| self.draws = left).is_some()
    }

    fn without_draws<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let draws = std::mem::take(&mut self.draws);
        let written = write(self);
        self.draws = draws;
        written
    }

    fn declare(&mut self, ty: Type) -> Twin {
        self.names += 1;
        let name = alike(&format!("x{}", self.names), []);
        self.scope.push((name.clone(), Vec::new(), ty));
        name
    }

    fn declared(&self, ty: Type) -> Twin {
        let codes = format!("0..{}", ty.codes(self.processes) - 1);
        [
            ty.name(),
            if ty == Level {
                "1..2".to_owned()
            } else if matches!(ty, Bool | Proc) {
                ty.name()
            } else {
                codes
            },
        ]
    }

    /// A binder over `proc`, and an expression that may read it.
    fn for_each(&mut self, write: impl FnOnce(&mut Self) -> Twin) -> [Twin; 2] {
        let written = [self.declare(Proc), self.without_draws(write)];
        self.scope.pop();
        written
    }

    fn read(&mut self, ty: Type, depth: usize) -> Option<Twin> {
        let names = self.scope.iter().filter(|name| name.2 == ty && (depth > 0 || name.1.is_empty()));
        let (pattern, parameters, _) = self.rng.choice(Vec::from_iter(names))?.clone();
        let mut arguments = parameters.iter().map(|&parameter| self.fitted(parameter, depth - 1));
        let [first, second] = [(); 2].map(|()| arguments.next().unwrap_or_default());
        Some(spell([&pattern[0], &pattern[1]], [&first, &second]))
    }

    /// For a place that has the type, where a list, `none` or a value of a kindred type will do.
    fn fitted(&mut self, ty: Type, depth: usize) -> Twin {
        let way = self.rng.usize(..3);
        self.fitted_by(way, ty, depth)
    }

    /// Only way 0 gives an optional value for a plain one.
    fn fitted_by(&mut self, way: usize, ty: Type, depth: usize) -> Twin {
        match (ty, way) {
            (Maybe(_), 0) => spell(["none", "0"], []),
            (Maybe(&inner), 1) => spell(["$0", "(1 + $0)"], [&inner.encoded(&self.fitted_by(1, inner, depth))]),
            (Queue(_, &element), 0 | 1) if depth == 0 || self.rng.bool() => self.list(element, depth.saturating_sub(1)),
            (Level, 1) if self.slips() => alike("($0 + 1)", [&self.exact(Level, depth)]),
            (_, 0)
                if let Some(maybe) = TYPES.into_iter().find(|&it| matches!(it, Maybe(&inner) if inner == ty))
                    && self.slips() =>
            {
                ty.decoded(&spell(["$0", "present($0)"], [&self.exact(maybe, depth)]))
            }
            _ => self.exact(ty, depth),
        }
    }

    fn list(&mut self, element: Type, depth: usize) -> Twin {
        let (length, base) = (self.rng.usize(..3), element.codes(self.processes) + 1);
        let mut entry = || element.encoded(&self.fitted(element, depth));
        match length {
            0 => spell(["[]", "0"], []),
            1 => spell(["[$0]", "(1 + $0)"], [&entry()]),
            _ => spell(["[$0, $1]", &format!("(1 + $0 + {base} * (1 + $1))")], [&entry(), &entry()]),
        }
    }

    /// An expression that has the type wherever it stands.
    fn exact(&mut self, ty: Type, depth: usize) -> Twin {
        let below = depth.saturating_sub(1);
        let written = match self.rng.usize(..if depth == 0 { 1 } else { 12 }) {
            0..3 => self.read(ty, depth),
            3 => Some(self.choice(ty, below)),
            4 | 5 => self.part(ty, below),
            6 => Some(self.through_def(ty, below)),
            _ => self.built(ty, below),
        };
        written.or_else(|| self.read(ty, 0)).unwrap_or_else(|| match ty {
            Bool => alike("req[$0]", [&self.exact(Proc, 0)]),
            Level => alike(&self.rng.u8(1..3).to_string(), []),
            Record(..) => self.built(ty, 0).expect("a record can be built"),
            Maybe(&inner) => {
                let value = inner.encoded(&self.exact(inner, 0));
                spell(["(if $0 { $1 } else { none })", "(if $0 { 1 + $1 } else { 0 })"], [&self.exact(Bool, 0), &value])
            }
            Queue(name, &element) => spell([&format!("same({name}, $0)"), "$0"], [&self.list(element, 0)]),
            Proc => unreachable!("a process is in scope"),
        })
    }

    fn choice(&mut self, ty: Type, depth: usize) -> Twin {
        let (condition, one) = (self.exact(Bool, depth + 1), self.exact(ty, depth));
        let other = match ty {
            Maybe(_) if self.rng.bool() => spell(["none", "0"], []),
            Maybe(&inner) if self.rng.bool() => spell(["$0", "(1 + $0)"], [&inner.encoded(&self.exact(inner, depth))]),
            Queue(_, &element) if self.rng.bool() => self.list(element, depth),
            _ => self.exact(ty, depth),
        };
        let pattern = if self.rng.bool() { "(if $0 { $1 } else { $2 })" } else { "(if $0 { $2 } else { $1 })" };
        alike(pattern, [&condition, &one, &other])
    }

    /// The `operation` on a value of the type `whole`, where the `test` on that value holds.
    fn guarded(&mut self, (whole, ty): (Type, Type), test: Twin<&str>, operation: Twin, depth: usize) -> Twin {
        let operation = [&*operation[0], &*operation[1]];
        if self.slips() {
            return spell(operation, [&self.exact(whole, depth)]);
        }
        let whole = self.without_draws(|writer| writer.exact(whole, depth));
        let [test, value] = [test, operation].map(|patterns| spell(patterns, [&whole]));
        alike("(if $0 { $1 } else { $2 })", [&test, &value, &self.exact(ty, 0)])
    }

    /// A field, an element of a queue, or what an optional value holds.
    fn part(&mut self, ty: Type, depth: usize) -> Option<Twin> {
        let whole = self.any_type(|whole| match whole {
            Maybe(&inner) | Queue(_, &inner) => inner == ty,
            Record(_, fields) => fields.contains(&&ty),
            Bool | Level | Proc => false,
        })?;
        let (name, base) = (whole.name(), ty.codes(self.processes) + 1);
        Some(match whole {
            Record(_, [&left, _]) => {
                let (path, codes) = (self.path(whole, depth), left.codes(self.processes));
                let code = if left == ty { format!("($0 % {codes})") } else { format!("floor($0 / {codes})") };
                ty.decoded(&spell([if left == ty { "$0.left" } else { "$0.right" }, &code], [&path]))
            }
            Queue(..) => {
                let position = self.rng.usize(..2);
                let element = [format!("at_{name}($0, {position})"), format!("digit($0, {position}, {base})")];
                let test = [&*format!("len($0) > {position}"), &format!("length($0, {base}) > {position}")];
                self.guarded((whole, ty), test, ty.decoded(&element), depth)
            }
            _ => {
                let value = [format!("same({}, $0)", ty.name()), "present($0)".to_owned()];
                self.guarded((whole, ty), ["$0 != none", "$0 != 0"], ty.decoded(&value), depth)
            }
        })
    }

    /// What a `.` may follow.
    fn path(&mut self, ty: Type, depth: usize) -> Twin {
        let value = self.exact(ty, depth);
        if value[0].starts_with('(') { spell([&format!("same({}, $0)", ty.name()), "$0"], [&value]) } else { value }
    }

    fn through_def(&mut self, ty: Type, depth: usize) -> Twin {
        let (name, code) = (ty.name(), |writer: &mut Self| ty.encoded(&writer.fitted(ty, depth)));
        let code = match self.rng.usize(..4) {
            0 if self.may_draw() => {
                spell([&format!("either({name}, $0, $1)"), "either(flip(1/3), $0, $1)"], [&code(self), &code(self)])
            }
            1 => {
                let ([binder, value], index) = (self.for_each(code), self.without_draws(|it| it.exact(Proc, depth)));
                let element = format!("element({name}, proc, [$0 in proc: $1], $2)");
                spell([&element, "sum($0 in proc: if $0 == $2 { $1 } else { 0 * $1 })"], [&binder, &value, &index])
            }
            // A list of lists would be read as one with more axes.
            2 if !matches!(ty, Queue(..) | Maybe(Queue(..))) => {
                let [one, other] = [(); 2].map(|()| self.without_draws(code));
                let element = format!("element({name}, bool, [$0, $1], $2)");
                spell([&element, "either($2, $1, $0)"], [&one, &other, &self.exact(Bool, depth)])
            }
            _ => {
                let other = self.any_type(|_| true).expect("there are types");
                let dropped = other.encoded(&self.fitted(other, depth));
                spell([&format!("second({name}, {}, $0, $1)", other.name()), "second($0, $1)"], [&dropped, &code(self)])
            }
        };
        ty.decoded(&code)
    }

    /// By an operation that gives only values of this kind.
    fn built(&mut self, ty: Type, depth: usize) -> Option<Twin> {
        Some(match ty {
            Bool => self.truth(depth),
            Level if self.may_draw() => spell(["uniform(n in Level)", "uniform(n in 1..2)"], []),
            Level => spell(["(1 + int($0))", "(if $0 { 2 } else { 1 })"], [&self.exact(Bool, depth)]),
            Proc => self.may_draw().then(|| alike("uniform(p in proc)", []))?,
            Maybe(&inner) => {
                let queue = self.any_type(|it| matches!(it, Queue(_, &element) if element == inner))?;
                let first = format!("($0 % {})", ty.codes(self.processes));
                spell(["head($0)", &first], [&self.exact(queue, depth)])
            }
            Record(name, fields) => {
                let [left, right] = fields.map(|&field| field.encoded(&self.fitted(field, depth)));
                let code = format!("($0 + {} * $1)", fields[0].codes(self.processes));
                spell([&format!("{name}(right: $1, left: $0)"), &code], [&left, &right])
            }
            Queue(_, &element) => {
                let base = element.codes(self.processes) + 1;
                if self.rng.usize(..3) == 0 {
                    let tail = spell(["tail($0)", &format!("without_first($0, {base})")], []);
                    return Some(self.guarded((ty, ty), ["$0 != []", "$0 != 0"], tail, depth));
                }
                let added = element.encoded(&self.fitted(element, depth));
                let push = [format!("push($0, {})", added[0]), format!("with_last($0, {}, {base})", added[1])];
                self.guarded((ty, ty), ["len($0) < 2", &format!("length($0, {base}) < 2")], push, depth)
            }
        })
    }

    fn truth(&mut self, depth: usize) -> Twin {
        match self.rng.usize(..7) {
            0 if self.may_draw() => alike("flip(1/2)", []),
            1 => {
                let pattern = self.rng.choice(["($0 && $1)", "($0 || $1)", "($0 => !$1)"]).expect("there are some");
                alike(pattern, [&self.exact(Bool, depth), &self.exact(Bool, depth)])
            }
            2 => {
                let [binder, body] = self.for_each(|writer| writer.exact(Bool, depth));
                alike("exists($0 in proc: $1)", [&binder, &body])
            }
            _ => {
                let types = Vec::from_iter(self.scope.iter().map(|name| name.2));
                let ty = self.rng.choice(types).expect("a process is in scope");
                self.comparison(ty, depth)
            }
        }
    }

    fn comparison(&mut self, ty: Type, depth: usize) -> Twin {
        let one = self.exact(ty, depth);
        let other = if self.rng.bool() { self.choice(ty, 0) } else { self.exact(ty, depth) };
        alike(if self.rng.bool() { "($0 == $1)" } else { "($1 != $0)" }, [&one, &other])
    }

    /// `def f(x: A, y: proc) = { let z = ...; ... };`
    fn def(&mut self, ty: Type) -> Twin {
        let ([taken, named], outside) = ([(); 2].map(|()| self.any_type(|_| true).expect("some")), self.scope.len());
        let [first, process] = [taken, Proc].map(|ty| self.declare(ty));
        let (value, name) = (self.exact(named, 2), self.declare(named));
        let (result, function) = (self.exact(ty, 2), format!("f{}", self.names));
        self.scope.truncate(outside);
        self.scope.push((alike(&format!("{function}($0, $1)"), []), vec![taken, Proc], ty));
        let parameters = alike("$0: $1, $2: proc", [&first, &self.declared(taken), &process]);
        let inner = format!("def {function}_in({}, {}: {})", parameters[1], name[1], self.declared(named)[1]);
        let outer = format!("{function}_in({}, {}, {})", first[1], process[1], value[1]);
        [
            format!("def {function}({}) = {{ let {} = {}; {} }};", parameters[0], name[0], value[0], result[0]),
            format!("{inner} = {};\ndef {function}({}) = {outer};", result[1], parameters[1]),
        ]
    }

    /// A component for each process, which holds what an expression was in the step before.
    fn cells(&mut self) -> Twin {
        let (processes, outside) = (self.processes, std::mem::take(&mut self.scope));
        let ty = self.any_type(|ty| ty.codes(processes).pow(processes as u32) <= 9).expect("a Boolean will do");
        self.scope.push((alike("own", []), Vec::new(), Proc));
        let start = self.constant(ty);
        self.scope.splice(..0, outside);
        let value = self.fitted(ty, 2);
        self.scope.pop();
        self.scope.push((alike("cell[$0].held", []), vec![Proc], ty));
        let twin = "process cell[own] { var held: $0 = $1; otherwise -> { held' = $2; } }";
        spell(["process cell[own] = Cell($0, $1, $2);", twin], [&self.declared(ty), &start, &value])
    }

    /// It reads no input.
    fn constant(&mut self, ty: Type) -> Twin {
        self.fitted(ty, 1).map(|text| text.replace("req[", "ALWAYS["))
    }
}

/// The text of such a model. It is valid for any `K`.
pub fn random_values(rng: &mut Rng) -> String {
    let [model, _] = with_twin(rng);
    model
}

/// The texts of a valid model with 1 to 3 processes, and of its twin. Both have the same number of states.
pub fn with_twin(rng: &mut Rng) -> [String; 2] {
    let (processes, is_careless) = ([1, 2, 2, 2, 3][rng.usize(..5)], rng.usize(..4) == 0);
    let mut writer = Writer { rng, processes, scope: Vec::new(), draws: 1, is_careless, names: 0 };
    let ty = writer.any_type(|ty| !matches!(ty, Bool | Level | Proc) && ty.codes(processes) <= 100).expect("some");
    let queues = TYPES.iter().filter(|ty| matches!(ty, Queue(..))).map(|queue| queue.name());
    let readers: String = queues.map(|name| format!("def at_{name}(q: {name}, n: 0..1) = q[n];\n")).collect();
    let mut lines = vec![spell(LIBRARY, []), [readers, String::new()]];

    let start = writer.declare(Proc);
    let (initial, is_array) =
        (writer.constant(ty), ty.codes(processes).pow(processes as u32) <= 81 && writer.rng.bool());
    lines.push(alike("init $0 = uniform(p in proc);", [&start]));
    let variable = if is_array { "var kept[slot in proc]: $0 = $1;" } else { "var kept: $0 = $1;" };
    lines.push(alike(variable, [&writer.declared(ty), &initial]));
    writer.scope = vec![(alike(if is_array { "kept[$0]" } else { "kept" }, []), vec![Proc; is_array.into()], ty)];
    writer.draws = 0;
    lines.extend((ty.codes(processes) <= 9 && !is_array && writer.rng.bool()).then(|| writer.cells()));
    lines.push(writer.def(ty));

    writer.draws = 2;
    let who = writer.declare(Proc);
    lines.push(alike(
        "process main { otherwise -> {\nlet $0 = weighted(p in proc: if req[p] { 1 } else { 0.5 });",
        [&who],
    ));
    let named = writer.any_type(|_| true).expect("there are types");
    let value = writer.exact(named, 2);
    lines.push(alike("let $0 = $1;", [&writer.declare(named), &value]));
    let target = alike(if is_array { "kept[$0]" } else { "kept" }, [&who]);
    lines.push(alike("$0' = $1;", [&target, &writer.choice(ty, 2)]));
    for (output, depth) in [("grant", 1), ("seen", 2)] {
        let [binder, test] = writer.for_each(|writer| writer.comparison(ty, depth));
        lines.push(alike(&format!("for $0 in proc {{ if $1 {{ emit {output}[$0]; }} }}"), [&binder, &test]));
    }
    let header = format!(
        "model random;\nconst K = {processes};\nprocesses K;\ninput req[proc];\noutput grant[proc], seen[proc];"
    );
    let constant = ["const ALWAYS[p in proc] = true;", "var ALWAYS[proc]: bool = true;"];
    [0, 1].map(|side| {
        let lines: Vec<&str> = lines.iter().map(|line| &*line[side]).collect();
        format!("{header}\n{}\n{}\n}} }}\n", constant[side], lines.join("\n"))
    })
}
