//! The expanded text of every file of a design, those of library folders included.
//!
//! Yosys gets copies with plain names. A [`Spot`] is a line of one, and leads back to the user's.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::outline::{Meaning, Module, Outline};
use super::preprocess::{Expanded, Hidden, Place, Preprocessor};
use super::project::{Project, Role, identity};
use super::script::View;
use super::tokens::{Tokens, is_identifier, pieces};
use crate::diagnostic::{Diagnostic, Source};
use crate::files;
use crate::limits::{Limits, Stop};

/// A unit, and a line of it counted from 1.
pub type Spot = (usize, usize);

pub struct Unit {
    pub expanded: Expanded,
    pub role: Role,
    /// The modules and packages that its text shows. These guide searches, but only the elaborator knows what there is.
    declared: Vec<String>,
    /// The names that could be those of modules, interfaces or packages, each with whether it is used as a package.
    used: Vec<(String, bool)>,
    /// The lines with an x or a z in a literal, in order.
    unknown_literals: Vec<usize>,
}

/// A wire or a variable, as the text of its module shows it.
#[derive(Clone)]
pub struct Signal {
    module: String,
    pub declaration: Spot,
    pub writes: Vec<Spot>,
}

pub struct Units<'a> {
    pub project: &'a Project,
    /// In the order in which Yosys reads them.
    pub units: Vec<Unit>,
    pub data: Vec<Arc<Source>>,
    pub hidden: Vec<Hidden>,
    /// Those that are defined from outside, each as `NAME` or `NAME=TEXT`.
    pub macros: Vec<String>,
    /// By their names. Slang does not always say where one is declared.
    signals: OnceCell<FxHashMap<String, Vec<Signal>>>,
}

impl Unit {
    fn new(expanded: Expanded, role: Role) -> Unit {
        let tokens = Tokens::new(&expanded.text);
        let (mut declared, mut used) = (Vec::new(), Vec::new());
        for at in tokens.all().filter(|&at| is_identifier(tokens.get(at))) {
            let (name, next) = (tokens.get(at), tokens.get(at + 1));
            let is_instance = is_identifier(next) && ["(", "["].contains(&tokens.get(at + 2));
            let is_interface_port = next == "." && is_identifier(tokens.get(at + 3));
            if ["module", "macromodule", "package", "interface"].contains(&name) {
                declared.push(tokens.get(at + 1 + usize::from(["automatic", "static"].contains(&next))).to_owned());
            } else if is_instance || is_interface_port || ["#", "::"].contains(&next) {
                used.push((name.to_owned(), next == "::"));
            }
        }
        let literals = tokens.all().filter(|&at| tokens.unknown_digits(at).next().is_some());
        let unknown_literals = literals.map(|at| tokens.line_of(at)).collect();
        Unit { expanded, role, declared, used, unknown_literals }
    }
}

/// Each after the packages that it uses, unless they use each other.
fn in_order_of_use(mut packages: Vec<Unit>) -> Vec<Unit> {
    let mut ordered = Vec::new();
    while !packages.is_empty() {
        let waiting: FxHashSet<&String> = packages.iter().flat_map(|package| &package.declared).collect();
        let is_ready = |package: &Unit| {
            package.used.iter().all(|(name, _)| !waiting.contains(name) || package.declared.contains(name))
        };
        ordered.push(packages.remove(packages.iter().position(is_ready).unwrap_or(0)));
    }
    ordered
}

