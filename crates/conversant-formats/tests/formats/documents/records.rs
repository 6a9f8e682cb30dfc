//! CSV, TSV, JSON and JSON Lines.

use conversant_formats::limits;

use super::{names, read, shown};
use crate::support::{assert_refused, utf16};

#[test]
fn every_way_of_saving_a_table_gives_the_rows_that_a_spreadsheet_shows() {
    for (name, bytes, rows) in [
        ("t.csv", "Name,Price\nTea,\"1,5\"\nRye bread,\"2,5\"".into(), [2, 3]),
        ("t.CSV", "\u{feff}Name;Price\r\nTea;1,5\r\nRye bread;2,5\r\n".into(), [2, 3]),
        ("t.tsv", utf16("Name\tPrice\r\nTea\t1,5\r\nRye bread\t2,5"), [2, 3]),
        ("t.csv", "sep=|\nName|Price\nTea|1,5\nRye bread|2,5".into(), [2, 3]),
        ("t.csv", "\n;Name;Price;\n;\"Tea\n\";1,5;\n;;;\n\n;Name;Price;\n;\"Rye\nbread\";2,5;".into(), [3, 7]),
    ] {
        let [tea, bread] = rows;
        let want = [format!("|row {tea}|Name: Tea; Price: 1,5"), format!("|row {bread}|Name: Rye bread; Price: 2,5")];
        assert_eq!(shown(name, &bytes), want);
        assert_eq!(names(name, bytes), ["Tea,t", "Rye bread"]);
    }
}

#[test]
fn no_cell_gets_a_name_that_is_not_its_own() {
    let cases: [(&str, &[&str]); 6] = [
        ("Read this first\nThen this", &["|row 1|Read this first", "|row 2|Then this"]),
        ("Who,,,Pay\na,b,c,d\n1,2,3,4", &["|row 1|Who; Pay", "|row 3|a: 1; b: 2; c: 3; d: 4"]),
        ("Prices, 2024\n\na;b\n1;2", &["|row 1|Prices, 2024", "|row 4|a: 1; b: 2"]),
        ("a,b\n1,2\n3,4,5\n6", &["|row 2|a: 1; b: 2", "|row 3|3; 4; 5", "|row 4|a: 6"]),
        ("1,2\n3,4", &["|row 1|1; 2", "|row 2|3; 4"]),
        ("a,b", &["|row 1|a; b"]),
    ];
    for (source, want) in cases {
        assert_eq!(shown("t.csv", source), want);
    }
}

#[test]
fn json_records_are_keys_and_values_with_their_lines() {
    let cases: [(&str, &[&str]); 4] = [
        ("{\"b\": 1.50, \"a\": null}\n\n{\"b\": [\"x\", true]}", &["|line 1|b: 1.50", "|line 3|b: x, true"]),
        (
            "[{\n\"a\": {\"b\": \"\\u00e9\"},\n\"c\": [{\"d\": 1}]\n},\n{\"a\": 2}]",
            &["|lines 2-3|a.b: é\nc.d: 1", "|line 5|a: 2"],
        ),
        (
            "{\"v\": 1,\n\"staff\": [{\"a\": 1},\n{\"a\": 2}],\n\"w\": 2}",
            &["|line 1|v: 1", "staff|line 2|a: 1", "staff|line 3|a: 2", "|line 4|w: 2"],
        ),
        ("\"just text\"", &["|line 1|just text"]),
    ];
    for (source, want) in cases {
        assert_eq!(shown("a.json", source), want);
    }
    assert_eq!(names("a.jsonl", "{\"id\": 1}\n{\"term\": \"Lag\", \"is\": \"delay\"}"), ["a", "Lag"]);
}

#[test]
fn a_long_json_string_is_prose_that_keeps_its_record() {
    let prose = "Some words. ".repeat(50);
    let prose = prose.trim();
    assert_eq!(
        shown("a.json", format!("[{{\"id\": 7,\n\"text\": \"{prose}\\n\\n{prose}\"}}]")),
        [format!("id: 7|lines 1-2|id: 7\ntext: {prose}"), format!("id: 7|line 2|{prose}")]
    );
}

#[test]
fn deep_nesting_does_not_exhaust_the_stack() {
    assert!(read("a.json", format!("{}1{}", "[".repeat(20_000), "]".repeat(20_000))).is_ok());
}

#[test]
fn broken_records_are_refused_with_their_line() {
    assert_refused(read("a.jsonl", "{}\n{\"a\": }\n"), "at line 2");
    assert_refused(read("t.csv", "a,b\n1,2\n\"3,4\n5,6\n"), "line 3: a quote is not closed");
}

#[test]
fn reading_stops_at_the_limit_on_passages() {
    // The stray quote would be the cause, if it were reached.
    let rows = "1\n".repeat(limits::PASSAGES + 10);
    assert_refused(read("t.csv", format!("{rows}\"")), "limit of 1000000 passages");
}
