//! Structure, components and files that import each other.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::editor::Editor;
use super::message;

const PARTS: &str = "\
library parts;

// Some work.
record Job { size: 1..2, place: Place }
record Place { row: 0..1 }

// Keeps what it is given.
component Buffer(T: type, DEPTH: const, offered: T?) {
  const ROOM = DEPTH;
  var held: queue(ROOM) of T = [];
  def first = head(held);

  when offered != none && len(held) < ROOM -> { held' = push(held, offered); }
}

def owner(T: type, thing: T) = thing.who;
";

const MODEL: &str = "\
model m;
import arbiters;
import \"lib/parts.ptx\";
processes 2;
sort Bank = 2;
input req[proc];
record Note { who: proc }
process top = RoundRobin(Bank, [b in Bank: true], true);
process leaf = RoundRobin(proc, req, true);
process buffer = Buffer(Job, 2, Job(size: 1, place: Place(row: 0)));
property p: always buffer.first == none || buffer.first.size == 1 || owner(Note, Note(who: proc(1))) == leaf.winner;
";

const OTHER: &str = "model other;\nimport \"../lib/parts.ptx\";\nprocesses 1;\nprocess c = Buffer(bool, 1, true);\n";

/// The three files above, on disk.
struct Project(TempDir);

impl Project {
    fn new() -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        ["lib", "more"].iter().for_each(|folder| fs::create_dir(project.0.path().join(folder)).unwrap());
        for (name, text) in [("m.ptx", MODEL), ("lib/parts.ptx", PARTS), ("more/other.ptx", OTHER)] {
            project.write(name, text);
        }
        project
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn uri(&self, name: &str) -> String {
        format!("file://{}/{name}", self.0.path().canonicalize().unwrap().display())
    }

    fn editor(&self, name: &str) -> Editor {
        let capabilities = json!({ "workspace": { "didChangeWatchedFiles": { "dynamicRegistration": true } } });
        let mut editor = Editor::start(json!({ "capabilities": capabilities, "rootUri": self.uri("") }));
        editor.show(&self.uri(name), &fs::read_to_string(self.0.path().join(name)).unwrap());
        editor
    }
}

fn file_name(uri: &str) -> &str {
    uri.rsplit('/').next().unwrap()
}

/// The lines, from 1, of each file's edits.
fn renamed(editor: &mut Editor, place: &str, name: &str) -> Result<String, String> {
    let edit = editor.try_ask("rename", place, json!({ "newName": name }))?;
    let line = |edit: &Value| edit["range"]["start"]["line"].as_u64().unwrap() + 1;
    let files = edit["changes"].as_object().unwrap().iter();
    let lines = files.map(|(uri, edits)| (file_name(uri), edits.as_array().unwrap().iter().map(line).collect()));
    Ok(format!("{:?}", lines.collect::<BTreeMap<_, Vec<_>>>()).replace('"', ""))
}

/// The errors that the file at hand has once the server has read all that was sent.
fn errors(editor: &mut Editor) -> Vec<Value> {
    editor.ask("hover", "^");
    let report = editor.reports.iter().rfind(|report| report["uri"] == *editor.uri).unwrap();
    report["diagnostics"].as_array().unwrap().iter().filter(|it| it["severity"] == 1).cloned().collect()
}

#[test]
fn hover_and_definition_follow_imports() {
    let project = Project::new();
    let mut editor = project.editor("m.ptx");
    assert_eq!(errors(&mut editor), [json!(null); 0]);
    for (place, file, line) in [
        ("Buffer(^Job", "parts.ptx", 3),
        ("first.^size", "parts.ptx", 3),
        ("Place(^row", "parts.ptx", 4),
        ("buffer.^first", "parts.ptx", 10),
        ("\"lib/^parts", "parts.ptx", 0),
        ("import ^arbiters", "arbiters.ptx", 0),
    ] {
        let found = editor.ask("definition", place);
        assert_eq!((file_name(found["uri"].as_str().unwrap()), &found["range"]["start"]["line"]), (file, &json!(line)));
    }
    assert!(editor.hover("Buffer(^Job").ends_with("Some work."));
    assert!(editor.hover("= ^RoundRobin").contains("from just past the last winner"));
    assert!(editor.hover("leaf.^winner").starts_with("def winner: proc?\n\nThe one that is chosen"));
    assert_eq!(
        editor.hover("^buffer.first"),
        "process buffer = Buffer(T: type, DEPTH: const, offered: T?)\n\nKeeps what it is given."
    );
}

#[test]
fn the_standard_library_can_be_read_but_not_renamed() {
    let project = Project::new();
    let mut editor = project.editor("m.ptx");
    assert!(editor.rename("= ^RoundRobin", "Ring").unwrap_err().contains("standard library"));
    let copy = editor.ask("definition", "leaf.^winner")["uri"].as_str().unwrap().to_owned();
    editor.show(&copy, include_str!("../../../library/arbiters.ptx"));
    assert_eq!(editor.diagnostics(), [json!(null); 0]);
    let uses = editor.ask("references", "component ^RoundRobin");
    assert_eq!(uses.as_array().unwrap().iter().filter(|it| it["uri"] == *project.uri("m.ptx")).count(), 2);
    assert!(editor.rename("component ^RoundRobin", "Ring").is_err());
}

#[test]
fn a_library_on_its_own_is_shown_as_it_is_written() {
    let project = Project::new();
    let mut editor = project.editor("lib/parts.ptx");
    assert_eq!(editor.diagnostics(), [json!(null); 0]);
    assert_eq!(editor.hover("= ^DEPTH"), "DEPTH: const");
    assert_eq!(editor.hover("queue(^ROOM"), "const ROOM = DEPTH");
    assert_eq!(editor.hover("head(^held"), "var held: queue(ROOM) of T");
    assert_eq!(editor.hover("when ^offered"), "offered: T?");
    assert!(editor.completions(PARTS, "when offered", "when ^").contains(" T DEPTH offered ROOM held first "));
    assert!(editor.completions(PARTS, "owner(T: type", "owner(T: ^").contains(" queue sort type "));
    editor.change(&PARTS.replace("head(held)", "head(hold)"));
    assert!(message(&errors(&mut editor)[0]).contains("did you mean `held`?"));
}

#[test]
fn references_and_rename_reach_every_file() {
    let project = Project::new();
    let (mut model, mut library) = (project.editor("m.ptx"), project.editor("lib/parts.ptx"));
    let everywhere = Ok("{m.ptx: [10], other.ptx: [4], parts.ptx: [8]}".to_owned());
    assert_eq!(renamed(&mut model, "= ^Buffer", "Store"), everywhere);
    assert_eq!(renamed(&mut library, "component ^Buffer", "Store"), everywhere);
    assert_eq!(library.ask("references", "component ^Buffer").as_array().unwrap().len(), 3);
    assert_eq!(renamed(&mut model, "first.^size", "length").unwrap(), "{m.ptx: [10, 11], parts.ptx: [4]}");
    assert_eq!(renamed(&mut library, "def ^first", "oldest").unwrap(), "{m.ptx: [11, 11], parts.ptx: [11]}");
    assert_eq!(renamed(&mut library, "^DEPTH:", "SIZE").unwrap(), "{parts.ptx: [8, 9]}");
    // The library reads this field of whatever it is given.
    assert_eq!(renamed(&mut model, "{ ^who", "from").unwrap(), "{m.ptx: [7, 11], parts.ptx: [16]}");

    assert!(renamed(&mut library, "component ^Buffer", "c").unwrap_err().contains("other.ptx"));
    project.write("more/other.ptx", &OTHER.replace("= Buffer(", "= new Buffer("));
    assert!(renamed(&mut library, "component ^Buffer", "Store").unwrap_err().contains("mend it first"));
}

#[test]
fn a_model_is_checked_again_when_its_library_changes() {
    let project = Project::new();
    let (mut editor, library) = (project.editor("m.ptx"), project.uri("lib/parts.ptx"));
    let broken = PARTS.replace("row: 0..1", "row: 1..0");
    assert!(errors(&mut editor).is_empty());
    assert_eq!(editor.wishes, ["client/registerCapability"]);

    let document = json!({ "uri": library, "languageId": "ptxc", "version": 1, "text": broken });
    editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
    let error = errors(&mut editor).remove(0);
    assert!(message(&error).contains("parts.ptx, line 5"), "{error}");
    assert_eq!(&MODEL[editor.span(&error["range"])], "Job");
    assert_eq!(error["relatedInformation"][0]["location"]["uri"], *library);
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": library } }));
    assert!(errors(&mut editor).is_empty());

    fs::remove_file(project.0.path().join("lib/parts.ptx")).unwrap();
    assert_eq!(errors(&mut editor)[0]["code"], "E0208");
    project.write("lib/parts.ptx", PARTS);
    editor.reports.clear();
    editor.notify("workspace/didChangeWatchedFiles", json!({ "changes": [{ "uri": library, "type": 1 }] }));
    while !editor.diagnostics().iter().any(|it| message(it).contains("symmetr")) {}
}

#[test]
fn completes_members_fields_components_and_imports() {
    let project = Project::new();
    let mut editor = project.editor("m.ptx");
    for (old, new, offered) in [
        ("leaf.winner", "leaf.^", " turn winner "),
        ("first.size", "first.^", " size place "),
        ("first.size", "first.place.^", " row "),
        ("buffer.first.size", "head(buffer.held).^", " size place "),
        ("size: 1, place: Place(row: 0)", "size: 1, ^", " place "),
        ("\"lib/parts.ptx\"", "\"lib/^\"", " parts.ptx "),
        ("import arbiters", "import ^", " arbiters "),
    ] {
        assert_eq!(editor.completions(MODEL, old, new), offered, "{new}");
    }
    let components = editor.completions(MODEL, "top = RoundRobin(Bank, [b in Bank: true], true)", "top = ^");
    assert!(components.contains(" LeastRecent ") && components.contains(" Buffer ") && !components.contains("Job"));
}

#[test]
fn shows_the_parameter_that_is_being_written() {
    let project = Project::new();
    let mut editor = project.editor("m.ptx");
    for (place, parameter) in [("Bank: ^true]", "asks[S]: bool"), ("Place(^row", "offered: T?"), ("owner(^", "T: type")]
    {
        let help = editor.ask("signatureHelp", place);
        let position = help["activeParameter"].as_u64().unwrap() as usize;
        assert_eq!(help["signatures"][0]["parameters"][position]["label"], parameter);
    }
    assert_eq!(editor.ask("signatureHelp", "^processes"), Value::Null);
}

#[test]
fn answers_every_request_while_they_are_typed() {
    let project = Project::new();
    for (name, text) in [("m.ptx", MODEL), ("lib/parts.ptx", PARTS)] {
        let mut editor = project.editor(name);
        for end in (0..text.len()).step_by(3) {
            editor.change(&text[..end]);
            for method in ["completion", "hover", "signatureHelp", "references", "documentSymbol"] {
                let answer = editor.try_ask(method, &format!("{}^", &text[..end]), json!({}));
                assert!(answer.is_ok(), "{method} after {end} bytes: {answer:?}");
            }
        }
    }
}
