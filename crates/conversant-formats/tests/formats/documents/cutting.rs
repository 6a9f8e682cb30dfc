//! How long passages are, where they end, and that their lines are exact.

use proptest::prelude::*;

use super::{read, shown};
use crate::support::seeded;

/// A paragraph of `count` sentences, each of 50 characters with its space.
fn sentences(count: usize) -> String {
    vec!["Every sentence here takes up just the same space."; count].join(" ")
}

fn texts(name: &str, source: &str) -> Vec<String> {
    read(name, source).unwrap().passages.into_iter().map(|passage| passage.text).collect()
}

#[test]
fn short_paragraphs_are_joined_and_long_ones_cut_evenly_at_sentences() {
    let cases: [(&[usize], &[usize]); 5] = [
        (&[3, 3, 3, 3], &[9, 3]),
        (&[1, 20, 1], &[1, 20, 1]),
        (&[22], &[11, 11]),
        (&[45], &[15; 3]),
        (&[5, 6], &[5, 6]),
    ];
    for (paragraphs, want) in cases {
        let source = paragraphs.iter().map(|&count| sentences(count)).collect::<Vec<_>>().join("\n\n");
        let lengths: Vec<_> = texts("a.txt", &source).iter().map(|text| text.chars().count() + 1).collect();
        assert_eq!(lengths, want.iter().map(|count| count * 50).collect::<Vec<_>>(), "{paragraphs:?}");
    }
}

#[test]
fn a_cut_falls_on_the_best_boundary_there_is() {
    for (name, piece, end) in [
        ("a.txt", "We asked Dr. J. Smith about it, e.g. The Plan. ", "Plan."),
        ("a.txt", "这是一个很长的句子，没有空格。", "。"),
        ("a.log", "INFO started. Then it stopped\n", "stopped"),
        ("a.txt", "one-word ", "one-word"),
        ("a.txt", "é", "é"),
    ] {
        let parts = texts(name, &piece.repeat(2500 / piece.chars().count()));
        assert_eq!(parts.len(), 3, "{piece:?}");
        assert!(parts.iter().all(|part| part.ends_with(end) && part.chars().count() <= 1000), "{parts:?}");
    }
}

#[test]
fn a_line_that_introduces_a_paragraph_stays_with_it() {
    let (before, after) = (sentences(8), sentences(20));
    for (name, lead, divider) in [("a.txt", "Do this:", "\n\n"), ("a.txt", "-x", "\n    "), ("a.md", "`-x`", "\n\n")] {
        let source = format!("{before}\n\n{lead}{divider}{after}");
        assert_eq!(texts(name, &source), [before.clone(), format!("{lead}\n{after}")]);
    }
}

#[test]
fn every_passage_of_a_long_option_bears_its_flags() {
    let text = sentences(12);
    assert_eq!(
        shown("a.txt", format!("# Use\n-x FILE\n    {text}\n\n    {text}\n-y\n    Why.")),
        [
            format!("Use > -x FILE|lines 2-3|-x FILE\n{text}"),
            format!("Use > -x FILE|line 5|{text}"),
            "Use|lines 6-7|-y\nWhy.".to_owned()
        ]
    );
}

#[test]
fn each_part_of_long_code_is_fenced() {
    let half = "    let total = total + 1;\n".repeat(25);
    assert_eq!(
        shown("a.md", format!("```rust\n{half}{half}```\n")),
        [format!("|lines 1-26|```rust\n{half}```"), format!("|lines 27-52|```\n{half}```")]
    );
}

#[test]
fn a_heading_with_nothing_under_it_is_kept_as_text() {
    assert_eq!(shown("a.md", "# A\n## Closed today\n## C\nc"), ["A|line 2|Closed today", "A > C|line 4|c"]);
}

/// A file's name, its first line, and how it writes a paragraph and a heading.
type Syntax = (&'static str, &'static str, [&'static str; 2], [&'static str; 2]);

const SYNTAXES: [Syntax; 7] = [
    ("a.txt", "", ["", "\n"], ["# ", ""]),
    ("a.log", "", ["  ", "\n"], ["", ""]),
    ("a.md", "", ["", "\n"], ["# ", ""]),
    ("a.md", "", ["- ", ""], ["```\n", "\n```"]),
    ("a.html", "<body>", ["<p\n>\n", "\n</p>"], ["<h2>", "</h2>"]),
    ("a.html", "", ["<pre>\n", "&#10;</pre>"], ["<dt>", "</dt>"]),
    ("a.1", ".TH A 1", [".IP\n", ""], [".TP\n.B ", ""]),
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, ..seeded() })]

    #[test]
    fn no_word_is_lost_and_every_line_is_exact(
        (name, start, paragraph, heading) in prop::sample::select(&SYNTAXES[..]),
        // Whether a heading comes first, and the number of words on each line.
        paragraphs in prop::collection::vec((any::<bool>(), prop::collection::vec(1..40usize, 1..12)), 1..8),
    ) {
        // Every word is different, so it tells its line.
        let mut words = (0..).map(|number| format!("W{number}é{}", if number % 13 == 0 { "." } else { "" }));
        let mut source = format!("{start}\n");
        for (headed, lines) in paragraphs {
            if headed {
                source += &format!("{}{}{}\n", heading[0], words.next().unwrap().replace('W', "H"), heading[1]);
            }
            let lines: Vec<_> = lines.iter().map(|&count| words.by_ref().take(count).collect::<Vec<_>>().join(" ")).collect();
            source += &format!("{}{}{}\n", paragraph[0], lines.join("\n"), paragraph[1]);
        }
        let numbered = |text: &str| -> Vec<String> {
            text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.ends_with('é')).map(str::to_owned).collect()
        };
        let lines: Vec<_> = source.lines().map(numbered).collect();
        let passages = read(name, &source).unwrap().passages;
        let mut found = Vec::new();
        for passage in &passages {
            let (words, [first, last]) = (numbered(&passage.text), passage.location.lines.unwrap());
            let holds = |line: u32, word| {
                lines[line as usize - 1].contains(word) || source.lines().nth(line as usize - 1) == Some("```")
            };
            prop_assert!(holds(first, &words[0]) && holds(last, &words[words.len() - 1]), "{passage:?}");
            prop_assert!(passage.text.chars().count() <= 1210);
            found.extend(words);
        }
        let is_heading = |word: &String| !found.contains(word) && passages.iter().any(|p| p.heading.contains(word));
        prop_assert_eq!(&found, &lines.concat().into_iter().filter(|word| !is_heading(word)).collect::<Vec<_>>());
    }

    #[test]
    fn no_mixture_of_markup_makes_a_reader_panic(
        name in prop::sample::select(&["a.txt", "glossary.md", "a.html", "a.csv", "a.1"][..]),
        pieces in prop::collection::vec(prop::sample::select(PIECES), 0..60),
    ) {
        let source = format!("{}{}", if name == "a.1" { ".Dd\n" } else { "" }, pieces.concat());
        let result = read(name, &source).map_err(|error| error.to_string());
        prop_assert!(!result.as_ref().is_err_and(|error| error.contains("crashed")), "{result:?}");
    }
}

const PIECES: &[&str] = &[
    "\n", "\n\n", " ", "\t", "é", "字", "a: b", "- ", "1. ", "# ", "```", "---", "|", "> ", "[^a]:", ",", ";", "&",
    "<", "<table>", "<td>", "<li>", "</ul>", "<dt>", "<pre>", "\\", "\\(", "\\s", "\\*[", "'", "\n.if ", "\n.It ",
    "\n.El", "\n.TS\n", "\n.RE", "Fl ", "Op ", "\u{a0}",
];
