use crate::support::Home;

#[test]
fn a_backup_restores_documents_and_memory_and_overwrites_nothing() {
    let (home, other) = (Home::new(), "--store sqlite:other.sqlite");
    home.write("notes/车站.md", "火车站在河边。 Le café ☕ est fermé. المحطة قرب النهر");
    home.run("store export backup", "").fails_with("nothing to export");
    home.run("docs add notes", "").ok();
    home.run("memory set --user zoë Zoë:🚣", "").ok();
    assert_eq!(home.run("store export backup --json", "").ok().json()[0]["facts"], 1);
    home.run("store export backup", "").fails_with("choose a new file name");
    home.run(&format!("store import config.toml {other}"), "").fails_with("not a database");
    home.run(&format!("store import backup {other}"), "").ok();
    home.run(&format!("store import backup {other}"), "").fails_with("--replace");
    for command in ["docs search 车站 --json", "memory export --user zoë"] {
        let want = home.run(command, "").ok().out;
        assert!(want.contains("☕ est fermé. المحطة") || want.contains("Zoë:🚣"), "{want}");
        assert_eq!(home.run(&format!("{command} {other}"), "").ok().out, want);
    }
}

#[test]
fn a_store_that_cannot_be_used_is_named_without_its_password() {
    let (home, closed) = (Home::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    home.write("broken.toml", "store = postgres://me:hunter2@host/db");
    for (option, message) in [
        (format!("--store postgres://me:hunter2@{closed}/db"), "check the URL"),
        ("--store mysql://me:hunter2@host/db".into(), "give sqlite:PATH or postgres://"),
        ("--config broken.toml".into(), "line 1"),
    ] {
        assert!(!home.run(&format!("docs list {option}"), "").fails_with(message).err.contains("hunter2"));
    }
}

#[test]
fn completions_know_the_commands() {
    assert!(Home::new().run("completions fish", "").ok().out.contains("-l replace"));
}
