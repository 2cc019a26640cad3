//! The expanded text of every file of a design, those of library folders included.
//!
//! Yosys gets copies with plain names. A [`Spot`] is a line of one, and leads back to the user's.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::preprocess::{Expanded, Hidden, Place, Preprocessor};
use super::project::{Project, Role, identity};
use super::script::{Reader, View};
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
}

pub struct Sources<'a> {
    pub project: &'a Project,
    /// In the order in which Yosys reads them.
    pub units: Vec<Unit>,
    pub data: Vec<Arc<Source>>,
    pub hidden: Vec<Hidden>,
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
        Unit { expanded, role, declared, used }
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

impl<'a> Sources<'a> {
    pub fn new(project: &'a Project, reader: Reader, view: View, limits: &Limits) -> Result<Sources<'a>, Stop> {
        let mut defined = vec![if view == View::Simulation { "FORMAL" } else { "SYNTHESIS" }];
        defined.extend((reader != Reader::Slang).then_some("YOSYS"));
        let mut preprocessor = Preprocessor::new(project, &defined, view != View::Simulation, limits);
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
        Ok(Sources { project, units, data: preprocessor.data, hidden: preprocessor.hidden })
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

    /// With the user's files and lines in place of the copies'.
    pub fn with_own_places(&self, text: &str) -> String {
        let own = |word: &str| {
            let start = word.find("source")?;
            let Place { source, line } = self.place(self.spot(&word[start..])?);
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
