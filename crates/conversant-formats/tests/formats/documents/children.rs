//! Parsing in another process.

use std::time::{Duration, Instant};
use std::{env, process};

use conversant_formats::documents::{ChildReader, read, run_child};
use conversant_formats::limits;

use super::binary::pdf;
use crate::support::{assert_refused, folder, gzip};

fn child(program: &str, arguments: &[&str]) -> ChildReader {
    ChildReader { program: program.into(), arguments: arguments.iter().map(|&argument| argument.into()).collect() }
}

#[test]
#[ignore = "the test below runs it as its child"]
fn acts_as_the_child() {
    if let Some(path) = env::args().find(|argument| argument.ends_with(".pdf")) {
        process::exit(i32::from(run_child(path.as_ref()) != process::ExitCode::SUCCESS));
    }
}

#[test]
fn a_child_gives_the_same_document_or_error() {
    let arguments = ["--ignored", "acts_as_the_child"];
    let child = child(env::current_exe().unwrap().to_str().unwrap(), &arguments);
    for (content, readable) in [("/F 10 Tf (Hello) Tj", true), ("", false), ("/Missing 10 Tf (Panic) Tj", false)] {
        let folder = folder(&[("a.pdf", &pdf(&[content], None))]);
        let path = folder.path().join("a.pdf");
        let result = read(&path, Some(&child));
        assert_eq!((result.is_ok(), &result), (readable, &read(&path, None)));
    }
}

#[test]
fn a_child_that_fails_costs_only_its_document() {
    let folder = folder(&[("a.pdf", b"%PDF"), ("a.txt", b"Text needs no child.")]);
    for (child, cause) in [
        (child("sh", &["-c", "kill -9 $$"]), "the parser crashed (signal: 9"),
        (child("sh", &["-c", "printf '{\"Ok\":'; exit 3"]), "the parser crashed"),
        (child("/no/such/program", &[]), "cannot start /no/such/program"),
    ] {
        assert_refused(read(&folder.path().join("a.pdf"), Some(&child)), cause);
        assert!(read(&folder.path().join("a.txt"), Some(&child)).is_ok());
    }
}

#[test]
fn whatever_may_unpack_to_much_goes_to_the_child() {
    let large = vec![b'a'; limits::IN_PROCESS_BYTES as usize + 1];
    for (name, bytes) in [("a.docx", b"PK".to_vec()), ("a.md.gz", gzip(&large)), ("a.csv", large)] {
        let result = read(&folder(&[(name, &bytes)]).path().join(name), Some(&child("/no/such/program", &[])));
        assert_refused(result, "cannot start");
    }
}

#[test]
fn a_child_that_hangs_is_killed() {
    let start = Instant::now();
    let result = child("sh", &["-c", "exec sleep 60"]).read("a.pdf".as_ref(), Duration::from_millis(100));
    assert_refused(result, "still not parsed");
    assert!(start.elapsed() < Duration::from_secs(30));
}
