//! Has one of Yosys's readers find the top module, set its parameters and elaborate it.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::project::Role;
use super::script::{Job, Reader, View, overrides};
use super::sources::Units;
use super::tokens::is_identifier;
use super::tree::{Top, forgotten_direction};
use super::yosys::{Ran, Stage, TREE};
use crate::define::Define;
use crate::diagnostic::{Diagnostic, closest};
use crate::gates::names::abridge;
use crate::limits::Failure;

/// What came of one reader.
pub enum Reply {
    Read(Ran, Box<Top>),
    Failed(Ran),
    Refused(Diagnostic),
    NotInstalled,
}

pub struct Elaborator<'a> {
    pub sources: &'a Units<'a>,
    pub stage: &'a Stage<'a>,
    pub tops: &'a [String],
    pub defines: &'a [Define],
    pub has_memories: bool,
    pub most_turns: usize,
    pub keeps_hierarchy: bool,
}

impl Elaborator<'_> {
    fn run(&self, reader: Reader, view: View, top: Option<&str>, names: &[String]) -> Result<Option<Ran>, Failure> {
        let parameters = &overrides(self.defines, names);
        let (units, has_memories) = (self.sources.units.len(), self.has_memories);
        self.stage.run(&Job {
            reader,
            view,
            units,
            top,
            parameters,
            has_memories,
            most_turns: self.most_turns,
            keeps_hierarchy: self.keeps_hierarchy,
        })
    }

    pub fn attempt(&self, reader: Reader, view: View) -> Result<Reply, Failure> {
        if reader == Reader::Slang { self.with_slang(view) } else { self.with_classic(reader, view) }
    }

    fn no_top(&self, roots: &[String]) -> Diagnostic {
        let declared = self.sources.declared(Role::Own).chain(self.sources.declared(Role::Library));
        let names: Vec<String> = declared.filter(|name| is_identifier(name)).cloned().collect();
        let error = |message: String| Diagnostic::error("E0640", message);
        let needs_value = |name: &String| {
            error(format!("`{name}` cannot be the top module as it is"))
                .help("a parameter that has no default needs a value, as in `-D NAME=4`")
        };
        let files = &self.sources.project.files;
        let has_file = |root: &&String| files.iter().any(|it| Path::new(&it.0.name).file_stem() == Some(root.as_ref()));
        match (self.tops.first(), roots.iter().find(has_file).or(roots.first()), names.first()) {
            (Some(top), ..) if names.contains(top) => needs_value(top),
            (Some(top), ..) => {
                let error = error(format!("`--top`: there is no module `{top}`"));
                match closest(top, names.iter().chain(roots).map(String::as_str)) {
                    Some(near) => error.help(format!("did you mean `{near}`?")),
                    None if names.is_empty() => error,
                    None => error.note(format!("the modules are {}", abridge(&names))),
                }
            }
            (None, Some(root), _) => error("cannot tell which module is the top one".to_owned())
                .note(format!("it could be {}", abridge(roots)))
                .help(format!("name it, as in `--top {root}`")),
            (None, None, Some(name)) => needs_value(name),
            (None, None, None) => error("there is no module in the Verilog".to_owned()),
        }
    }

    fn with_classic(&self, reader: Reader, view: View) -> Result<Reply, Failure> {
        let modules = match self.run(reader, view, None, &[])? {
            None => return Ok(Reply::NotInstalled),
            Some(parsed) if !parsed.status.success() => return Ok(Reply::Failed(parsed)),
            Some(parsed) => parsed.modules(self.sources),
        };
        let used: FxHashSet<&String> = modules.iter().flat_map(|module| &module.instantiates).collect();
        let is_own = |file: Option<usize>| file.is_none_or(|file| self.sources.units[file].role != Role::Library);
        let roots = modules.iter().filter(|module| is_own(module.file) && !used.contains(&module.name));
        let roots: Vec<String> = roots.map(|module| module.name.clone()).collect();
        let wanted = if self.tops.is_empty() && roots.len() == 1 { &roots } else { self.tops };
        let found = wanted.iter().find_map(|name| modules.iter().find(|module| module.name == *name));
        let Some(module) = found.filter(|module| is_identifier(&module.name)) else {
            return Ok(Reply::Refused(self.no_top(&roots)));
        };
        if let Some(port) = module.tangled_port.as_ref().filter(|_| !self.keeps_hierarchy) {
            return Ok(Reply::Refused(forgotten_direction(port)));
        }
        let top = Top {
            name: module.name.clone(),
            parameters: module.parameters.clone(),
            may_hide_arrays: module.has_typed_port
                || self.keeps_hierarchy && modules.iter().any(|it| it.has_typed_port),
            tangled: modules.iter().filter_map(|it| Some((it.name.clone(), it.tangled_port.clone()?))).collect(),
            ..Top::default()
        };
        Ok(match self.run(reader, view, Some(&top.name), &top.parameters)? {
            None => Reply::NotInstalled,
            Some(ran) if ran.status.success() => Reply::Read(ran, top.into()),
            Some(ran) => Reply::Failed(ran),
        })
    }

    fn with_slang(&self, view: View) -> Result<Reply, Failure> {
        let mut names: Vec<String> = self.defines.iter().map(|define| define.name.clone()).collect();
        let run = |top: Option<&str>, names: &[String]| self.run(Reader::Slang, view, top, names);
        let libraries: FxHashSet<&String> = self.sources.declared(Role::Library).collect();
        // Left to itself, slang would elaborate every unused module of the libraries too.
        let mut tops = Vec::from_iter(self.tops);
        let own = Vec::from_iter(self.sources.declared(Role::Own));
        if tops.is_empty() && own.len() == 1 && !libraries.is_empty() {
            tops = own;
        }
        let mut chosen = None;
        for top in tops.into_iter().filter(|top| is_identifier(top)) {
            chosen = run(Some(top), &names)?.filter(|ran| !ran.refused_top());
            if chosen.is_some() {
                break;
            }
        }
        if chosen.is_none() {
            let Some(ran) = run(None, &names)? else { return Ok(Reply::NotInstalled) };
            let all = ran.roots();
            let roots: Vec<String> = all.iter().filter(|root| !libraries.contains(root)).cloned().collect();
            chosen = match &roots[..] {
                [_] if self.tops.is_empty() && all.len() == 1 => Some(ran),
                [root] if self.tops.is_empty() && is_identifier(root) => run(Some(root), &names)?,
                _ if ran.crash(self.sources).is_some() => Some(ran),
                _ if all.is_empty() && ran.errors(self.sources).iter().any(|error| error.spot.is_some()) => Some(ran),
                _ => return Ok(Reply::Refused(self.no_top(&roots))),
            };
        }
        loop {
            let ran = match chosen {
                None => return Ok(Reply::NotInstalled),
                Some(ran) if !ran.status.success() => return Ok(Reply::Failed(ran)),
                Some(ran) => ran,
            };
            let top = Top::read(&self.stage.read(TREE)?, self.keeps_hierarchy)?;
            // Slang lets even a local parameter be set.
            if !names.iter().any(|name| top.locals.contains(name)) {
                return Ok(Reply::Read(ran, top.into()));
            }
            names.retain(|name| !top.locals.contains(name));
            chosen = run(Some(&top.name), &names)?;
        }
    }
}
