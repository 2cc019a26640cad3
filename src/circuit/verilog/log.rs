//! What Yosys said: its errors and warnings, and the modules that it found.

use rustc_hash::FxHashSet;

use super::sources::{Spot, Units};
use super::yosys::Ran;
use crate::diagnostic::Diagnostic;

pub const MOST_ERRORS: usize = 10;

/// Parts of the errors by which slang says that it cannot build something, and not that the design is wrong.
const LIMITATIONS: [&str; 10] = [
    "unsupported",
    "not supported",
    "unimplemented",
    "unknown system name",
    "Assert `",
    "Abort in",
    "cannot be inlined",
    "simple if-else pattern expected",
    "cannot be matched to any signal",
    "failed to evaluate system function",
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Message {
    pub text: String,
    pub spot: Option<Spot>,
}

impl Message {
    pub fn is_limitation(&self) -> bool {
        LIMITATIONS.iter().any(|part| self.text.contains(part))
    }
}

/// A module as Yosys's own reader has parsed it.
#[derive(Default)]
pub struct Module {
    pub name: String,
    pub file: Option<usize>,
    pub parameters: Vec<String>,
    pub instantiates: Vec<String>,
    /// A port of several dimensions whose first may count upwards. This reader forgets such a direction.
    pub tangled_port: Option<String>,
    pub has_typed_port: bool,
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}

impl Ran {
    /// Each line `FILE:LINE: KIND message` or `KIND message`, once.
    pub fn messages(&self, kinds: &[&str], sources: &Units) -> Vec<Message> {
        let message = |line: &str| {
            let (place, text) = kinds.iter().find_map(|kind| line.split_once(kind))?;
            let is_quoted_source = place.contains(|c: char| !c.is_alphanumeric() && !"./:-_ ".contains(c));
            let text = sources.with_own_places(text.trim()).replace("`\\", "`");
            (!is_quoted_source).then(|| Message { text, spot: sources.spot(place) })
        };
        let mut seen = FxHashSet::default();
        self.log.lines().filter_map(message).filter(|message| seen.insert(message.clone())).collect()
    }

    pub fn errors(&self, sources: &Units) -> Vec<Message> {
        let mut errors = self.messages(&["ERROR: ", "error: "], sources);
        if errors.len() > 1 {
            errors.retain(|error| !error.text.contains("see full log"));
        }
        errors
    }

    /// It failed without finding fault with the design.
    pub fn crash(&self, sources: &Units) -> Option<Diagnostic> {
        (!self.status.success() && self.errors(sources).is_empty()).then(|| {
            let error = Diagnostic::error("E0642", format!("{} broke off ({})", self.program, self.status));
            let last = self.log.lines().rfind(|line| !line.trim().is_empty());
            last.into_iter().fold(error, |error, last| error.note(format!("it last said: {}", last.trim())))
        })
    }

    pub fn explain_one(&self, Message { text, spot }: &Message, sources: &Units) -> Diagnostic {
        let mut error = Diagnostic::error("E0643", format!("{}: {text}", self.program));
        let forms = [("unknown module '", "'"), ("package '", "'"), ("Module `", "' referenced")];
        let missing = forms.iter().find_map(|(before, after)| between(text, before, after));
        if let Some(name) = missing {
            let files = sources.project.file_names(name, text.contains("package"));
            error = error.help(match sources.project.folder_with(&files) {
                Some(folder) => format!("`-y {}` finds it", folder.display()),
                None => "name its file too, or its folder with `-y FOLDER`, or a file list with `-f LIST`".to_owned(),
            });
        }
        sources.mark(error, spot.or_else(|| sources.use_of(missing?)))
    }

    pub fn explain(&self, sources: &Units) -> Vec<Diagnostic> {
        let errors = self.errors(sources).into_iter().take(MOST_ERRORS);
        errors.map(|error| self.explain_one(&error, sources)).chain(self.crash(sources)).collect()
    }

    /// The modules that slang took as tops.
    pub fn roots(&self) -> Vec<String> {
        let lines = self.log.lines().skip_while(|line| !line.starts_with("Top level design units")).skip(1);
        lines.take_while(|line| line.starts_with(' ')).map(|line| line.trim().to_owned()).collect()
    }

    pub fn refused_top(&self) -> bool {
        self.log.contains("is not a valid top-level module")
    }

    /// From the syntax tree that Yosys's own reader prints, a node to a line and indented by its depth.
    pub fn modules(&self, sources: &Units) -> Vec<Module> {
        let lines = self.log.lines().filter(|line| line.trim_start().starts_with("AST_"));
        let nodes: Vec<(usize, &str)> =
            lines.map(|line| (line.len() - line.trim_start().len(), line.trim_start())).collect();
        let (mut modules, mut member_depth, mut port) = (Vec::<Module>::new(), 0, None);
        for (at, &(depth, node)) in nodes.iter().enumerate() {
            let name = between(node, "str='", "'").unwrap_or_default().trim_start_matches("$abstract");
            let (kind, name) = (node.split(' ').next().unwrap_or_default(), name.trim_start_matches('\\').to_owned());
            if kind == "AST_MODULE" {
                let file = between(node, "<", ">").and_then(|place| sources.staged(place.split(':').next()?));
                modules.push(Module { name, file, ..Module::default() });
                member_depth = depth + 2;
                continue;
            }
            let Some(module) = modules.last_mut() else { continue };
            if depth <= member_depth {
                port =
                    (kind == "AST_WIRE" && (node.contains(" input") || node.contains(" output"))).then(|| name.clone());
            }
            match kind {
                "AST_PARAMETER" if depth == member_depth => module.parameters.push(name),
                "AST_CELLTYPE" if name != module.name => module.instantiates.push(name),
                "AST_WIRETYPE" => module.has_typed_port |= port.is_some(),
                "AST_MULTIRANGE" if port.is_some() => {
                    let mut bounds = nodes[at + 2..].iter().filter(|&&(below, _)| below <= depth + 4);
                    let ends_at_zero =
                        |&(_, right): &(usize, &str)| right.starts_with("AST_CONSTANT") && !right.contains(" int=");
                    if !bounds.nth(1).is_some_and(ends_at_zero) {
                        module.tangled_port = port.clone();
                    }
                }
                _ => {}
            }
        }
        modules
    }
}
