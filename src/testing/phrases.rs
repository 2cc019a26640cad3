//! Random well-typed expressions and statements.

use fastrand::Rng;

/// Which functions may tell processes apart.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Identity {
    Hidden,
    Ring,
    Open,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Bool,
    /// `0..1`
    Bit,
    /// `0..2`
    Small,
    Colour,
    Proc,
    MaybeProc,
}

impl Kind {
    fn text(self) -> &'static str {
        ["bool", "0..1", "0..2", "Colour", "proc", "proc?"][self as usize]
    }

    pub fn size(self, processes: usize) -> usize {
        [2, 2, 3, 3, processes, processes + 1][self as usize]
    }

    fn is_number(self) -> bool {
        matches!(self, Kind::Bit | Kind::Small)
    }
}

/// Something that can be read, with a `#` for each index.
#[derive(Clone)]
pub struct Name {
    pub pattern: String,
    axes: Vec<Kind>,
    kind: Kind,
}

impl Name {
    pub fn new(name: &str, axes: &[Kind], kind: Kind) -> Name {
        let holes = if axes.is_empty() { String::new() } else { format!("[{}]", vec!["#"; axes.len()].join(", ")) };
        Name { pattern: format!("{name}{holes}"), axes: axes.to_vec(), kind }
    }

    fn with(&self, indices: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        indices.into_iter().fold(self.pattern.clone(), |text, index| text.replacen('#', index.as_ref(), 1))
    }

    pub fn declared(&self) -> String {
        self.with(self.axes.iter().map(|axis| axis.text()))
    }

    pub fn member_of(&self, process: &str, replicated: bool) -> Name {
        let owner = Name::new(process, if replicated { &[Kind::Proc] } else { &[] }, self.kind);
        let axes = [&owner.axes[..], &self.axes].concat();
        Name { pattern: format!("{}.{}", owner.pattern, self.pattern), axes, kind: self.kind }
    }
}

pub struct Writer<'r> {
    pub rng: &'r mut Rng,
    pub scope: Vec<Name>,
    /// How many more draws may be written.
    pub draws: usize,
    identity: Identity,
    /// Whether it sometimes leaves out what guards against a run-time error.
    careless: bool,
    names: usize,
}

