//! Man pages, as roff and as text.

use super::{names, read, shown};
use crate::support::{assert_refused, gzip};

const MAN: &str = r#".\" A comment
.TH PACK 1
.SH NAME
pack, unpack \- bundle files
.SH OPTIONS
.TP
\fB\-\-exclude\fR=\fIPATTERN\fR
Skip files that match, as
.BR glob (7)
says.
"#;

const MDOC: &str = ".Dd May 1, 2020
.Sh NAME
.Nm pack , unpack
.Nd bundle files
.Sh OPTIONS
.Bl -tag -width Ds
.It Fl -exclude Ns = Ns Ar PATTERN
Skip files that match, as
.Xr glob 7
says.
.El
";

const RENDERED: &str = "A web site's menu
    PACK(1)          User Commands          PACK(1)
## NAME         top
       pack, unpack - bundle files
OPTIONS

       --exclude=PATTERN
              Skip files that match,
              as glob(7)
              says.
GNU                  May 2020               PACK(1)
";

#[test]
fn every_form_of_a_page_gives_its_command_headings_and_options() {
    for (name, bytes, title) in [
        ("pack.1", MAN.into(), "pack"),
        ("unpack.1.gz", gzip(MAN.as_bytes()), "unpack"),
        ("page", MDOC.into(), "pack"),
        ("pack.1.txt", RENDERED.into(), "pack"),
    ] {
        let shown: Vec<_> = shown(name, &bytes).iter().map(|passage| passage.replace('\n', " ")).collect();
        assert!(shown[0].starts_with("NAME|") && shown[0].ends_with("4|pack, unpack - bundle files"), "{shown:?}");
        assert_eq!(shown[1..], ["OPTIONS|lines 7-10|--exclude=PATTERN Skip files that match, as glob(7) says."]);
        assert_eq!(names(name, &bytes), ["pack,unpack", ""]);
        assert_eq!(read(name, bytes).unwrap().title, title);
    }
}

#[test]
fn roff_gives_the_words_that_man_shows() {
    for (start, source, want) in [
        (".TH A 1", r#"\(lqa\(rq \[u00E9] \s-1B\s0 \e \f(CWc\fP\&. \" gone"#, "“a” é B \\ c."),
        (".TH A 1", ".ds X it\\(aqs\n.ie t no\n.el \\*X\n.if t \\{\\\nno\n.\\}\n.de Y\nno\n..", "it's"),
        (".TH A 1", ".B \"a \"\"b\"\"\" \\\nc\nd\\c\ne", "a \"b\" c de"),
        (".TH A 1", ".IP \\(bu 2\none\n.IP 2.\ntwo", "• one\n2. two"),
        (".TH A 1", ".nf\n  a\n.B b\n.fi\nc\nd", "  a\nb\nc d"),
        (".TH A 1", ".TS\ntab(:);\nl l.\na:T{\nb\nT}\n_\nc:d\n.TE", "a b\nc d"),
        (".TH A 1", ".TS\nl l.\na\tT{ \nb\nT} \n.TE", "a b"),
        (".Dd", ".Op Fl a | b Ar file ... ,\n.Pq Dq x .", "[-a | -b file ...], (“x”)."),
        (".Dd", ".Bl -tag\n.It Fl D Xo\n.Sm off\n.Oo Ar host : Oc\n.Ar port\n.Sm on\n.Xc\nx\n.El", "-D [host:]port\nx"),
        (".Dd", ".Bl -enum\n.It\n.Fl Fl all\n.It\n.Ql \\&.\n.El", "1. --all\n2. ‘.’"),
    ] {
        assert_eq!(read("a.1", format!("{start}\n{source}\n")).unwrap().passages[0].text, want);
    }
}

#[test]
fn a_redirect_does_not_repeat_its_page() {
    assert_refused(read("unpack.1", ".\\\" An alias\n.so man1/pack.1\n"), "only a redirect to man1/pack.1");
}
