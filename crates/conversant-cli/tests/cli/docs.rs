use serde_json::json;

use crate::support::Home;

#[test]
fn added_documents_are_cited_without_further_options_and_a_damaged_file_is_named() {
    let home = Home::new();
    home.write("notes/staff.csv", "Name;Desk\r\nAda;12\r\nGrace;31\r\n");
    home.write("notes/broken.pdf", "%PDF-1.4 and nothing else");
    let added = home.run("docs add notes", "").ok();
    assert!(added.out.contains("1 read") && added.err.contains("broken.pdf: "), "{}{}", added.out, added.err);
    assert!(home.run("docs list", "").ok().out.contains("broken.pdf  skipped: "));
    assert_eq!(home.run("docs search --json Grace", "").ok().json()[0]["text"], "Name: Grace; Desk: 31");

    let turn = home.run("ask --json --without emotion,topic Which desk does Grace have?", "").ok().json().remove(0);
    assert!(turn["reply"].as_str().unwrap().contains("31") && turn["grounding"] == "cited", "{turn}");
    let citation = &turn["citations"][0];
    assert_eq!([&citation["number"], &citation["row"], &citation["lines"]], [&json!(1), &json!(3), &json!(null)]);

    std::fs::rename(home.path("notes"), home.path("away")).unwrap();
    home.run("docs sync", "").fails_with("nothing under those paths was deleted");
    home.run("ask hello --docs away/broken.pdf", "").fails_with("none of the documents could be read");
}

#[test]
fn a_second_run_on_the_same_paths_embeds_nothing() {
    let home = Home::new();
    home.write("long.md", &(0..300).map(|number| format!("# Part {number}\n\nText.\n\n")).collect::<String>());
    let indexes = || home.run("docs search text --docs long.md", "").ok().err.contains("indexing");
    assert_eq!([indexes(), indexes()], [true, false]);
    assert_eq!(home.run("docs list", "").ok().out, "");
}
