//! The downloader against local servers. `embed` asks for `tokenizer.json` first, and stops when
//! that is not a tokenizer, so each run fetches one file.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use tempfile::TempDir;

const REPOSITORY: &str = "models--sentence-transformers--all-MiniLM-L6-v2";
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const CONTENT: &str = "not a tokenizer";
const TOKEN: &str = "hf_made_up";

/// An HTTP server that records the head of each request. As a proxy, it answers within the tunnel.
struct Server {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn new(respond: impl Fn(&str) -> String + Send + 'static) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Server { url, requests: Arc::default() };
        let requests = Arc::clone(&server.requests);
        thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let mut request = read_head(&stream);
                if request.starts_with("CONNECT") {
                    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
                    request = read_head(&stream);
                }
                let response = respond(&request);
                requests.lock().unwrap().push(request);
                stream.write_all(response.as_bytes()).unwrap();
            }
        });
        server
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    /// For each request, whether it had the token.
    fn tokens(&self) -> Vec<bool> {
        self.requests().iter().map(|request| request.contains(&format!("Bearer {TOKEN}"))).collect()
    }
}

fn read_head(stream: &TcpStream) -> String {
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

fn response(status: u16, headers: &[String], body: &str) -> String {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    format!("HTTP/1.1 {status} -\r\nConnection: close\r\n{headers}\r\n{body}")
}

/// A hub that has the file.
fn serve_file(request: &str) -> String {
    let length = format!("Content-Length: {}", CONTENT.len());
    match request.starts_with("HEAD") {
        true => response(200, &[length, format!("X-Repo-Commit: {COMMIT}")], ""),
        false => response(200, &[length], CONTENT),
    }
}

/// A home folder, and no settings but those of a test.
struct User(TempDir);

impl User {
    fn new() -> User {
        User(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs `embed` in the home folder, and gives its error.
    fn run(&self, hub: &Server, variables: &[(&str, &str)]) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_embed"));
        command.arg("text").current_dir(&self.0).env_clear();
        command.env("HOME", self.0.path()).env("HF_HOME", "hf").env("HF_ENDPOINT", &hub.url);
        String::from_utf8(command.envs(variables.iter().copied()).output().unwrap().stderr).unwrap()
    }

    /// The file, looked up as every client does.
    fn cached(&self, cache: &str) -> Option<String> {
        let repository = self.path(cache).join(REPOSITORY);
        let commit = fs::read_to_string(repository.join("refs/main")).ok()?;
        fs::read_to_string(repository.join("snapshots").join(commit).join("tokenizer.json")).ok()
    }
}

#[test]
fn a_file_is_downloaded_once_to_the_cache_that_the_variables_name() {
    for (variables, cache) in [
        (&[][..], "hf/hub"),
        (&[("HF_HUB_CACHE", "models")], "models"),
        (&[("HF_HOME", ""), ("XDG_CACHE_HOME", "xdg")], "xdg/huggingface/hub"),
    ] {
        let (user, hub) = (User::new(), Server::new(serve_file));
        user.run(&hub, variables);
        user.run(&hub, variables);
        assert_eq!(user.cached(cache).as_deref(), Some(CONTENT));
        assert_eq!(hub.tokens(), [false, false]);
    }
}

#[test]
fn offline_it_reads_the_cache_and_makes_no_request() {
    let (user, hub) = (User::new(), Server::new(serve_file));
    assert!(user.run(&hub, &[("HF_HUB_OFFLINE", "1")]).contains("HF_HUB_OFFLINE is set"));

    let repository = user.path("hf/hub").join(REPOSITORY);
    for (name, text) in
        [("refs/main", COMMIT), (&format!("snapshots/{COMMIT}/tokenizer.json"), CONTENT)]
    {
        fs::create_dir_all(repository.join(name).parent().unwrap()).unwrap();
        fs::write(repository.join(name), text).unwrap();
    }
    assert!(!user.run(&hub, &[("HF_HUB_OFFLINE", "TRUE")]).contains("cannot download"));
    assert!(hub.requests().is_empty());
}

#[test]
fn the_token_goes_to_the_hub_and_not_to_its_storage() {
    let storage = Server::new(serve_file);
    let headers = [
        format!("Location: {}/blob", storage.url),
        format!("X-Repo-Commit: {COMMIT}"),
        format!("X-Linked-Size: {}", CONTENT.len()),
        "Content-Length: 0".to_owned(),
    ];
    let (user, hub) = (User::new(), Server::new(move |_| response(302, &headers, "")));
    user.run(&hub, &[("HF_TOKEN", TOKEN)]);
    assert_eq!(user.cached("hf/hub").as_deref(), Some(CONTENT));
    assert_eq!((hub.tokens(), storage.tokens()), (vec![true, true], vec![false]));
}

#[test]
fn the_token_of_a_login_is_sent_within_a_renamed_repository() {
    let hub = Server::new(|request| match request.contains("/renamed") {
        true if request.contains(TOKEN) => serve_file(request),
        true => response(401, &[], ""),
        false => {
            response(307, &["Location: /renamed".to_owned(), "Content-Length: 0".to_owned()], "")
        }
    });
    let user = User::new();
    fs::create_dir(user.path("hf")).unwrap();
    fs::write(user.path("hf/token"), format!("{TOKEN}\n")).unwrap();
    user.run(&hub, &[("HF_HUB_CACHE", "models")]);
    assert_eq!(user.cached("models").as_deref(), Some(CONTENT));
}

#[test]
fn a_proxy_is_used_unless_the_hub_is_exempt() {
    for variable in ["HTTP_PROXY", "https_proxy", "ALL_PROXY"] {
        let (user, hub, proxy) = (User::new(), Server::new(serve_file), Server::new(serve_file));
        user.run(&hub, &[(variable, &proxy.url)]);
        assert_eq!(user.cached("hf/hub").as_deref(), Some(CONTENT));
        assert_eq!((hub.requests().len(), proxy.requests().len()), (0, 2));

        User::new().run(&hub, &[(variable, &proxy.url), ("NO_PROXY", "127.0.0.1")]);
        assert_eq!((hub.requests().len(), proxy.requests().len()), (2, 2));
    }
}

#[test]
fn a_failed_download_leaves_no_file() {
    for failure in [
        response(200, &[format!("Content-Length: {}", CONTENT.len())], &CONTENT[..5]),
        response(200, &[], &CONTENT[..5]),
        response(503, &[], CONTENT),
    ] {
        let hub = Server::new(move |request| match request.starts_with("HEAD") {
            true => serve_file(request),
            false => failure.clone(),
        });
        let user = User::new();
        assert!(user.run(&hub, &[]).contains("cannot download tokenizer.json"));
        let snapshot = user.path("hf/hub").join(REPOSITORY).join("snapshots").join(COMMIT);
        assert_eq!(snapshot.read_dir().map_or(0, Iterator::count), 0);
    }
}

#[test]
fn a_commit_that_is_no_hash_is_refused() {
    let hub = Server::new(|_| response(200, &["X-Repo-Commit: ../elsewhere".to_owned()], ""));
    assert!(User::new().run(&hub, &[]).contains("names no commit"));
}
