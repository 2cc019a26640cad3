//! The message loop: which files are open, and which request goes where.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, mpsc};

use gen_lsp_types::{self as lsp, TextDocumentContentChangeEvent as Change, Uri};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::document::Document;
use super::positions::Lines;
use super::workspace::Workspace;
use super::{files, verdict};
use crate::diagnostic::Source;
use crate::limits::Progress;

fn capabilities() -> Value {
    json!({
        "textDocumentSync": { "openClose": true, "change": 1, "save": true },
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "documentHighlightProvider": true,
        "renameProvider": { "prepareProvider": true },
        "completionProvider": { "triggerCharacters": ["."] },
        "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
        "documentSymbolProvider": true,
        "documentFormattingProvider": true,
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
    })
}

/// Sends diagnostics from either thread.
pub struct Publisher<'a> {
    connection: &'a Connection,
    /// Held from the look at a job's flag until its result is sent, so that it cannot overtake a newer one.
    turn: Mutex<()>,
}

impl<'a> Publisher<'a> {
    pub fn new(connection: &'a Connection) -> Publisher<'a> {
        Publisher { connection, turn: Mutex::default() }
    }

    fn publish(&self, report: lsp::PublishDiagnosticsParams, job: Option<&Progress>) {
        let _turn = self.turn.lock();
        if job.is_none_or(|job| !job.cancelled.load(Relaxed)) {
            let notification = Notification::new("textDocument/publishDiagnostics".to_owned(), report);
            // A client that has gone ends the message loop.
            let _ = self.connection.sender.send(notification.into());
        }
    }
}

pub struct Job {
    document: Arc<Document>,
    progress: Arc<Progress>,
}

impl Job {
    pub fn run(self, publisher: &Publisher) {
        let analysis = &self.document.analysis;
        if let Some(model) = analysis.model.as_ref().filter(|_| !self.progress.cancelled.load(Relaxed)) {
            let publish = |findings: &[_]| publisher.publish(self.document.report(findings), Some(&self.progress));
            verdict::judge(model, analysis.file.items[0].span, self.progress.clone(), &publish);
        }
    }
}

/// An open file. Replacing or dropping it cancels its background work.
struct Open {
    version: i32,
    source: Arc<Source>,
    /// Made when it is first needed, so that a burst of edits is compiled once.
    document: Option<Arc<Document>>,
    /// Once the document has been given one.
    job: Option<Arc<Progress>>,
}

impl Open {
    fn cancel(&mut self) {
        if let Some(job) = self.job.take() {
            job.cancelled.store(true, Relaxed);
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.cancel();
    }
}

/// The parameters of every request that is served, each of which has some of them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Query {
    text_document: lsp::TextDocumentIdentifier,
    position: Option<lsp::Position>,
    range: Option<lsp::Range>,
    new_name: Option<String>,
    #[serde(default)]
    context: Value,
    #[serde(skip)]
    workspace: Workspace,
}

type Refusal = (ErrorCode, String);

fn read<T: DeserializeOwned>(params: Value) -> Result<T, Refusal> {
    serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))
}

fn required<T>(parameter: Option<T>, name: &str) -> Result<T, Refusal> {
    parameter.ok_or_else(|| (ErrorCode::InvalidParams, format!("missing field `{name}`")))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// No `initialize` has come.
    Waiting,
    Serving,
    ShuttingDown,
}

pub struct Server<'a> {
    publisher: &'a Publisher<'a>,
    jobs: mpsc::Sender<Job>,
    open: HashMap<Uri, Open>,
    folders: Vec<PathBuf>,
    /// Whether the client can be asked to report changes on disk.
    can_watch: bool,
    phase: Phase,
}

