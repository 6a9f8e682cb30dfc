//! A user's table, as people really save it.

use conversant_formats::{parse_table, read_table};
use proptest::prelude::*;

use crate::support::{assert_refused, folder, gzip, pairs, seeded, utf16};

const CLEAN: &str = "content,knowledge\n\"Oh, a café\",joy\nNot again,anger\n";
const WANT: [(&str, &str); 2] = [("Oh, a café", "joy"), ("Not again", "anger")];

#[test]
fn every_way_of_saving_a_table_gives_the_same_examples() {
    let (first, second) =
        (r#"{"Content": "Oh, a café", "knowledge": ["joy"]}"#, r#"{"id": 2, "text": "Not again", "label": "anger"}"#);
    for (name, bytes) in [
        ("t.csv", CLEAN.into()),
        ("t.csv.gz", gzip(CLEAN.as_bytes())),
        ("t.csv", format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into()),
        ("t.csv", CLEAN.replace('\n', "\r").into()),
        ("t.csv", format!("[Draft] \"Moods, 2nd try\n,\n\n{CLEAN}\n,\n").into()),
        ("t.csv", "content,knowledge\n\"Oh, a café\",joy\n\u{feff}content,knowledge\nNot again,anger".into()),
        ("t.txt", utf16("content\tknowledge\r\nOh, a café\tjoy\r\nNot again\tanger\r\n")),
        ("t.csv", " Label ;ID;TEXT\njoy;1;Oh, a café\nanger;2;Not again".into()),
        ("t.csv", "sep=|\ncontent|knowledge\nOh, a café|joy\nNot again|anger".into()),
        ("t.csv", "content,knowledge\n\"Oh,\n a  café\" , joy,\nNot again,anger,".into()),
        ("t.csv", ",text,content,knowledge,note\n0,x,\"Oh, a café\",joy\n1,y,Not again,anger,z".into()),
        ("t.jsonl", format!("{first}\n\n{second}\n").into()),
        ("t", format!("[{first},\n{second}]").into()),
    ] {
        let shown = String::from_utf8_lossy(&bytes);
        let set = parse_table(name, &bytes).unwrap_or_else(|error| panic!("{shown:?}: {error}"));
        assert_eq!((pairs(&set), set.skipped), (WANT.to_vec(), 0), "{shown:?}");
    }
}

#[test]
fn a_table_that_could_be_misread_is_refused_with_its_line() {
    let cases: &[(&str, &[u8], &str)] = &[
        ("t.csv", b"content,knowledge\na,b\n\n\"c,d\ne,f\n", "t.csv, line 4: a quote is not closed"),
        ("t.csv", b"Title\ncontent,knowledge\n\"a,b\n\"c\",d\n", "line 3: a quote is not closed"),
        ("t.csv", b"content,knowledge\na,\"b\nc,d\n", "line 2: a quote is not closed"),
        ("t.csv", b"content,knowledge\na, \"b\"\n", "line 2: a quote is not closed"),
        ("t.tsv", b"content\tknowledge\n\"No, she said\tb\n", "line 2: a quote is not closed"),
        (
            "t.csv",
            b"content,knowledge\r\n\"a\r\nb\",c\r\nd, e,f\r\n",
            "line 4: the header has 2 cells but this row has 3",
        ),
        ("t.csv", b"content,knowledge,note\na, b,c,\nd,e,\n", "line 2: the header has 3 cells but this row has 4"),
        ("t.csv", b"content,knowledge\nbroken\nline,b\n", "line 2: the header has 2 cells but this row has 1"),
        ("t.csv", b"content,knowledge,Content\na,b,c\n", "line 1: more than one column is named `content`"),
        ("t.csv", b"content,knowledge\na,b\ncaf\xe9,c\n", "line 3: this is not UTF-8 text; save the file as UTF-8"),
        ("t.csv", b"a,b\nc,d\n", "no header"),
        ("t.csv", b"content,knowledge\na,\n", "no examples"),
        ("t.csv.gz", CLEAN.as_bytes(), "cannot unpack t.csv.gz"),
        ("t.jsonl", b"{\"text\": \"a\", \"label\": \"b\"}\n{\"text\": \"c\"}", "`knowledge` (or `label`) at line 2"),
        ("t.jsonl", b"{\"text\": \"a\", \"label\": {}}", "`label` must be text"),
    ];
    for (name, bytes, cause) in cases {
        assert_refused(parse_table(name, bytes), cause);
    }
}

#[test]
fn unlabelled_empty_and_duplicate_rows_are_counted() {
    let folder = folder(&[("t.csv", format!("{CLEAN}Hmm,\n,fear\nNot  again ,anger\n").as_bytes())]);
    let path = folder.path().join("t.csv");
    let set = read_table(&path).unwrap();
    assert_eq!((pairs(&set), set.skipped, set.split), (WANT.to_vec(), 3, None));
    assert_eq!(set.files, [path.display().to_string()]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_a_csv_writer_writes_is_read_back(
        texts in prop::collection::vec("[aé\",;\t\n ]{0,8}", 1..6),
        delimiter in prop::sample::select(b",;\t".to_vec()),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        writer.write_record(["content", "knowledge"]).unwrap();
        let mut want = Vec::new();
        for (row, text) in texts.iter().enumerate() {
            let content = format!("{text}{row}");
            writer.write_record([&content, "label"]).unwrap();
            want.push(content.split_whitespace().collect::<Vec<_>>().join(" "));
        }
        let set = parse_table("t.csv", &writer.into_inner().unwrap()).unwrap();
        prop_assert_eq!(set.examples.into_iter().map(|example| example.content).collect::<Vec<_>>(), want);
    }

    #[test]
    fn no_text_makes_the_reader_panic(body in "[aé\",;\t\r\n \u{feff}]{0,24}") {
        let _ = parse_table("t.csv", format!("content,knowledge\n{body}").as_bytes());
    }
}

#[test]
fn a_tsv_cell_may_open_with_a_quotation() {
    let table = conversant_formats::parse_table("t.tsv", b"content\tknowledge\r\n\"No,\" she said\tb\r\nc\td").unwrap();
    assert_eq!(Vec::from_iter(table.examples.iter().map(|row| &*row.content)), ["\"No,\" she said", "c"]);
}
