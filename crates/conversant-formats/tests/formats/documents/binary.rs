//! PDF, DOCX and xlsx.

use std::fs::File;

use conversant_formats::{documents, limits};
use pdf_extract::{Document, EncryptionState, EncryptionVersion, Object, Permissions, Stream, dictionary};

use super::{read, shown};
use crate::support::{assert_refused, folder, zip};

/// A PDF with one page for each content stream, and perhaps a password to open it.
pub fn pdf(contents: &[&str], password: Option<&str>) -> Vec<u8> {
    let mut pdf = Document::with_version("1.4");
    let tree = pdf.new_object_id();
    let font = pdf.add_object(dictionary! { "Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Helvetica" });
    // In this one a glyph's code is its character's, and all have the same width.
    let codes = "3 beginbfrange <0020> <007e> <0020> <05d0> <05ea> <05d0> <fe80> <fefc> <fe80> endbfrange\n\
                 3 beginbfchar <4e2d> <4e2d> <00e9> <00e9> <d83d> <d83dde00> endbfchar\n";
    let codes = pdf.add_object(Stream::new(dictionary! {}, codes.into()));
    let descriptor = pdf.add_object(dictionary! {});
    let glyphs = pdf.add_object(dictionary! {
        "CIDSystemInfo" => dictionary! {},
        "FontDescriptor" => descriptor,
        "DW" => 0,
        "W" => [0, 0xffff, 500].map(Object::from).to_vec(),
    });
    let unicode = pdf.add_object(dictionary! {
        "Type" => "Font",
        "Subtype" => "Type0",
        "BaseFont" => "Any",
        "Encoding" => "Identity-H",
        "DescendantFonts" => vec![glyphs.into()],
        "ToUnicode" => codes,
    });
    let pages = contents.iter().map(|content| {
        let content = pdf.add_object(Stream::new(dictionary! {}, format!("BT 72 700 Td {content} ET").into()));
        pdf.add_object(dictionary! { "Type" => "Page", "Parent" => tree, "Contents" => content }).into()
    });
    let pages = dictionary! {
        "Type" => "Pages",
        "Kids" => pages.collect::<Vec<Object>>(),
        "Count" => contents.len() as u32,
        "MediaBox" => [0, 0, 612, 792].map(Object::from).to_vec(),
        "Resources" => dictionary! { "Font" => dictionary! { "F" => font, "U" => unicode } },
    };
    pdf.objects.insert(tree, pages.into());
    let catalog = pdf.add_object(dictionary! { "Type" => "Catalog", "Pages" => tree });
    pdf.trailer.set("Root", catalog);
    pdf.trailer.set("ID", vec![Object::string_literal("id"); 2]);
    if let Some(user_password) = password {
        let permissions = Permissions::all();
        let version = EncryptionVersion::V1 { document: &pdf, owner_password: "owner", user_password, permissions };
        pdf.encrypt(&EncryptionState::try_from(version).unwrap()).unwrap();
    }
    let mut bytes = Vec::new();
    pdf.save_to(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_pdf_gives_headings_and_paragraphs_page_by_page() {
    let first = "/F 20 Tf (Returns) Tj /F 10 Tf 0 -30 Td (Keep the re-) Tj 0 -12 Td (ceipt for two) Tj \
                 0 -12 Td (weeks.) Tj 0 -24 Td (No receipt, no refund.) Tj";
    // An empty password only restricts what a viewer allows.
    for password in [None, Some("")] {
        assert_eq!(
            shown("a.PDF", pdf(&[first, "", "/F 10 Tf (Ask us.) Tj"], password)),
            ["Returns|page 1|Keep the receipt for two weeks.\nNo receipt, no refund.", "Returns|page 3|Ask us."]
        );
    }
}

#[test]
fn a_pdf_gives_text_as_it_was_typed_in_any_script_and_order_of_drawing() {
    let hebrew = "\u{5d0}\u{5d1} (\u{5d2}\u{5d3}) 12 \u{5d4}\u{5d5} on.";
    let shown_hebrew = ".on \u{5d5}\u{5d4} 12 (\u{5d3}\u{5d2}) \u{5d1}\u{5d0}";
    for (left_to_right, step, want) in [
        ("café 中 😀", 5, "café 中 😀"),
        (shown_hebrew, 5, hebrew),
        (shown_hebrew, -5, hebrew),
        ("Say \u{fee1}\u{fefc}\u{feb3} to me", 5, "Say \u{633}\u{644}\u{627}\u{645} to me"),
    ] {
        // One glyph at a time, as a browser draws.
        let draw = |c: char| format!("{step} 0 Td <{:04x}> Tj ", c.encode_utf16(&mut [0; 2])[0]);
        let mut glyphs: Vec<_> = left_to_right.chars().map(draw).collect();
        if step < 0 {
            glyphs.reverse();
        }
        let page = format!("/U 10 Tf {}", glyphs.concat());
        assert_eq!(shown("a.pdf", pdf(&[&page], None)), [format!("|page 1|{want}")]);
    }
}

#[test]
fn a_docx_gives_headings_lists_and_tables_with_changes_accepted() {
    let run = |text: &str| format!("<w:r><w:t>{text}</w:t></w:r>");
    let paragraph = |properties: &str, runs: &str| format!("<w:p><w:pPr>{properties}</w:pPr>{runs}</w:p>");
    let cell = |text| format!("<w:tc>{}</w:tc>", paragraph("", &run(text)));
    let row = |cells: [&'static str; 2]| format!("<w:tr>{}</w:tr>", cells.map(cell).concat());
    let body = [
        paragraph(r#"<w:pStyle w:val="Titre1"/>"#, &run("Staff")),
        paragraph("", &format!("{}<w:del>{}</w:del><w:ins>{}</w:ins>", run("R&amp;D in 20"), run("19"), run("24"))),
        paragraph(r#"<w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr>"#, &run("caf&#233;")),
        format!("<w:tbl>{}{}</w:tbl>", row(["Name", "Role"]), row(["Ada", "boss"])),
    ];
    let styles = r#"<w:styles><w:style w:styleId="Titre1"><w:name w:val="heading 1"/></w:style></w:styles>"#;
    let document = format!("<w:document>{}</w:document>", body.concat());
    let docx = zip(&[("word/document.xml", document.as_bytes()), ("word/styles.xml", styles.as_bytes())]);
    assert_eq!(shown("a.docx", docx), ["Staff||R&D in 2024\n- café", "Staff||Name: Ada; Role: boss"]);
}

#[test]
fn every_sheet_gives_its_cells_as_it_shows_them() {
    let text = |at: &str, text: &str| format!(r#"<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>"#);
    let number = |at: &str, style: u8, value: &str| format!(r#"<c r="{at}" s="{style}"><v>{value}</v></c>"#);
    let sheet = |rows: &[String]| {
        format!("<worksheet><sheetData><row>{}</row></sheetData></worksheet>", rows.join("</row><row>"))
    };
    let first = sheet(&[
        text("A1", "Sales"),
        text("B3", "Day") + &text("C3", "Share") + &text("D3", "Sum"),
        number("B5", 1, "45352") + &number("C5", 2, "0.125") + &number("D5", 0, "0.30000000000000004"),
    ]);
    let second = sheet(&[text("XFD1", "Id"), number("XFD1000000", 0, "4006381333931")]);
    let relation = |id: &str, kind: &str, to: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationship Id="{id}" Type="{kind}" Target="{to}"/>"#)
    };
    let relations = |all: String| format!("<Relationships>{all}</Relationships>");
    let to_sheets = relation("a", "worksheet", "worksheets/a.xml") + &relation("b", "worksheet", "worksheets/b.xml");
    let xlsx = zip(&[
        ("_rels/.rels", relations(relation("w", "officeDocument", "xl/workbook.xml")).as_bytes()),
        ("xl/_rels/workbook.xml.rels", relations(to_sheets).as_bytes()),
        (
            "xl/workbook.xml",
            br#"<workbook><sheets><sheet name="Q1" r:id="a"/><sheet name="Far" r:id="b"/></sheets></workbook>"#,
        ),
        (
            "xl/styles.xml",
            br#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="10"/></cellXfs></styleSheet>"#,
        ),
        ("xl/worksheets/a.xml", first.as_bytes()),
        ("xl/worksheets/b.xml", second.as_bytes()),
    ]);
    assert_eq!(
        shown("a.xlsx", xlsx),
        ["Q1|row 1|Sales", "Q1|row 5|Day: 2024-03-01; Share: 12.50%; Sum: 0.3", "Far|row 1000000|Id: 4006381333931"]
    );
}

#[test]
fn a_file_that_cannot_be_read_is_refused_with_its_cause() {
    let mut bomb = zip(&[("word/document.xml", b"<a/>")]);
    let directory = bomb.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    // The highest byte of the unpacked size.
    bomb[directory + 27] = 0x7f;
    for (name, bytes, cause) in [
        ("a.pdf", pdf(&[""], None), "scanned"),
        ("a.pdf", pdf(&["/F 10 Tf (Secret) Tj"], Some("password")), "encrypted"),
        ("a.pdf", pdf(&["/F 10 Tf (Cut) Tj"], None)[..200].to_vec(), "damaged"),
        ("a.pdf", pdf(&["/Missing 10 Tf (Panic) Tj"], None), "the parser crashed"),
        ("a.pdf", pdf(&[r"/F 10 Tf (\001\002\003) Tj"], None), "fonts"),
        ("a.docx", b"plain text".to_vec(), "damaged"),
        ("a.docx", zip(&[("word/document.xml", b"<a><b></a>")]), "damaged"),
        ("a.xlsx", zip(&[("other", b"")]), "damaged"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".to_vec(), "encrypted"),
        ("a.docx", bomb, "limit of 512 MiB"),
    ] {
        assert_refused(read(name, bytes), cause);
    }
}

#[test]
fn an_oversized_file_is_refused_unread() {
    let folder = folder(&[]);
    let path = folder.path().join("a.txt");
    File::create(&path).unwrap().set_len(limits::DOCUMENT_BYTES + 1).unwrap();
    assert_refused(documents::read(&path, None), "limit of 128 MiB");
}