impl<'a> Server<'a> {
    pub fn new(publisher: &'a Publisher, jobs: mpsc::Sender<Job>) -> Server<'a> {
        Server { publisher, jobs, open: HashMap::new(), folders: Vec::new(), can_watch: false, phase: Phase::Waiting }
    }

    /// Serves until the client leaves, and says whether it asked for a shutdown first.
    pub fn run(mut self) -> bool {
        let connection = self.publisher.connection;
        for message in &connection.receiver {
            match message {
                Message::Request(Request { id, method, params }) => {
                    let response = match self.answer(&method, params) {
                        Ok(result) => Response::new_ok(id, result),
                        Err((code, reason)) => Response::new_err(id, code as i32, reason),
                    };
                    let _ = connection.sender.send(response.into());
                }
                Message::Notification(Notification { method, .. }) if method == "exit" => break,
                Message::Notification(_) if self.phase == Phase::Waiting => {}
                Message::Notification(Notification { method, params }) => {
                    if let Err((_, reason)) = self.notice(&method, params) {
                        eprintln!("ptxc lsp: ignored {method}: {reason}");
                    }
                }
                Message::Response(_) => {}
            }
            if connection.receiver.is_empty() {
                self.uris().iter().for_each(|uri| _ = self.document(uri));
            }
        }
        self.phase == Phase::ShuttingDown
    }

    fn uris(&self) -> Vec<Uri> {
        self.open.keys().cloned().collect()
    }

    fn workspace(&self) -> Workspace {
        let on_disk = |(uri, open): (&Uri, &Open)| {
            Some((crate::files::real_path(&files::path_of(uri)?)?, (uri.clone(), open.source.clone())))
        };
        Workspace { folders: self.folders.clone(), open: self.open.iter().filter_map(on_disk).collect() }
    }

    /// The file's current version, with those of its libraries. Compiling it publishes its diagnostics.
    fn document(&mut self, uri: &Uri) -> Option<Arc<Document>> {
        let workspace = self.workspace();
        let open = self.open.get_mut(uri)?;
        if open.document.take_if(|document| document.is_stale(&workspace)).is_some() {
            open.cancel();
        }
        let document = open.document.get_or_insert_with(|| {
            let document = Document::new(uri.clone(), open.version, open.source.text.clone(), &workspace);
            self.publisher.publish(document.report(&[]), None);
            Arc::new(document)
        });
        Some(document.clone())
    }

    fn store(&mut self, uri: Uri, version: i32, source: Arc<Source>) {
        self.open.insert(uri, Open { version, source, document: None, job: None });
    }

    fn judge(&mut self, uri: &Uri) {
        if let Some(document) = self.document(uri)
            && let Some(open) = self.open.get_mut(uri)
        {
            open.cancel();
            let _ = self.jobs.send(Job { document, progress: open.job.insert(Arc::default()).clone() });
        }
    }

    /// After a library may have come to rest: judges again the models that have lost their verdict.
    fn judge_importers(&mut self) {
        for uri in self.uris() {
            if self.document(&uri).is_some_and(|document| document.imports_files()) && self.open[&uri].job.is_none() {
                self.judge(&uri);
            }
        }
    }

    fn watch(&self) {
        let watchers = json!({ "watchers": [{ "globPattern": "**/*.{ptx,ptxc}" }] });
        let wish = json!({ "id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": watchers });
        let request =
            Request::new(0.into(), "client/registerCapability".to_owned(), json!({ "registrations": [wish] }));
        let _ = self.publisher.connection.sender.send(request.into());
    }

    fn notice(&mut self, method: &str, params: Value) -> Result<(), Refusal> {
        match method {
            "textDocument/didOpen" => {
                let opened = read::<lsp::DidOpenTextDocumentParams>(params)?.text_document;
                self.store(opened.uri.clone(), opened.version, Source::new("", opened.text));
                self.judge(&opened.uri);
            }
            "textDocument/didChange" => {
                let changed: lsp::DidChangeTextDocumentParams = read(params)?;
                let uri = changed.text_document.text_document_identifier.uri;
                if let Some(open) = self.open.get(&uri) {
                    let source = changed.content_changes.into_iter().fold(open.source.clone(), apply);
                    self.store(uri, changed.text_document.version, source);
                }
            }
            "textDocument/didSave" => {
                self.judge(&read::<Query>(params)?.text_document.uri);
                self.judge_importers();
            }
            "initialized" if self.can_watch => self.watch(),
            "workspace/didChangeWatchedFiles" => self.judge_importers(),
            "textDocument/didClose" => {
                let uri = read::<Query>(params)?.text_document.uri;
                self.open.remove(&uri);
                self.publisher
                    .publish(lsp::PublishDiagnosticsParams { uri, version: None, diagnostics: Vec::new() }, None);
                self.judge_importers();
            }
            _ => {}
        }
        Ok(())
    }

    fn answer(&mut self, method: &str, params: Value) -> Result<Value, Refusal> {
        match (self.phase, method) {
            (Phase::ShuttingDown, _) => {
                return Err((ErrorCode::InvalidRequest, "the server is shutting down".to_owned()));
            }
            (Phase::Waiting, "initialize") => {
                self.phase = Phase::Serving;
                let folders = params["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
                let folders = folders.chain([&params["rootUri"]]).filter_map(Value::as_str);
                self.folders = folders.filter_map(|uri| files::path_of(&Uri(uri.to_owned()))).collect();
                self.folders.dedup();
                self.can_watch =
                    params["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true;
                let about = json!({ "name": "ptxc", "version": env!("CARGO_PKG_VERSION") });
                return Ok(json!({ "capabilities": capabilities(), "serverInfo": about }));
            }
            (Phase::Waiting, _) => return Err((ErrorCode::ServerNotInitialized, "send `initialize` first".to_owned())),
            (Phase::Serving, "shutdown") => {
                self.phase = Phase::ShuttingDown;
                self.open.clear();
                return Ok(Value::Null);
            }
            (Phase::Serving, _) => {}
        }
        let handle = handler(method).ok_or_else(|| (ErrorCode::MethodNotFound, format!("{method} is not served")))?;
        let query = Query { workspace: self.workspace(), ..read(params)? };
        self.document(&query.text_document.uri).map_or(Ok(Value::Null), |document| handle(&document, query))
    }
}

impl Query {
    fn offset(&self, document: &Document) -> Result<u32, Refusal> {
        Ok(document.lines.offset(required(self.position, "position")?))
    }
}

type Handler = fn(&Document, Query) -> Result<Value, Refusal>;

fn handler(method: &str) -> Option<Handler> {
    Some(match method.strip_prefix("textDocument/")? {
        "hover" => |document, query| Ok(json!(document.hover(query.offset(document)?))),
        "definition" => |document, query| Ok(json!(document.definition(query.offset(document)?))),
        "references" => |document, query| {
            let with_declaration = query.context["includeDeclaration"] == true;
            Ok(json!(query.workspace.references(document, query.offset(document)?, with_declaration)))
        },
        "signatureHelp" => |document, query| Ok(json!(document.signature_help(query.offset(document)?))),
        "documentHighlight" => |document, query| Ok(json!(document.highlights(query.offset(document)?))),
        "completion" => |document, query| Ok(json!(document.completions(query.offset(document)?))),
        "prepareRename" => |document, query| Ok(json!(document.prepare_rename(query.offset(document)?))),
        "rename" => |document, query| {
            let edit = query.workspace.rename(
                document,
                query.offset(document)?,
                required(query.new_name.as_ref(), "newName")?,
            );
            edit.map(|edit| json!(edit)).map_err(|reason| (ErrorCode::RequestFailed, reason))
        },
        "codeAction" => |document, query| Ok(json!(document.quick_fixes(required(query.range, "range")?))),
        "documentSymbol" => |document, _| Ok(json!(document.outline())),
        "formatting" => |document, _| Ok(json!(document.formatting())),
        _ => return None,
    })
}

/// The server asks for whole texts, but a client that sends ranges is understood.
fn apply(source: Arc<Source>, change: Change) -> Arc<Source> {
    match change {
        Change::TextDocumentContentChangeWholeDocument(whole) => Source::new("", whole.text),
        Change::TextDocumentContentChangePartial(part) => {
            let (lines, mut text) = (Lines::new(&source), source.text.clone());
            let [start, end] = [part.range.start, part.range.end].map(|position| lines.offset(position) as usize);
            text.replace_range(start..end.max(start), &part.text);
            Source::new("", text)
        }
    }
}
