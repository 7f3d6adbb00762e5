//! A stand-in for the Hub on this machine, which serves the one model `owner/model`.

use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, ffi::OsStr, thread};
use tempfile::TempDir;

pub const ID: &str = "owner/model";

#[derive(Default)]
pub struct State {
    /// The files of each commit, which branches and tags name too.
    revisions: BTreeMap<String, (String, BTreeMap<String, Vec<u8>>)>,
    /// The model is gated if there is one.
    pub token: Option<&'static str>,
    pub is_down: bool,
    /// The status and the page that it sends in place of any file that it has just described.
    pub failure: Option<(u16, &'static str)>,
    /// The method and the path of each request.
    pub requests: Vec<String>,
}

/// While it lives, the environment leads to it and to an empty cache.
pub struct Hub {
    state: Arc<Mutex<State>>,
    pub home: TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Hub {
    pub fn start() -> io::Result<Hub> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let (hub, listener) =
            (Hub { state: Arc::default(), home: tempfile::tempdir()?, _turn }, TcpListener::bind("127.0.0.1:0")?);
        for (name, _) in env::vars_os() {
            if ["HF_", "HUGGINGFACE_"].iter().any(|start| name.to_string_lossy().starts_with(start)) {
                // SAFETY: as in `Hub::set`.
                unsafe { env::remove_var(name) };
            }
        }
        hub.set("HF_ENDPOINT", format!("http://{}", listener.local_addr()?));
        hub.set("HF_HOME", hub.home.path());
        hub.set("NO_PROXY", "127.0.0.1");
        let state = hub.state.clone();
        thread::spawn(move || listener.incoming().for_each(|stream| drop(stream.and_then(|it| serve(&state, it)))));
        Ok(hub)
    }

    pub fn set(&self, name: &str, value: impl AsRef<OsStr>) {
        // SAFETY: no other client runs now, and the other tests read the environment only through `std`, which locks it.
        unsafe { env::set_var(name, value) };
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Points `branch` to a new commit of these files, and gives its hash.
    pub fn commit(&self, branch: &str, files: &[(&str, &[u8])]) -> String {
        let commit = format!("{:040x}", hash(files));
        let files: BTreeMap<_, _> = files.iter().map(|&(name, bytes)| (name.to_owned(), bytes.to_vec())).collect();
        for revision in [branch, &commit] {
            self.state().revisions.insert(revision.to_owned(), (commit.clone(), files.clone()));
        }
        commit
    }
}

/// What the cache calls a file of these bytes.
pub fn tag(bytes: &[u8]) -> String {
    format!("{:x}", hash(bytes))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn serve(state: &Mutex<State>, mut stream: TcpStream) -> io::Result<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let lines: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let Some((request, _)) = lines.first().and_then(|line| line.rsplit_once(' ')) else { return Ok(()) };
    let mut state = state.lock().unwrap();
    state.requests.push(request.to_owned());
    let (status, headers, body) = state.answer(request, &|header| lines.iter().any(|line| line == header));
    write!(stream, "HTTP/1.1 {status} \r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n", body.len())?;
    if request.starts_with("GET") { stream.write_all(&body) } else { Ok(()) }
}

impl State {
    fn answer(&self, request: &str, has: &dyn Fn(&str) -> bool) -> (u16, String, Vec<u8>) {
        let refusal = |status, code| (status, format!("x-error-code: {code}\r\n"), Vec::new());
        if self.is_down {
            return refusal(503, "");
        }
        if let Some((status, page)) = self.failure.filter(|_| request.starts_with("GET")) {
            return (status, String::new(), page.into());
        }
        let listed = request.split_once(&format!(" /api/models/{ID}/tree/"));
        if let Some((_, files)) = listed.and_then(|(_, rest)| self.revisions.get(rest.split('?').next()?)) {
            let entry = |(path, bytes): (_, &Vec<u8>)| json!({ "type": "file", "path": path, "oid": tag(bytes), "size": bytes.len() });
            return (200, String::new(), Value::from_iter(files.iter().map(entry)).to_string().into());
        }
        let Some((_, path)) = request.split_once(&format!(" /{ID}/resolve/")) else {
            return refusal(401, "RepoNotFound");
        };
        if self.token.is_some_and(|token| !has(&format!("authorization: Bearer {token}"))) {
            return refusal(401, "GatedRepo");
        }
        let (revision, name) = path.split_once('/').unwrap_or_default();
        let Some((commit, files)) = self.revisions.get(&revision.replace("%2F", "/")) else {
            return refusal(404, "RevisionNotFound");
        };
        let headers = format!("x-repo-commit: {commit}\r\n");
        let Some(bytes) = files.get(name) else { return (404, headers, Vec::new()) };
        let tag = format!("\"{}\"", tag(bytes));
        let is_known = has(&format!("if-none-match: {tag}"));
        (
            if is_known { 304 } else { 200 },
            format!("{headers}etag: {tag}\r\n"),
            if is_known { Vec::new() } else { bytes.clone() },
        )
    }
}
