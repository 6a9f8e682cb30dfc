//! What is found under a root, and what is skipped.

use std::path::Path;

use conversant_formats::documents::list;

use crate::support::{assert_refused, folder};

/// The files under `root`, then what was skipped with the start of its reason.
fn listed(root: &Path) -> Vec<String> {
    let listing = list(root).unwrap();
    let name = |path: &Path| path.strip_prefix(root).unwrap().display().to_string().replace('\\', "/");
    let skipped = listing
        .skipped
        .iter()
        .map(|skipped| format!("{}: {}", name(&skipped.path), skipped.reason.split([';', ',']).next().unwrap()));
    listing.files.iter().map(|file| name(&file.path)).chain(skipped).collect()
}

#[test]
fn hidden_ignored_and_binary_files_are_skipped_and_named() {
    let folder = folder(&[
        (".env", b""),
        (".gitignore", b"\xef\xbb\xbf*.key\r\n/build/\r\n"),
        ("a.key", b""),
        ("b/.gitignore", b"!*.log\nsecret.*"),
        ("b/c.md", b""),
        ("b/secret.md", b""),
        ("build/out.txt", b""),
        ("logo.PNG", b""),
        ("secret.md", b""),
    ]);
    let want = [
        "b/c.md",
        "secret.md",
        ".env: hidden",
        ".gitignore: hidden",
        "a.key: ignored by git",
        "b/.gitignore: hidden",
        "b/secret.md: ignored by git",
        "build: ignored by git",
        "logo.PNG: unsupported type of file",
    ];
    assert_eq!(listed(folder.path()), want);
}

#[test]
fn a_named_root_is_read_wherever_it_lies_but_rules_above_it_still_hold() {
    let folder = folder(&[
        (".gitignore", b"*.pem\nbuild/\ndata/*"),
        (".notes/a.md", b""),
        ("build/a.md", b""),
        ("build/b.pem", b""),
        ("data/a.md", b""),
        ("repository/.git/info/exclude", b"a.md"),
        ("repository/docs/a.md", b""),
        ("repository/docs/b.pem", b""),
    ]);
    let cases: [(&str, &[&str]); 5] = [
        (".notes", &["a.md"]),
        (".gitignore", &[""]),
        ("build", &["a.md", "b.pem: ignored by git"]),
        ("data", &["a.md"]),
        ("repository/docs", &["b.pem", "a.md: ignored by git"]),
    ];
    for (root, want) in cases {
        assert_eq!(listed(&folder.path().join(root)), want, "{root}");
    }
    assert_refused(list(&folder.path().join("missing")), "cannot read");
}

#[cfg(unix)]
#[test]
fn no_link_repeats_a_file_reveals_a_hidden_one_or_leaves_the_root() {
    let folder = folder(&[("outside.md", b""), ("root/.env", b""), ("root/a.md", b"")]);
    let root = folder.path().join("root");
    for (link, target) in
        [("again", "a.md"), ("env", ".env"), ("loop", "."), ("out", "../outside.md"), ("self", "self")]
    {
        std::os::unix::fs::symlink(target, root.join(link)).unwrap();
    }
    let want = [
        "a.md",
        ".env: hidden",
        "again: a link to ./a.md",
        "env: a link to ./.env",
        "loop: a link to ./",
        "out: a link that leaves the folder",
        "self: a link that leads nowhere",
    ];
    assert_eq!(listed(&root), want);
}