impl<'r> Writer<'r> {
    pub fn new(rng: &'r mut Rng, identity: Identity, careless: bool) -> Writer<'r> {
        Writer { rng, scope: Vec::new(), draws: 0, identity, careless, names: 0 }
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.rng.usize(..odds) == 0
    }

    pub fn slips(&mut self) -> bool {
        self.careless && self.one_in(3)
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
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

    /// Writes with a fresh name in scope for each of `kinds`.
    fn binding_names<T>(&mut self, kinds: &[Kind], write: impl FnOnce(&mut Self, &[String]) -> T) -> T {
        let outside = self.scope.len();
        let names: Vec<String> = kinds.iter().map(|_| self.fresh("p")).collect();
        self.scope.extend(names.iter().zip(kinds).map(|(name, &kind)| Name::new(name, &[], kind)));
        let written = write(self, &names);
        self.scope.truncate(outside);
        written
    }

    /// `function(binders: body)`, which may have no candidate.
    fn aggregate(&mut self, function: &str, depth: usize, body: fn(&mut Self, usize) -> String) -> String {
        self.without_draws(|writer| {
            let kind = writer.pick(&[Kind::Proc, Kind::Proc, Kind::Proc, Kind::Proc, Kind::Small, Kind::Colour]);
            let over = if kind == Kind::Small { format!("0..{}", writer.of(kind, 0)) } else { kind.text().to_owned() };
            let kinds = [kind, Kind::Proc];
            let count = if writer.one_in(6) { 2 } else { 1 };
            writer.binding_names(&kinds[..count], |writer, names| {
                let second = names.get(1).map_or(String::new(), |name| format!(", {name} in proc"));
                let may_be_empty = !matches!(function, "min" | "max") || writer.slips();
                let filter = if may_be_empty { writer.filter(depth) } else { String::new() };
                format!("{function}({} in {over}{second}{filter}: {})", names[0], body(writer, depth))
            })
        })
    }

    fn filter(&mut self, depth: usize) -> String {
        if self.one_in(2) { String::new() } else { format!(" where {}", self.without_draws(|w| w.truth(depth))) }
    }

    /// A name in scope, or an element of one. Later names are likelier, so that binders get used.
    fn read(&mut self, wanted: impl Fn(Kind) -> bool, depth: usize) -> Option<String> {
        let has_process = self.scope.iter().any(|name| name.kind == Kind::Proc && name.axes.is_empty());
        let readable = |name: &&Name| match depth {
            0 => name.axes.is_empty(),
            _ => has_process || self.identity == Identity::Open || !name.axes.contains(&Kind::Proc),
        };
        let names: Vec<Name> = self.scope.iter().filter(|name| wanted(name.kind)).filter(readable).cloned().collect();
        let mut position = || self.rng.usize(..names.len().max(1));
        let name = names.get(position().max(position()))?;
        self.element(name, depth.saturating_sub(1))
    }

    fn element(&mut self, name: &Name, depth: usize) -> Option<String> {
        let index = |&axis: &Kind| if axis == Kind::Proc { self.process(depth) } else { Some(self.of(axis, depth)) };
        Some(name.with(name.axes.iter().map(index).collect::<Option<Vec<_>>>()?))
    }

    /// An expression within the kind, unless the writer slips. A process may take a draw, whatever the budget.
    pub fn of(&mut self, kind: Kind, depth: usize) -> String {
        match kind {
            Kind::Bool => self.truth(depth),
            Kind::Bit | Kind::Small if self.slips() => self.integer(depth),
            Kind::Bit | Kind::Small => format!("({} % {})", self.integer(depth), kind.size(0)),
            Kind::Colour if depth > 0 && self.one_in(2) => self.choice(kind, depth - 1),
            Kind::Colour if self.one_in(3) && self.may_draw() => "uniform(c in Colour where c != green)".to_owned(),
            Kind::Colour => self.read(|k| k == kind, depth).unwrap_or_else(|| self.pick(&["red", "blue"]).to_owned()),
            Kind::Proc => self.process(depth).unwrap_or_else(|| "uniform(p in proc)".to_owned()),
            Kind::MaybeProc if depth > 0 && self.one_in(2) => self.choice(kind, depth - 1),
            Kind::MaybeProc => {
                let process = if self.one_in(3) { self.read(|k| k == kind, depth) } else { self.process(depth) };
                process.unwrap_or_else(|| "none".to_owned())
            }
        }
    }

    fn choice(&mut self, kind: Kind, depth: usize) -> String {
        let (condition, yes) = (self.truth(depth + 1), self.of(kind, depth));
        let no = if kind == Kind::MaybeProc && self.one_in(2) { "none".to_owned() } else { self.of(kind, depth) };
        format!("(if {condition} {{ {yes} }} else {{ {no} }})")
    }

    pub fn truth(&mut self, depth: usize) -> String {
        let below = depth.saturating_sub(1);
        let written = match self.rng.usize(..if depth == 0 { 5 } else { 13 }) {
            0 => self
                .process(below)
                .map(|left| format!("({left} {} {})", self.pick(&["==", "!="]), self.of(Kind::MaybeProc, 0))),
            1 => self.read(Kind::is_number, 1).map(|left| format!("({left} {} 1)", self.pick(&["<", "==", ">="]))),
            2 => self.read(|k| k == Kind::Colour, 1).map(|left| format!("({left} != {})", self.pick(&["red", "blue"]))),
            3 => self
                .read(|k| k == Kind::MaybeProc, 1)
                .map(|left| format!("({left} == {})", self.of(Kind::MaybeProc, 0))),
            5 => Some(format!("!{}", self.truth(below))),
            6 | 7 => {
                let operator = self.pick(&["&&", "&&", "||", "=>", "==", "!="]);
                Some(format!("({} {operator} {})", self.truth(below), self.truth(below)))
            }
            8 => {
                let operator = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
                Some(format!("({} {operator} {})", self.integer(depth), self.integer(below)))
            }
            9 | 10 => {
                let function = self.pick(&["exists", "exists", "forall"]);
                Some(self.aggregate(function, below, Self::truth))
            }
            11 if self.may_draw() => Some(format!("flip({})", self.chance())),
            _ => None,
        };
        written.or_else(|| self.read(|kind| kind == Kind::Bool, 1)).unwrap_or_else(|| match depth {
            0 => self.rng.bool().to_string(),
            _ => self.aggregate("exists", 0, Self::truth),
        })
    }

    fn integer(&mut self, depth: usize) -> String {
        let below = depth.saturating_sub(1);
        let written = match self.rng.usize(..if depth == 0 { 4 } else { 14 }) {
            0 if self.identity == Identity::Open => self.process(below).map(|process| format!("id({process})")),
            0 | 1 if self.identity >= Identity::Ring => {
                self.process(below).zip(self.process(0)).map(|(from, to)| format!("dist({from}, {to})"))
            }
            2 => Some(self.pick(&["0", "1", "2", "K"]).to_owned()),
            4 | 5 => {
                Some(format!("({} {} {})", self.integer(below), self.pick(&["+", "+", "-", "*"]), self.integer(below)))
            }
            6 => Some(format!("{}({}, {})", self.pick(&["min", "max"]), self.integer(below), self.integer(below))),
            7 if self.slips() => {
                Some(format!("({} {} {})", self.integer(0), self.pick(&["/", "%"]), self.integer(below)))
            }
            7 => {
                let form =
                    self.pick(&["abs(1 - #)", "floor(# / 2)", "floor(-# * 0.75)", "pow(#, 2)", "pow(2, abs(#) % 3)"]);
                Some(form.replace('#', &self.integer(below)))
            }
            8 | 9 => Some(self.aggregate("count", below, Self::truth)),
            10 => {
                let function = self.pick(&["sum", "min", "max"]);
                Some(self.aggregate(function, below, Self::integer))
            }
            11 => Some(self.choice(Kind::Small, below)),
            12 if self.may_draw() => Some(self.pick(&["uniform(n in 0..1)", "weighted(n in 0..2: n)"]).to_owned()),
            _ => None,
        };
        written.or_else(|| self.read(Kind::is_number, 1)).unwrap_or_else(|| self.rng.u8(..3).to_string())
    }

    pub fn chance(&mut self) -> String {
        self.without_draws(|writer| match writer.rng.usize(..5) {
            0 if writer.slips() => format!("({} / 2)", writer.integer(1)),
            0 => format!("({} % 3 / 2)", writer.integer(1)),
            1 => format!("(1 / (2 + abs({})))", writer.integer(1)),
            _ => writer.pick(&["(1 / 2)", "THIRD", "0.25"]).to_owned(),
        })
    }

    /// None if nothing in scope names a process.
    fn process(&mut self, depth: usize) -> Option<String> {
        let below = depth.saturating_sub(1);
        let written = match self.rng.usize(..if depth == 0 { 6 } else { 10 }) {
            0 if self.identity >= Identity::Ring => {
                self.process(below).map(|process| format!("{}({process})", self.pick(&["next", "prev"])))
            }
            1 if self.identity == Identity::Open && depth > 0 => Some(format!("proc({} % K + 1)", self.integer(below))),
            2 if self.slips() => self.read(|kind| kind == Kind::MaybeProc, depth),
            6 | 7 if self.may_draw() => Some(self.selection(false, below)),
            8 if self.identity >= Identity::Ring || self.slips() => {
                Some(self.selection(true, below)).filter(|text| !text.is_empty())
            }
            _ => None,
        };
        let named = written.or_else(|| self.read(|kind| kind == Kind::Proc, depth));
        named.or_else(|| (self.identity == Identity::Open).then(|| self.pick(&["proc(1)", "proc(K)"]).to_owned()))
    }

    /// A process that is drawn, or that has the best key. It is empty if no key tells processes apart.
    fn selection(&mut self, by_key: bool, depth: usize) -> String {
        self.without_draws(|writer| {
            let (anchor, slips) = (writer.process(0), writer.slips());
            writer.binding_names(&[Kind::Proc], |writer, names| {
                let (name, wanted) = (&names[0], writer.truth(depth));
                let (function, key) = match (by_key, anchor) {
                    (true, _) if slips => (writer.pick(&["argmin", "argmax"]), format!(": {}", writer.integer(depth))),
                    (true, Some(anchor)) => (writer.pick(&["argmin", "argmax"]), format!(": dist({anchor}, {name})")),
                    (true, None) => return String::new(),
                    _ if writer.one_in(2) => ("uniform", String::new()),
                    _ => ("weighted", format!(": {} + abs({})", u8::from(!slips), writer.integer(depth))),
                };
                let (among, any) =
                    (format!("{name} in proc where {wanted}"), format!("{function}({name} in proc{key})"));
                match writer.rng.usize(..3) {
                    0 => any,
                    _ if slips => format!("{function}({among}{key})"),
                    _ => {
                        format!("(if exists({name} in proc: {wanted}) {{ {function}({among}{key}) }} else {{ {any} }})")
                    }
                }
            })
        })
    }

    /// `name[p in axis] <between> value`, for an array that is filled element by element.
    fn filled(&mut self, name: &Name, between: &str, depth: usize) -> String {
        self.binding_names(&name.axes, |writer, names| {
            let axes = names.iter().zip(&name.axes).map(|(name, axis)| format!("{name} in {}", axis.text()));
            format!("{}{between} {};", name.with(axes), writer.of(name.kind, depth))
        })
    }

    pub fn variable(&mut self, kind: Kind, axes: &[Kind]) -> (String, Name) {
        let name = Name::new(&self.fresh("v"), axes, kind);
        self.draws = self.rng.usize(..2);
        let depth = self.rng.usize(..2);
        let line = format!("var {}", self.filled(&name, &format!(": {} =", kind.text()), depth));
        self.draws = 0;
        self.scope.push(name.clone());
        (line, name)
    }

    /// A `let` or an `init`, which stays in scope.
    pub fn binding(&mut self, keyword: &str, may_shuffle: bool) -> String {
        let stem = self.fresh(keyword);
        if may_shuffle && self.one_in(3) && self.may_draw() {
            let first = self.fresh(keyword);
            self.scope.extend([Name::new(&stem, &[Kind::Proc], Kind::Small), Name::new(&first, &[], Kind::Proc)]);
            return format!("{keyword} {stem} = shuffle(); {keyword} {first} = argmin(p in proc: {stem}[p]);");
        }
        let kind = self.pick(&[Kind::Proc, Kind::Proc, Kind::Bool, Kind::Small]);
        let axes = if kind != Kind::Proc && self.one_in(3) { &[Kind::Proc][..] } else { &[] };
        let name = Name::new(&stem, axes, kind);
        let line = format!("{keyword} {}", self.filled(&name, " =", 1));
        self.scope.push(name);
        line
    }

    /// `rule r1(p in proc where ...) `, whose binders stay in scope.
    pub fn rule_head(&mut self, position: usize) -> String {
        let head = format!("{}rule r{position}", self.pick(&["", "", "fair ", "strong fair "]));
        let kinds = self.pick(&[&[][..], &[], &[Kind::Proc], &[Kind::Proc], &[Kind::Colour], &[Kind::Bool, Kind::Bit]]);
        let mut binders = Vec::new();
        for &kind in kinds {
            let name = self.fresh("b");
            binders.push(format!("{name} in {}", kind.text()));
            self.scope.push(Name::new(&name, &[], kind));
        }
        if kinds.is_empty() { head + " " } else { format!("{head}({}{}) ", binders.join(", "), self.filter(1)) }
    }

    pub fn def(&mut self) -> String {
        let (stem, kind) = (self.fresh("d"), self.pick(&[Kind::Bool, Kind::Bool, Kind::Small]));
        let parameters = self.pick(&[&[][..], &[Kind::Proc], &[Kind::Proc], &[Kind::Small, Kind::Proc]]);
        let mut name = Name::new(&stem, parameters, kind);
        name.pattern = name.pattern.replace('[', "(").replace(']', ")");
        self.draws = 0;
        let line = self.binding_names(parameters, |writer, names| {
            let typed = names.iter().zip(parameters).map(|(name, kind)| format!("{name}: {}", kind.text()));
            format!("def {} = {};", name.with(typed), writer.of(kind, 2))
        });
        self.scope.push(name);
        line
    }

    /// Assigns each of `variables` at most once on a path, unless the writer slips.
    pub fn block(&mut self, variables: &[Name], outputs: &[Name], depth: usize) -> String {
        let (outside, mut statements) = (self.scope.len(), Vec::new());
        if self.draws > 0 && self.one_in(2) {
            statements.push(self.binding("let", depth > 1 && self.draws > 1));
        }
        let nested = depth > 1 && self.one_in(4);
        if nested {
            let (condition, yes) = (self.truth(1), self.block(variables, outputs, 1));
            statements.push(format!("if {condition} {yes} else {}", self.block(variables, outputs, 1)));
        }
        if !nested || self.slips() {
            for variable in variables {
                if !self.one_in(4) {
                    statements
                        .push(self.for_elements(variable, |w, cell| format!("{cell}' = {};", w.of(variable.kind, 2))));
                }
            }
            for output in outputs {
                statements.push(self.for_elements(output, |writer, cell| match writer.one_in(3) {
                    true => format!("emit {cell};"),
                    false => format!("if {} {{ emit {cell}; }}", writer.truth(1)),
                }));
            }
        }
        self.scope.truncate(outside);
        format!("{{ {} }}", statements.join(" "))
    }

    /// A statement about one element of an array, or about several.
    fn for_elements(&mut self, array: &Name, statement: impl Fn(&mut Self, &str) -> String) -> String {
        let one = (array.axes.is_empty() || !self.one_in(3)).then(|| self.element(array, 1)).flatten();
        if let Some(element) = one {
            return statement(self, &element);
        }
        self.without_draws(|writer| {
            writer.binding_names(&array.axes, |writer, names| {
                let binders: Vec<_> =
                    names.iter().zip(&array.axes).map(|(n, axis)| format!("{n} in {}", axis.text())).collect();
                format!(
                    "for {}{} {{ {} }}",
                    binders.join(", "),
                    writer.filter(1),
                    statement(writer, &array.with(names))
                )
            })
        })
    }
}
