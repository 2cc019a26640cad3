//! The language server, over its real standard input and output.

mod editor;
mod libraries;

use serde_json::{Value, json};

use self::editor::{Editor, URI};

const MODEL: &str = "\
model ring;

// How many clients
// there are.
const K = 1 + 2;
processes K;

input  req[proc]; // who asks
output grant[proc];

enum Phase { idle, busy }

process arbiter {
  var turn: proc = uniform(p in proc);

  when req[turn] -> { emit grant[turn]; turn' = next(turn); }
  otherwise      -> { turn' = next(turn); }
}

process client[i] {
  var phase: Phase = idle;
  def waits = phase == busy;
}

property quiet: always forall(q in proc: !client[q].waits);
";

const AUTOMATON: &str = "\
automaton stack;

// The capacity.
const N = 1 + 2;

state depth[n in 0..N] holds 1..n;
start depth[0];

for n in 0..N - 1 {
  on push(fresh n + 1): depth[n] -> depth[n + 1];
  on pop(read n + 1): depth[n + 1] -> depth[n];
}
";

const SWITCH: &str = "\
model switch;
processes 2;

// The outputs.
sort Out = 1 + 1;

input  want[proc, Out], halt;
output served[proc];

process port[o in Out] {
  var order[Out]: 1..2 = shuffle(Out);
  var last: Out? = none;

  // Anyone may win.
  rule serve when !halt && exists(p in proc: want[p, o]) -> {
    emit served[uniform(p in proc where want[p, o])];
    last' = if last == none && order[o] == 1 { o } else { none };
  }
}

// Everybody asks.
load full drives want, halt { for p in proc, o in Out { emit want[p, o]; } }

measure share for i in proc under full: average served[i] at least 4/5;
measure idle: average !exists(p in proc: served[p]);
";

fn message(diagnostic: &Value) -> &str {
    diagnostic["message"].as_str().unwrap()
}

#[test]
fn shows_the_symmetry_on_open_and_on_save() {
    let mut editor = Editor::open(MODEL);
    let verdict = editor.verdict();
    assert!(message(&verdict).starts_with("symmetric under rotations only, order 3\n"), "{verdict}");
    assert_eq!((&MODEL[editor.span(&verdict["range"])], &verdict["severity"]), ("model ring;", &json!(3)));
    let variants = [
        ("next(turn)", "uniform(p in proc)", "symmetric under every renaming of the processes, order 6"),
        ("uniform(p in proc)", "proc(1)", "not symmetric"),
        ("next(turn)", "if id(turn) == 1 { turn } else { uniform(p in proc) }", "symmetric under S2 only, order 2"),
    ];
    for (old, new, expected) in variants {
        editor.change(&MODEL.replace(old, new));
        editor.save();
        let verdict = editor.verdict();
        assert!(message(&verdict).starts_with(expected), "{verdict}");
    }
}

#[test]
fn shows_a_run_time_error_at_its_place() {
    let mut editor = Editor::open(&MODEL.replace("{ turn' = next(turn); }", "{ turn' = proc(id(turn) + 1); }"));
    let error = editor.verdict();
    assert!(error["code"].as_str().unwrap().starts_with("E04"), "{error}");
    assert!(editor.text[editor.span(&error["range"])].contains("id(turn) + 1"));
}

#[test]
fn an_edit_cancels_the_background_work() {
    let endless = "var n: 0..pow(2, 50) = 0; process counter { when n < pow(2, 50) -> { n' = n + 1; } }";
    let mut editor = Editor::open(
        &format!("{MODEL}{endless}")
            .replace("uniform(p in proc)", "proc(1)")
            .replace("emit", "if n < 0 { emit")
            .replace("grant[turn];", "grant[turn]; }"),
    );
    editor.change(MODEL);
    editor.save();
    // The jobs run in turn, so the first has ended by now.
    assert!(message(&editor.verdict()).starts_with("symmetric under rotations"));
    let versions: Vec<_> = editor.reports.iter().map(|report| (&report["version"], &report["diagnostics"])).collect();
    assert_eq!(versions, [(&json!(1), &json!([]))]);
}

#[test]
fn positions_count_utf16_units_in_a_file_with_crlf() {
    let text = MODEL.replace("when req[turn]", "when /* é 𝑥 */ req[trun]").replace('\n', "\r\n");
    let mut editor = Editor::open(&text);
    let errors = editor.diagnostics();
    assert_eq!(
        errors[0]["range"],
        json!({ "start": { "line": 15, "character": 22 }, "end": { "line": 15, "character": 26 } })
    );
    assert_eq!(message(&errors[0]), "unknown name `trun`\nnot declared\nhelp: did you mean `turn`?");
    let fixes = editor.ask("codeAction", "tr^un");
    assert_eq!(fixes[0]["title"], "Replace `trun` with `turn`");
    assert_eq!(editor.edited(&fixes[0]["edit"]["changes"][URI]), text.replace("trun", "turn"));
    assert_eq!(editor.ask("codeAction", "^model"), json!([]));

    let change = json!([{ "range": errors[0]["range"], "text": "turn" }]);
    editor.version += 1;
    editor.notify(
        "textDocument/didChange",
        json!({ "textDocument": { "uri": URI, "version": 2 }, "contentChanges": change }),
    );
    assert!(editor.diagnostics().is_empty());
}

#[test]
fn hover_gives_the_type_the_value_and_the_comment() {
    let mut editor = Editor::open(MODEL);
    assert_eq!(editor.hover("processes ^K"), "const K = 3\n\nHow many clients\nthere are.");
    assert_eq!(editor.hover("when req^"), "input req[proc]\n\nwho asks");
    assert_eq!(editor.hover("].wa^its"), "def waits: bool");
    assert_eq!(editor.hover("== ^busy"), "busy: Phase");
    assert_eq!(editor.hover("client[^q]"), "q: proc");
    assert_eq!(editor.hover("ne^xt("), "next(p)\n\nthe process after p in the ring");
    assert_eq!(editor.hover("other^wise"), "");
}

#[test]
fn finds_definitions_and_references_in_a_half_written_file() {
    let mut editor = Editor::open(&MODEL.replace("otherwise      -> { turn' = next(turn); }", "when req["));
    assert_eq!(editor.diagnostics().len(), 1);
    let definition = editor.ask("definition", "].^waits");
    assert_eq!(editor.span(&definition["range"]).start, editor.text.find("waits").unwrap());
    for method in ["references", "documentHighlight"] {
        let places = editor.ask(method, "var t^urn");
        let words: Vec<_> =
            places.as_array().unwrap().iter().map(|place| &editor.text[editor.span(&place["range"])]).collect();
        assert_eq!(words, ["turn"; 5]);
    }
}

#[test]
fn renames_unless_the_meaning_would_change() {
    let mut editor = Editor::open(MODEL);
    assert_eq!(editor.rename("grant[^turn]", "größe"), Ok(MODEL.replace("turn", "größe")));
    assert_eq!(editor.rename("def ^waits", "turn"), Ok(MODEL.replace("waits", "turn")));
    assert_eq!(editor.ask("prepareRename", "ne^xt("), Value::Null);
    for (name, reason) in
        [("req", "already means"), ("p", "already means"), ("when", "reserved"), ("a b", "not a name")]
    {
        assert!(editor.rename("var ^turn", name).unwrap_err().contains(reason), "{name}");
    }
    editor.change(&format!("{MODEL}def after(p: proc) = p;"));
    assert!(editor.rename("^after", "next").unwrap_err().contains("already means"));
    editor.change(&MODEL.replace("otherwise", "when turn turn turn"));
    assert!(editor.rename("var ^turn", "head").unwrap_err().contains("mend it first"));
}

#[test]
fn completes_what_can_stand_at_the_cursor() {
    let mut editor = Editor::open(MODEL);
    assert_eq!(editor.completions(MODEL, "].waits", "].^)"), " phase waits ");
    assert_eq!(editor.completions(MODEL, "emit grant[turn];", "emit g^ "), " grant ");
    assert_eq!(editor.completions(MODEL, "who asks", "who a^sks"), "  ");
    assert_eq!(editor.completions(MODEL, "processes K;", "schedule ^;"), " any interleaved synchronous ");
    assert_eq!(
        editor.completions(MODEL, "  def waits", "  wh^\n  def waits"),
        " const def init otherwise var when fair rule strong "
    );
    let cases = [
        (
            "when req[turn]",
            "when !^",
            &["req", "turn", "K", "idle", "count", "true"][..],
            &["phase", "p", "q", "emit"][..],
        ),
        ("!client[q].waits", "!req[^]", &["q", "client"], &["turn", "i"]),
        ("phase == busy;", "phase == ^;", &["i", "phase", "busy"], &["turn", "when"]),
        ("{ turn' = next(turn); }", "{ let w = 1; ^ }", &["w", "turn", "emit", "let"], &["when", "count"]),
    ];
    for (old, new, present, absent) in cases {
        let offered = editor.completions(MODEL, old, new);
        let has = |word: &&str| offered.contains(&format!(" {word} "));
        assert!(present.iter().all(has) && !absent.iter().any(has), "{new}: {offered}");
    }
}

#[test]
fn outlines_and_formats() {
    fn names(symbols: &Value) -> String {
        let name = |symbol: &Value| {
            let children = symbol.get("children").map_or(String::new(), |children| format!("({})", names(children)));
            format!("{}{children}", symbol["name"].as_str().unwrap())
        };
        symbols.as_array().unwrap().iter().map(name).collect::<Vec<_>>().join(" ")
    }
    let mut editor = Editor::open(&MODEL.replace(" -> ", "->"));
    let outline = names(&editor.ask("documentSymbol", "^"));
    assert_eq!(outline, "ring K req grant Phase(idle busy) arbiter(turn) client(phase waits) quiet");
    let edits = editor.ask("formatting", "^");
    assert_eq!(editor.edited(&edits), MODEL);
    editor.change(MODEL);
    assert_eq!(editor.ask("formatting", "^"), json!([]));
    editor.change("model  m");
    assert_eq!(editor.ask("formatting", "^"), Value::Null);
}

#[test]
fn knows_sorts_rules_loads_and_measures() {
    let mut editor = Editor::open(SWITCH);
    assert_eq!(editor.hover("last: ^Out?"), "sort Out = 2\n\nThe outputs.");
    assert_eq!(editor.hover("under ^full"), "load full drives want, halt\n\nEverybody asks.");
    assert_eq!(
        editor.hover("rule ^serve"),
        "rule serve when !halt && exists(p in proc: want[p, o])\n\nAnyone may win."
    );
    assert_eq!(editor.hover("measure ^idle"), "measure idle: average !exists(p in proc: served[p])");
    let definition = editor.ask("definition", "under ^full");
    assert_eq!(editor.span(&definition["range"]).start, SWITCH.find("full drives").unwrap());
    for (place, old, new) in
        [("under ^full", "full", "busy"), ("(^Out)", "Out", "Sink"), ("drives ^want", "want", "ask")]
    {
        assert_eq!(editor.rename(place, new), Ok(SWITCH.replace(old, new)));
    }
    assert!(editor.rename("measure ^idle", "share").is_err());
    // The names of measures stand apart from those of signals.
    assert_eq!(editor.rename("measure ^idle", "halt"), Ok(SWITCH.replace("idle", "halt")));

    let outline = editor.ask("documentSymbol", "^model").to_string();
    assert!(["Out", "serve", "full", "share"].iter().all(|name| outline.contains(&format!("\"name\":\"{name}\""))));

    assert_eq!(editor.completions(SWITCH, "under full", "under ^"), " full ");
    assert_eq!(editor.completions(SWITCH, "drives want, halt", "drives want, ^"), " want halt ");
    assert_eq!(editor.completions(&SWITCH.replace("want, halt", "want"), "emit want[p, o];", "emit ^ }"), " want ");
    assert_eq!(editor.completions(SWITCH, "idle: average", "idle: ^"), " average chance delay quantile total ");
    assert!(editor.completions(SWITCH, "last: Out?", "last: ^").contains(" Out "));
    assert!(!editor.completions(SWITCH, "average !", "average ^!").contains(" full "));
    assert!(editor.completions(SWITCH, "measure idle", "^measure idle").contains(" load measure record sort type "));
}

#[test]
fn shows_the_values_of_measures_beside_them() {
    let mut editor = Editor::open(SWITCH);
    assert!(message(&editor.verdict()).starts_with("symmetric under every renaming of each sort, order 4"));
    let found = editor.diagnostics();
    let shown: Vec<_> = found[1..].iter().map(|it| (&SWITCH[editor.span(&it["range"])], message(it))).collect();
    assert_eq!(shown, [("share", "share: 3/4, which breaks `at least 4/5`"), ("idle", "idle: from 0 to 1")]);

    editor.change(&SWITCH.replace("emit want[p, o];", "if id(p) == 1 { emit want[p, o]; }").replace("4/5", "0"));
    editor.save();
    editor.verdict();
    assert_eq!(message(&editor.diagnostics()[1]), "share: 1 for i = 1; 0 for i = 2");

    editor.change(&SWITCH.replace("average served[i]", "total -1 until served[i]"));
    editor.save();
    editor.verdict();
    assert_eq!(editor.diagnostics()[1]["severity"], 1);
}

#[test]
fn serves_automata() {
    let mut editor = Editor::open(AUTOMATON);
    assert!(editor.diagnostics().is_empty());
    assert_eq!(editor.hover("0..^N]"), "const N = 3\n\nThe capacity.");
    assert_eq!(editor.hover("start ^depth"), "state depth[n in 0..N] holds 1..n");
    assert_eq!(
        editor.rename("holds 1..^n", "k"),
        Ok(AUTOMATON.replace("[n in 0..N] holds 1..n", "[k in 0..N] holds 1..k"))
    );
    assert_eq!(editor.rename("start ^depth", "size"), Ok(AUTOMATON.replace("depth", "size")));
    assert_eq!(editor.completions(AUTOMATON, "pop(read n", "pop(^ n"), " fresh new read ");
    assert!(editor.completions(AUTOMATON, "start depth[0]", "start ^").contains(" depth "));
    editor.change(&AUTOMATON.replace("start depth", "start dept"));
    let errors = editor.diagnostics();
    assert_eq!(&editor.text[editor.span(&errors[0]["range"])], "dept");
}

#[test]
fn answers_every_request_while_a_file_is_typed() {
    for text in [MODEL, AUTOMATON] {
        let mut editor = Editor::open("");
        for end in (0..text.len()).step_by(3) {
            editor.change(&text[..end]);
            for method in ["completion", "hover", "documentSymbol", "codeAction"] {
                let answer = editor.try_ask(method, &format!("{}^", &text[..end]), json!({}));
                assert!(answer.is_ok(), "{method} after {end} bytes: {answer:?}");
            }
        }
    }
}

#[test]
fn refuses_bad_requests_and_ends_as_the_protocol_asks() {
    let mut editor = Editor::open(&"(".repeat(200_000));
    assert!(!editor.diagnostics().is_empty());
    assert!(editor.request("workspace/unknown", json!({})).unwrap_err().contains("not served"));
    assert!(
        editor
            .request("textDocument/hover", json!({ "textDocument": { "uri": URI } }))
            .unwrap_err()
            .contains("position")
    );
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": URI } }));
    assert_eq!(editor.ask("hover", "^"), Value::Null);
    assert_eq!(editor.reports.pop().unwrap()["diagnostics"], json!([]));
    assert_eq!(editor.request("shutdown", Value::Null), Ok(Value::Null));
    assert_eq!(editor.exit_code(), Some(0));
    assert_eq!(Editor::open(MODEL).exit_code(), Some(1));
}

#[test]
fn it_can_be_shut_down_before_it_is_told_that_the_client_is_ready() {
    let messages = [
        json!({ "id": 1, "method": "textDocument/hover" }),
        json!({ "id": 2, "method": "initialize", "params": { "capabilities": {} } }),
        json!({ "method": "$/cancelRequest", "params": { "id": 2 } }),
        json!({ "id": 3, "method": "shutdown" }),
        json!({ "method": "exit" }),
    ];
    let framed = messages.map(|mut message| {
        message["jsonrpc"] = "2.0".into();
        format!("Content-Length: {}\r\n\r\n{message}", message.to_string().len())
    });
    let run = crate::support::ptxc_with_input(&["lsp"], framed.concat());
    assert_eq!(run.exit, 0, "{}", run.transcript());
    assert!(run.stdout.contains("-32002") && run.stdout.contains(r#""id":3,"result":null"#), "{}", run.stdout);
}
