//! A client of the protocol with one file at hand.

use std::io::BufReader;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::support::command;

pub const URI: &str = "file:///models/test.ptx";

pub struct Editor {
    server: Child,
    messages: Receiver<Message>,
    /// Diagnostics that came while a response was awaited.
    pub reports: Vec<Value>,
    /// The methods that the server has asked for.
    pub wishes: Vec<String>,
    pub uri: String,
    pub text: String,
    pub version: i32,
}

impl Editor {
    pub fn open(text: &str) -> Editor {
        let mut editor = Editor::start(json!({ "capabilities": {} }));
        editor.show(URI, text);
        editor
    }

    pub fn start(parameters: Value) -> Editor {
        let mut server = command();
        server.arg("lsp").env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, messages)) = (BufReader::new(server.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut output).unwrap()).all(|message| sender.send(message).is_ok())
        });
        let (uri, text) = Default::default();
        let mut editor = Editor { server, messages, reports: Vec::new(), wishes: Vec::new(), uri, text, version: 0 };
        assert_eq!(editor.request("initialize", parameters).unwrap()["serverInfo"]["name"], "ptxc");
        editor.notify("initialized", json!({}));
        editor
    }

    /// Opens a file, which becomes the one at hand.
    pub fn show(&mut self, uri: &str, text: &str) {
        (self.uri, self.text, self.version) = (uri.to_owned(), text.to_owned(), self.version + 1);
        let document = json!({ "uri": uri, "languageId": "ptxc", "version": self.version, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    fn send(&mut self, message: impl Into<Message>) {
        message.into().write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.to_owned(), params));
    }

    /// A response, or else `None` after noting the diagnostics that came.
    fn receive(&mut self) -> Option<Result<Value, String>> {
        match self.messages.recv_timeout(Duration::from_secs(60)).expect("the server answers") {
            Message::Response(response) => return Some(response.response_result.map_err(|error| error.message)),
            Message::Notification(report) => self.reports.push(report.params),
            Message::Request(request) => self.wishes.push(request.method),
        }
        None
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.send(Request::new(1.into(), method.to_owned(), params));
        std::iter::repeat_with(|| self.receive()).flatten().next().unwrap()
    }

    /// The next diagnostics of the current version.
    pub fn diagnostics(&mut self) -> Vec<Value> {
        loop {
            if let Some(at) = self.reports.iter().position(|report| report["version"] == self.version) {
                return self.reports.remove(at)["diagnostics"].as_array().unwrap().clone();
            }
            self.receive();
        }
    }

    /// What follows the compiler's diagnostics after an open or a save.
    pub fn verdict(&mut self) -> Value {
        assert_eq!(self.diagnostics(), [json!(null); 0]);
        self.diagnostics().remove(0)
    }

    pub fn change(&mut self, text: &str) {
        (self.text, self.version) = (text.to_owned(), self.version + 1);
        let document = json!({ "uri": self.uri, "version": self.version });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [{ "text": text }] }),
        );
    }

    pub fn save(&mut self) {
        self.notify("textDocument/didSave", json!({ "textDocument": { "uri": self.uri } }));
    }

    fn position(&self, offset: usize) -> Value {
        let before = &self.text[..offset];
        json!({ "line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().encode_utf16().count() })
    }

    fn offset(&self, position: &Value) -> usize {
        let mut offsets = self.text.char_indices().map(|(offset, _)| offset).chain([self.text.len()]);
        offsets.find(|&offset| self.position(offset) == *position).unwrap()
    }

    pub fn span(&self, range: &Value) -> std::ops::Range<usize> {
        self.offset(&range["start"])..self.offset(&range["end"])
    }

    /// Asks at the `^` in `place`, which is otherwise a piece of the text.
    pub fn try_ask(&mut self, method: &str, place: &str, mut params: Value) -> Result<Value, String> {
        let position = self.position(self.text.find(&place.replace('^', "")).expect(place) + place.find('^').unwrap());
        params["textDocument"] = json!({ "uri": self.uri });
        params["range"] = json!({ "start": position, "end": position });
        params["position"] = position;
        self.request(&format!("textDocument/{method}"), params)
    }

    pub fn ask(&mut self, method: &str, place: &str) -> Value {
        self.try_ask(method, place, json!({ "context": { "includeDeclaration": true } })).unwrap()
    }

    pub fn hover(&mut self, place: &str) -> String {
        self.ask("hover", place)["contents"]["value"]
            .as_str()
            .unwrap_or_default()
            .replace("```ptxc\n", "")
            .replace("\n```", "")
    }

    pub fn edited(&self, edits: &Value) -> String {
        let mut text = self.text.clone();
        for edit in edits.as_array().unwrap().iter().rev() {
            text.replace_range(self.span(&edit["range"]), edit["newText"].as_str().unwrap());
        }
        text
    }

    pub fn rename(&mut self, place: &str, name: &str) -> Result<String, String> {
        self.try_ask("rename", place, json!({ "newName": name })).map(|edit| self.edited(&edit["changes"][&self.uri]))
    }

    /// What is offered after `old` in `text` is replaced by `new`, which holds the `^`.
    pub fn completions(&mut self, text: &str, old: &str, new: &str) -> String {
        self.change(&text.replacen(old, &new.replace('^', ""), 1));
        let items = self.ask("completion", new);
        format!(
            " {} ",
            items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
        )
    }

    pub fn exit_code(mut self) -> Option<i32> {
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
