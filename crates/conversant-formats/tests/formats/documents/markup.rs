//! Plain text, Markdown and HTML.

use super::{names, read, shown};
use crate::support::{assert_refused, gzip, utf16};

#[test]
fn every_way_of_saving_text_gives_the_same_passages() {
    let clean = "# Café\n\nOpen daily.\n";
    for (name, bytes) in [
        ("README", clean.into()),
        ("a.MD", format!("\u{feff}{}", clean.replace('\n', "\r\n")).into()),
        ("a.txt", utf16(clean)),
        ("a.Md.GZ", gzip(clean.as_bytes())),
        ("a.rst", "Café\n====\nOpen daily.".into()),
        ("a.HTM", "<h1>Caf&eacute;</h1>\r\n\r\n<p>Open   daily.".into()),
    ] {
        assert_eq!(shown(name, &bytes), ["Café|line 3|Open daily."], "{name}");
        assert_eq!(read(name, bytes).unwrap().title, "Café");
    }
}

#[test]
fn what_is_not_text_is_refused_with_its_cause() {
    let cases: [(&str, &[u8], &str); 7] = [
        ("a.txt", b"fine\ncaf\xe9", "line 2: this is not UTF-8"),
        ("a.txt", b"a\0b\0", "UTF-16 without a byte-order mark"),
        ("a.md", b" \n\n", "empty"),
        ("a.pdf", b"", "empty"),
        ("a.html", b"<script>run()</script>", "empty"),
        ("a.PNG", b"text", "unsupported"),
        ("a.txt.gz", &gzip(b"cut short")[..15], "damaged"),
    ];
    for (name, bytes, cause) in cases {
        assert_refused(read(name, bytes), cause);
    }
}

#[test]
fn prose_is_unwrapped_and_everything_else_keeps_its_lines() {
    for (name, source, want) in [
        (
            "a.txt",
            "A paragraph that someone wrapped by\nhand ends here.\nSo does this.",
            "A paragraph that someone wrapped by hand ends here.\nSo does this.",
        ),
        (
            "a.txt",
            "- an item that is long enough to wrap\n  around\n- next",
            "- an item that is long enough to wrap around\n- next",
        ),
        ("a.md", "中文的句子\n没有空格", "中文的句子没有空格"),
        ("run.sh", "# a comment\nif x; then\n  y\nfi", "# a comment\nif x; then\n  y\nfi"),
        ("a.log", "\x1b[1;31mERROR\x1b[0m\x07E42", "ERROR E42"),
        ("a.md", "\x1b[32mpassed\x1b[0m", "passed"),
        ("run", "#!/bin/sh\n# a comment", "#!/bin/sh\n# a comment"),
        ("README", "```\n# a comment\n  y\n```", "```\n# a comment\n  y\n```"),
        ("a.md", "**Run** `a  b` on <file>,\n[see](https://x.org).", "Run `a b` on <file>, see (https://x.org)."),
        ("a.md", "1. one\n   - inner\n\n2. two", "1. one\n- inner\n2. two"),
        ("a.md", "> quoted\n> words\n\n<div>in <b>HTML</b></div>", "quoted words\nin HTML"),
        ("a.html", "<ol start=3><li><p>AT&T<li>a<b>b</b> &lt; c<br>d</ol>", "3. AT&T\n4. ab < c\nd"),
        ("a.html", "<pre>\n  a\n<b>b</b></pre>", "  a\nb"),
        ("a.html", "<nav><nav>a</nav>b</nav><style>p{}</style><div role=navigation>c</div>kept<!-- d -->", "kept"),
    ] {
        let passages = read(name, source).unwrap().passages;
        assert_eq!(passages.iter().map(|passage| &passage.text).collect::<Vec<_>>(), [want], "{source:?}");
    }
}

#[test]
fn rows_of_inner_tables_carry_their_column_names() {
    let cases: [(&str, &str, &[&str]); 4] = [
        ("a.md", "|Name|Role|\n|-|-|\n|Ada|boss|\n|Bo||", &["|line 3|Name: Ada; Role: boss", "|line 4|Name: Bo"]),
        (
            "a.html",
            "<table><tr><th>Team<th>Name\n<tr><td rowspan=2>Red<td><p>Ada\n<tr><td>Bo</table>",
            &["|line 2|Team: Red; Name: Ada", "|line 3|Name: Bo"],
        ),
        ("a.html", "<table><tr><th>Mass<td>2 kg\n<tr><th>Hue<td>red", &["|line 1|Mass; 2 kg", "|line 2|Hue; red"]),
        ("a.html", "<table><tr><td><h2>Layout</h2><p>only</p></td></tr></table>", &["Layout|line 1|only"]),
    ];
    for (name, source, want) in cases {
        assert_eq!(shown(name, source), want);
    }
}

#[test]
fn the_title_is_the_documents_own_else_its_top_heading_else_its_stem() {
    for (name, source, want) in [
        ("a.html", "<title>Own</title><h1>Top</h1>text", "Own"),
        ("a.md", "---\ntitle: \"Own\"\n---\n# Top\ntext", "Own"),
        ("a.md", "text\n# Top\ntext\n# Next\ntext", "Top"),
        ("My Notes.md.gz", "## Not top\ntext", "My Notes"),
    ] {
        let bytes = if name.ends_with("gz") { gzip(source.as_bytes()) } else { source.into() };
        assert_eq!(read(name, bytes).unwrap().title, want);
    }
}

#[test]
fn each_entry_of_a_glossary_is_a_passage_with_its_term() {
    let cases: [(&str, &str, &[&str]); 6] = [
        (
            "glossary.md",
            "Intro.\n\n**API**: a way in, for\nexample: HTTP\n**SLA**: a promise",
            &["glossary", "API", "SLA"],
        ),
        ("a.md", "# T\nx: y\n## Key terms\n- Lag - delay\n- Hop: a step\n## End\nz: w", &["a,T", "Lag", "Hop", ""]),
        ("a.md", "x\n## Definitions\n### Lag\nDelay.\n### Hop\nA step.", &["a", "Lag", "Hop"]),
        ("terms.txt", "Lag\n    Delay.\nHop: a step", &["Lag,terms", "Hop"]),
        ("a.html", "x<dl><dt>Lag<dd>Delay.<dt>Hop<dd>A step.</dl>y", &["a", "Lag", "Hop", ""]),
        ("a.md", "## Terms of service\nFee: none\n\nAge: 18", &["a"]),
    ];
    for (name, source, want) in cases {
        assert_eq!(names(name, source), want, "{source:?}");
    }
}
