//! Reads instances of the top in its place: the one that is named, or each that is an arbiter.

use rustc_hash::FxHashMap;

use super::hierarchy::{Hierarchy, Instance};
use super::tree::Top;
use crate::circuit::bus::{competes, may_compete};
use crate::circuit::design::Design;
use crate::diagnostic::{Diagnostic, closest};
use crate::gates::names::abridge;
use crate::gates::{Lit, Netlist, Pin};
use crate::limits::{Failure, Limits};

/// Instances that are one circuit.
pub struct Alike {
    pub paths: Vec<String>,
    pub module: String,
    pub design: Result<Design, Failure>,
}

pub struct Inside<'a> {
    pub hierarchy: Hierarchy<'a>,
    pub top: &'a Top,
    /// Turns a module into gates, from the text of it and of what it uses.
    pub read: &'a dyn Fn(&str, Top) -> Result<Design, Failure>,
    pub limits: &'a Limits,
}

/// The arbiters so far, and what each circuit that has been read has turned out to be.
#[derive(Default)]
struct Search {
    arbiters: Vec<Alike>,
    known: FxHashMap<(String, Vec<(String, usize, bool)>), Option<usize>>,
}

impl Inside<'_> {
    fn root(&self) -> Result<Instance, Diagnostic> {
        let error = || Diagnostic::error("E0610", format!("Yosys wrote no module `{}`", self.top.name));
        self.hierarchy.top(&self.top.name).ok_or_else(error)
    }

    fn shape(&self, instance: &Instance) -> Result<Top, Diagnostic> {
        let module = &self.hierarchy.modules[instance.module];
        Ok(Top { key: Some(module.key().to_owned()), ..self.top.of_instance(module.name(), &instance.path)? })
    }

    fn design(&self, instance: &Instance) -> Result<Design, Failure> {
        let (module, shape) = (&self.hierarchy.modules[instance.module], self.shape(instance)?);
        let values = shape.parameters.iter().filter_map(|name| Some((name.clone(), shape.values.get(name)?.clone())));
        let parameters = values.chain(module.parameters()).collect();
        let mut design = (self.read)(&self.hierarchy.text(instance.module), shape)?;
        let ports = &design.interface.ports;
        let pin = |(name, place, level)| Some((ports.iter().find(|port| port.name == name)?.pins[place], level));
        design.interface.constants = self.hierarchy.constants(instance).into_iter().filter_map(pin).collect();
        design.interface.parameters = parameters;
        Ok(design)
    }

    /// The path may begin with the name of the top.
    pub fn named(&self, path: &str) -> Result<Design, Failure> {
        let path = path
            .strip_prefix(&self.top.name)
            .and_then(|rest| rest.strip_prefix('.'))
            .map_or([path; 2], |it| [path, it]);
        let (mut pending, mut others) = (vec![self.root()?], Vec::new());
        while let Some(instance) = pending.pop() {
            if path.contains(&&*instance.path) || instance.path.is_empty() && path[0] == self.top.name {
                return self.design(&instance);
            }
            let is_on_way = |path: &&str| path.starts_with(&format!("{}.", instance.path));
            if instance.path.is_empty() || path.iter().any(is_on_way) {
                pending.extend(self.hierarchy.children(&instance));
            }
            others.extend(Some(instance.path).filter(|path| !path.is_empty()));
        }
        others.sort();
        let error =
            Diagnostic::error("E0648", format!("`--instance`: `{}` has no instance `{}`", self.top.name, path[1]));
        let error = match closest(path[1], others.iter().map(String::as_str)) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None if others.is_empty() => error.note("it has none at all"),
            None => error.note(format!("it has {}", abridge(&others))).help("`--all` lists the arbiters"),
        };
        Err(error.into())
    }

    /// Its pins, with no gates.
    fn shell(&self, instance: &Instance) -> Netlist {
        let (mut shell, members) = (Netlist::default(), self.shape(instance).map(|it| it.members).unwrap_or_default());
        for port in &self.hierarchy.modules[instance.module].terminals {
            for place in 0..port.width {
                let index = if port.width > 1 { format!("[{place}]") } else { String::new() };
                let name = port.name.to_owned() + members.get(port.name).and_then(|it| it.get(place)).unwrap_or(&index);
                match port.is_output {
                    true => shell.outputs.push(Pin { name, lit: Lit::FALSE }),
                    false => _ = shell.add_input(name),
                }
            }
        }
        shell
    }

    /// Whether there is an arbiter in it, or it is one.
    fn search(&self, instance: &Instance, search: &mut Search) -> Result<bool, Failure> {
        self.limits.check()?;
        let mut has_arbiter = false;
        for child in self.hierarchy.children(instance) {
            has_arbiter |= self.search(&child, search)?;
        }
        if has_arbiter || !may_compete(&self.shell(instance), self.limits)? {
            return Ok(has_arbiter);
        }
        let constants = self.hierarchy.constants(instance).into_iter();
        let constants = constants.map(|(name, place, level)| (name.to_owned(), place, level)).collect();
        let key = (self.hierarchy.outline(instance.module), constants);
        if !search.known.contains_key(&key) {
            let design = self.design(instance);
            let is_arbiter = design.as_ref().map_or(Ok(true), |design| competes(design, self.limits))?;
            search.known.insert(key.clone(), is_arbiter.then_some(search.arbiters.len()));
            let module = self.hierarchy.modules[instance.module].name().to_owned();
            search.arbiters.extend(is_arbiter.then(|| Alike { paths: Vec::new(), module, design }));
        }
        let Some(position) = search.known[&key] else { return Ok(false) };
        search.arbiters[position]
            .paths
            .push(if instance.path.is_empty() { &self.top.name } else { &instance.path }.clone());
        Ok(true)
    }

    /// The innermost ones, in the order of their paths.
    pub fn arbiters(&self) -> Result<Vec<Alike>, Failure> {
        let mut search = Search::default();
        self.search(&self.root()?, &mut search)?;
        search.arbiters.iter_mut().for_each(|alike| alike.paths.sort());
        search.arbiters.sort_by(|a, b| a.paths.cmp(&b.paths));
        Ok(search.arbiters)
    }
}
