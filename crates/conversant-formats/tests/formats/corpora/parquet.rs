use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::{cases, read};
use crate::support::assert_refused;

/// A file of one row, with the texts of each column.
fn one_row(fields: &str, columns: &[&[&str]]) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(&format!("message row {{ {fields} }}")).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for texts in columns {
        let values: Vec<_> = texts.iter().map(|&text| ByteArray::from(text)).collect();
        let (defined, repeated) = (vec![1; texts.len()], (0..texts.len()).map(|place| i16::from(place > 0)));
        let mut column = group.next_column().unwrap().unwrap();
        column
            .typed::<ByteArrayType>()
            .write_batch(&values, Some(&defined), Some(&repeated.collect::<Vec<_>>()))
            .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn rows_are_read_as_records_or_as_a_sets_table() {
    let turns = "required group dialogue (LIST) { repeated group list { required binary element (STRING); } }";
    let own = one_row(&format!("{turns} optional binary response (STRING);"), &[&["Hi", "Hey", "Tea?"], &["Yes"]]);
    assert_eq!(cases("dialogues", &[("own.parquet", &own)])[1], "own:1#3 u:Hi a:Hey u:Tea? => Yes");
    assert_refused(read("dialogues", &[("own.parquet", &own[..40])], "", None), "as Parquet");

    let fields = ["Context", "Utterance", "Label"].map(|name| format!("optional binary {name} (STRING);")).concat();
    let table = one_row(&fields, &[&["hi __eou__ __eot__"], &["ask __eou__"], &["1"]]);
    assert_eq!(cases("ubuntu", &[("train/0.parquet", &table)]), ["0:1#1 u:hi => ask"]);
}

#[test]
fn rows_that_a_csv_parser_swallowed_into_a_cell_are_freed() {
    let names = ["conv_id", "utterance_idx", "context", "prompt", "speaker_idx", "utterance", "selfeval"];
    let fields = names.map(|name| format!("optional binary {name} (STRING);")).concat();
    let table =
        one_row(&fields, &[&["h1"], &["1"], &["sad"], &[""], &["4"], &["Rain,5|5,\nh1,2,sad,,9,Oh no,5|5,"], &[""]]);
    assert_eq!(cases("empatheticdialogues", &[("test.parquet", &table)]), ["h1#1 u:Rain => Oh no emotion=sad"]);
}

#[test]
fn text_that_is_stored_as_plain_bytes_is_still_text() {
    let turns = "required group dialogue (LIST) { repeated group list { required binary element; } }";
    let own = one_row(&format!("{turns} optional binary response;"), &[&["Café?"], &["好"]]);
    assert_eq!(cases("dialogues", &[("own.parquet", &own)]), ["own:1#1 u:Café? => 好"]);
}
