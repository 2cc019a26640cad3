//! Reads instances of the top in its place: the one that is named, or each that is an arbiter.

use rustc_hash::FxHashMap;

use super::hierarchy::{Hierarchy, Instance};
use super::stubs::{Stubs, is_stub};
use super::tree::Top;
use crate::circuit::bus::{Rivalry, may_compete, rivalry};
use crate::circuit::design::Design;
use crate::diagnostic::{Diagnostic, closest};
use crate::gates::names::abridge;
use crate::gates::{Lit, Netlist, Pin};
use crate::limits::{Failure, Limits};

/// Instances that are one circuit.
pub struct Alike {
    pub paths: Vec<String>,
    /// The paths of arbiters inside these that have no state. Either they or these are what a user calls an arbiter.
    pub parts: Vec<String>,
    pub module: String,
    pub design: Result<Design, Failure>,
}

pub struct Inside<'a> {
    pub hierarchy: Hierarchy<'a>,
    pub top: &'a Top,
    pub stubs: &'a Stubs,
    /// Turns a module into gates, from the text of it and of what it uses.
    pub read: &'a dyn Fn(&str, Top) -> Result<Design, Failure>,
    pub limits: &'a Limits,
}

/// A bit of a port, and the level at which an instance holds it.
type Constant = (String, usize, bool);

/// The circuits that have been read. Those with a path are arbiters.
#[derive(Default)]
struct Search {
    circuits: Vec<(Alike, Rivalry)>,
    positions: FxHashMap<(String, Vec<Constant>), usize>,
}

/// What there is in an instance, or what it is.
#[derive(Default)]
struct Within {
    /// An arbiter that is part of no other.
    has_whole: bool,
    parts: Vec<String>,
    /// Circuits that only number their winner, with their paths. They count if no arbiter is found around them.
    indexed: Vec<(usize, String)>,
}

impl Inside<'_> {
    fn root(&self) -> Result<Instance, Diagnostic> {
        let error = || Diagnostic::error("E0610", format!("Yosys wrote no module `{}`", self.top.name));
        self.stubs.error_in(&self.top.name).map_or(Ok(()), |error| Err(error.clone()))?;
        self.hierarchy.top(&self.top.name).ok_or_else(error)
    }

    fn shape(&self, instance: &Instance) -> Result<Top, Diagnostic> {
        let module = &self.hierarchy.modules[instance.module];
        Ok(Top { key: Some(module.key().to_owned()), ..self.top.of_instance(module.name(), &instance.path)? })
    }

    fn require_read(&self, instance: &Instance) -> Result<(), Diagnostic> {
        let stubs = self.hierarchy.unknown_modules(instance.module, is_stub);
        stubs.iter().find_map(|name| self.stubs.error_in(name)).map_or(Ok(()), |error| Err(error.clone()))
    }

    /// Of the modules in an instance that have no source.
    fn black_boxes(&self, instance: &Instance) -> Option<Diagnostic> {
        let mut names = self.hierarchy.unknown_modules(instance.module, is_stub);
        names.retain(|name| self.stubs.error_in(name).is_none());
        let warning = Diagnostic::warning("W0616", format!("there is no source for {}", abridge(&names)))
            .note("what such a module drives may be anything, and an arbiter in it is not audited")
            .help("name its file too, or its folder with `-y FOLDER`");
        (!names.is_empty()).then_some(warning)
    }

    fn design(&self, instance: &Instance) -> Result<Design, Failure> {
        self.require_read(instance)?;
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
    pub fn named(&self, path: &str) -> Result<(Design, Option<Diagnostic>), Failure> {
        let path = path
            .strip_prefix(&self.top.name)
            .and_then(|rest| rest.strip_prefix('.'))
            .map_or([path; 2], |it| [path, it]);
        let (mut pending, mut others) = (vec![self.root()?], Vec::new());
        while let Some(instance) = pending.pop() {
            if path.contains(&&*instance.path) || instance.path.is_empty() && path[0] == self.top.name {
                return Ok((self.design(&instance)?, self.black_boxes(&instance)));
            }
            let is_on_way = |path: &&str| path.starts_with(&format!("{}.", instance.path));
            if instance.path.is_empty() || path.iter().any(is_on_way) {
                if is_stub(&self.hierarchy.modules[instance.module]) {
                    self.require_read(&instance)?;
                }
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

    /// Its position among the circuits. One that cannot be read is taken for an arbiter.
    fn circuit(&self, instance: &Instance, search: &mut Search) -> Result<usize, Failure> {
        let constants = self.hierarchy.constants(instance).into_iter();
        let constants = constants.map(|(name, place, level)| (name.to_owned(), place, level)).collect();
        let key = (self.hierarchy.outline(instance.module), constants);
        let position = *search.positions.entry(key).or_insert(search.circuits.len());
        if position == search.circuits.len() {
            let design = self.design(instance);
            let rivalry = design.as_ref().map_or(Ok(Rivalry::Stateful), |design| rivalry(design, self.limits))?;
            let module = self.hierarchy.modules[instance.module].name().to_owned();
            search.circuits.push((Alike { paths: Vec::new(), parts: Vec::new(), module, design }, rivalry));
        }
        Ok(position)
    }

    fn search(&self, instance: &Instance, search: &mut Search) -> Result<Within, Failure> {
        self.limits.check()?;
        let mut within = Within::default();
        for child in self.hierarchy.children(instance) {
            let Within { has_whole, parts, indexed } = self.search(&child, search)?;
            within.has_whole |= has_whole;
            within.parts.extend(parts);
            within.indexed.extend(indexed);
        }
        let is_unread = self.stubs.error_in(self.hierarchy.modules[instance.module].name()).is_some();
        if !is_unread && (within.has_whole || !may_compete(&self.shell(instance), self.limits)?) {
            return Ok(within);
        }
        let position = self.circuit(instance, search)?;
        let path = if instance.path.is_empty() { &self.top.name } else { &instance.path }.clone();
        let (alike, rivalry) = &mut search.circuits[position];
        match rivalry {
            Rivalry::Indexed if within.parts.is_empty() && within.indexed.is_empty() => {
                within.indexed.push((position, path));
            }
            Rivalry::Stateless if within.parts.is_empty() => {
                alike.paths.push(path.clone());
                within = Within { parts: vec![path], ..Within::default() };
            }
            Rivalry::Stateful => {
                alike.paths.push(path);
                alike.parts.extend(within.parts);
                within = Within { has_whole: true, ..Within::default() };
            }
            Rivalry::None | Rivalry::Indexed | Rivalry::Stateless => {}
        }
        Ok(within)
    }

    /// The innermost ones, and those around [`Alike::parts`].
    pub fn arbiters(&self) -> Result<(Vec<Alike>, Option<Diagnostic>), Failure> {
        let (root, mut search) = (self.root()?, Search::default());
        for (position, path) in self.search(&root, &mut search)?.indexed {
            search.circuits[position].0.paths.push(path);
        }
        let mut arbiters = Vec::from_iter(search.circuits.into_iter().map(|(alike, _)| alike));
        arbiters.retain(|alike| !alike.paths.is_empty());
        arbiters.iter_mut().for_each(|alike| alike.paths.sort());
        Ok((arbiters, self.black_boxes(&root)))
    }
}