impl<'a> Units<'a> {
    pub fn new(project: &'a Project, view: View, limits: &Limits) -> Result<Units<'a>, Stop> {
        let defined = if view == View::Simulation { "FORMAL" } else { "SYNTHESIS" };
        let mut preprocessor = Preprocessor::new(project, &[defined], view != View::Simulation, limits);
        let mut units = Vec::new();
        for (source, role) in &project.files {
            units.push(Unit::new(preprocessor.file(source)?, *role));
        }
        // A library's file is read for each name that is used and not declared. Its packages go before all else.
        let mut known: FxHashSet<String> = units.iter().flat_map(|unit| unit.declared.clone()).collect();
        let mut opened: FxHashSet<_> = project.files.iter().map(|(it, _)| identity(Path::new(&it.name))).collect();
        let mut wanted: Vec<(String, bool)> = units.iter().flat_map(|unit| unit.used.clone()).rev().collect();
        let mut packages = Vec::new();
        while let Some((name, is_package)) = wanted.pop() {
            limits.check()?;
            if known.insert(name.clone())
                && let Some(path) = project.library_file(&name, is_package).filter(|path| opened.insert(identity(path)))
            {
                let unit = Unit::new(preprocessor.file(&files::read_source(&path)?)?, Role::Library);
                known.extend(unit.declared.iter().cloned());
                wanted.extend(unit.used.iter().rev().cloned());
                if is_package { packages.push(unit) } else { units.push(unit) }
            }
        }
        units.splice(..0, in_order_of_use(packages));
        units.retain(|unit| !unit.expanded.places.is_empty());
        if units.is_empty() {
            return Err(Diagnostic::error("E0640", "there is no module in the Verilog").into());
        }
        let Preprocessor { data, hidden, tested, .. } = preprocessor;
        let macros = project.options.macros.iter().cloned().chain(tested.get(defined).cloned()).collect();
        Ok(Units { project, units, data, hidden, macros, signals: OnceCell::new() })
    }

    pub fn declared(&self, role: Role) -> impl Iterator<Item = &String> {
        self.units.iter().filter(move |unit| unit.role == role).flat_map(|unit| &unit.declared)
    }

    /// The unit of which this is the copy.
    pub fn staged(&self, name: &str) -> Option<usize> {
        let number = name.trim_start_matches(['.', '/']).strip_prefix("source")?.strip_suffix(".v")?;
        number.parse().ok().filter(|&unit| unit < self.units.len())
    }

    pub fn place(&self, (unit, line): Spot) -> &Place {
        let places = &self.units[unit].expanded.places;
        &places[line.min(places.len()) - 1]
    }

    pub fn mark(&self, diagnostic: Diagnostic, spot: Option<Spot>) -> Diagnostic {
        spot.into_iter().fold(diagnostic, |diagnostic, spot| self.place(spot).mark(diagnostic))
    }

    /// From `source1.v:2`, or the end of `source1.v:2.5-3.9`, since Yosys can start a statement at the token before it.
    /// Of a chain of instances it takes the last.
    pub fn spot(&self, text: &str) -> Option<Spot> {
        let (file, rest) = text.rsplit('|').next()?.split_once(':')?;
        let line = rest.rsplit('-').next()?.split(|c: char| !c.is_ascii_digit()).next()?;
        Some((self.staged(file.trim())?, line.parse().ok().filter(|&line| line > 0)?))
    }

    /// As [`Units::spot`], but where a range begins.
    pub fn first_spot(&self, text: &str) -> Option<Spot> {
        self.spot(text.rsplit('|').next()?.split('-').next()?)
    }

    /// The first line of such a range that has an x or a z in a literal.
    pub fn unknown_literal(&self, text: &str) -> Option<Spot> {
        let ((unit, first), (_, last)) = self.first_spot(text).zip(self.spot(text))?;
        let lines = &self.units[unit].unknown_literals;
        lines.get(lines.partition_point(|&line| line < first)).filter(|&&line| line <= last).map(|&line| (unit, line))
    }

    fn list_signals(&self) -> FxHashMap<String, Vec<Signal>> {
        let mut signals = FxHashMap::<String, Vec<Signal>>::default();
        for (unit, Unit { expanded, .. }) in self.units.iter().enumerate() {
            let tokens = Tokens::new(&expanded.text);
            let spot = |at: usize| (unit, tokens.line_of(at));
            for Module { name: module, declared, writes, .. } in &Outline::new(&tokens).modules {
                for (name, declarations) in declared {
                    let Some(first) = declarations.iter().find(|it| it.meaning == Meaning::Signal) else { continue };
                    let mut writes: Vec<Spot> = writes.get(name).into_iter().flatten().map(|&at| spot(at)).collect();
                    writes.sort();
                    let signal = Signal { module: module.to_string(), declaration: spot(first.at), writes };
                    signals.entry(name.trim_start_matches('\\').to_owned()).or_default().push(signal);
                }
            }
        }
        signals
    }

    /// Those that a path may end in.
    fn signals(&self, path: &str) -> &[Signal] {
        let name = path.rsplit('.').next().and_then(|name| name.split('[').next()).unwrap_or_default();
        self.signals.get_or_init(|| self.list_signals()).get(name).map_or(&[], Vec::as_slice)
    }

    pub fn signal_at(&self, path: &str, declaration: Spot) -> Option<Signal> {
        self.signals(path).iter().find(|signal| signal.declaration == declaration).cloned()
    }

    /// The one with this path from the top module. Where several modules have its name, that of its instance decides.
    pub fn signal(&self, path: &str, top: &str) -> Option<Signal> {
        let has_instance = |module: &str, instance: &str| {
            self.units.iter().filter(|unit| unit.used.iter().any(|(name, _)| name == module)).any(|unit| {
                let tokens = Tokens::new(&unit.expanded.text);
                let after_values = |at| if tokens.get(at + 1) == "#" { tokens.after(at + 2) } else { at + 1 };
                tokens.all().any(|at| tokens.get(at) == module && tokens.get(after_values(at)) == instance)
            })
        };
        let (signals, mut steps) = (self.signals(path), path.rsplit('.').skip(1).filter_map(|it| it.split('[').next()));
        let found = match signals {
            [only] => Some(only),
            _ => steps.find_map(|step| signals.iter().find(|signal| has_instance(&signal.module, step))),
        };
        found.or_else(|| signals.iter().find(|signal| signal.module == top)).cloned()
    }

    /// With the user's files and lines in place of the copies'.
    pub fn with_own_places(&self, text: &str) -> String {
        let own = |word: &str| {
            let start = word.find("source")?;
            let Place { source, line, .. } = self.place(self.spot(&word[start..])?);
            let end = if word.ends_with(')') { ")" } else { "" };
            Some(format!("{}{}:{line}{end}", &word[..start], source.name))
        };
        text.split(' ').map(|word| own(word).unwrap_or(word.to_owned())).collect::<Vec<_>>().join(" ")
    }

    /// Where a module is first used.
    pub fn use_of(&self, module: &str) -> Option<Spot> {
        self.units.iter().enumerate().find_map(|(index, unit)| {
            let is_named = |line: &str| pieces(line).any(|piece| piece == module);
            Some((index, unit.expanded.text.lines().position(is_named)? + 1))
        })
    }
}
