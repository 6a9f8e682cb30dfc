//! The mdoc macros, which BSD's pages use. Most only mark up their arguments, and can call one another on a line.

use super::{Page, Role};
use crate::documents::block::label;
use crate::documents::format::listed;
use crate::documents::text::Gap;

/// Macros that print their arguments as they are.
const MARKUP: &str = "Ad An Cd Cm Dv Em Er Ev Fa Fd Ft Ic Lb Li Lk Ms Mt No Pa St Sx Sy Tn Va Vt";

/// Macros with a meaning of their own, which [`Mdoc::call`] knows.
const CALLABLE: &str = "Ap Ar Fl Fn Fo Fc In Nm Ns Pf Ta Xo Xc Xr";

/// The macro that encloses the rest of its line, those that open and close the same marks, and the marks.
const ENCLOSURES: [[&str; 5]; 9] = [
    ["Op", "Oo", "Oc", "[", "]"],
    ["Bq", "Bo", "Bc", "[", "]"],
    ["Brq", "Bro", "Brc", "{", "}"],
    ["Pq", "Po", "Pc", "(", ")"],
    ["Aq", "Ao", "Ac", "<", ">"],
    ["Dq", "Do", "Dc", "“", "”"],
    ["Qq", "Qo", "Qc", "\"", "\""],
    ["Sq", "So", "Sc", "‘", "’"],
    ["Ql", "Ql", "Ql", "‘", "’"],
];

const SYSTEMS: [[&str; 2]; 7] = [
    ["Ux", "UNIX"],
    ["At", "AT&T UNIX"],
    ["Bx", "BSD"],
    ["Dx", "DragonFly"],
    ["Fx", "FreeBSD"],
    ["Nx", "NetBSD"],
    ["Ox", "OpenBSD"],
];

fn is_macro(word: &str) -> bool {
    listed(MARKUP, word)
        || listed(CALLABLE, word)
        || ENCLOSURES.iter().any(|names| names[..3].contains(&word))
        || SYSTEMS.iter().any(|[name, _]| *name == word)
}

fn is_closing(word: &str) -> bool {
    listed(". , : ; ) ] ? !", word)
}

fn is_plain(word: &&str) -> bool {
    !is_macro(word) && !is_closing(word) && *word != "|"
}

type Words<'a> = std::iter::Peekable<std::vec::IntoIter<&'a str>>;

#[derive(Default)]
pub(super) struct Mdoc {
    /// What `.Nm` stands for.
    name: String,
    in_synopsis: bool,
    /// For each open list, the number of its last item if it counts them.
    lists: Vec<Option<usize>>,
    /// Whether the next word follows the last without a space.
    joined: bool,
    /// Between `.Sm off` and `.Sm on`.
    unspaced: bool,
    /// Between `.Xo` and `.Xc`, where a tag goes on over several lines.
    extended: bool,
}

impl Mdoc {
    /// Runs a macro, and tells whether it is one of mdoc's.
    pub fn run(&mut self, name: &str, arguments: &[String], page: &mut Page) -> bool {
        let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
        let words = || arguments.iter().map(String::as_str);
        match name {
            "Sh" | "Ss" => {
                page.start(Role::Heading(if name == "Sh" { 2 } else { 3 }));
                self.in_synopsis = has("SYNOPSIS");
                self.line(words(), page);
            }
            "Pp" | "Lp" | "Rs" | "Re" => page.end_block(),
            "Bl" => {
                page.indent(1);
                self.lists.push(has("-enum").then_some(0));
            }
            "El" => {
                page.indent(-1);
                self.lists.pop();
                page.state.under_tag = !self.lists.is_empty();
            }
            "It" if arguments.is_empty() => {
                page.start(Role::Tag);
                let number = self.lists.last_mut().and_then(Option::as_mut);
                page.text(&number.map_or("•".into(), |last| format!("{}.", std::mem::replace(last, *last + 1) + 1)));
            }
            "It" => {
                page.start(if has("Ta") { Role::Body } else { Role::Tag });
                self.line(words(), page);
            }
            "Bd" => page.keep_lines(has("-literal") || has("-unfilled")),
            "Ed" => page.keep_lines(false),
            "D1" | "Dl" => {
                page.gap(Gap::Line);
                self.line(words(), page);
                page.gap(Gap::Line);
            }
            "Nd" => self.line(["-"].into_iter().chain(words()), page),
            "Sm" => {
                self.unspaced = has("off") || !has("on") && !self.unspaced;
                self.joined = false;
                self.line([], page);
            }
            "Ex" => page.text(&format!("The {} utility exits 0 on success, and >0 if an error occurs.", self.name)),
            "Rv" => page.text("On success 0 is returned; otherwise -1 is returned and errno is set."),
            "Os" | "Bk" | "Ek" | "Bf" | "Ef" | "Tg" => {}
            "An" if has("-nosplit") || has("-split") => {}
            _ if name.starts_with('%') => self.line(words(), page),
            _ if is_macro(name) => {
                if name == "Nm" && self.in_synopsis {
                    page.end_block();
                }
                self.line([name].into_iter().chain(words()), page);
            }
            _ => return false,
        }
        true
    }

    fn line<'a>(&mut self, words: impl IntoIterator<Item = &'a str>, page: &mut Page) {
        let mut words: Vec<_> = words.into_iter().collect();
        // Punctuation at the end of a line stays outside the marks that enclose the line.
        let punctuation = words.split_off(words.iter().rposition(|word| !is_closing(word)).map_or(0, |last| last + 1));
        let (mut words, mut closers) = (words.into_iter().peekable(), Vec::new());
        while let Some(word) = words.next() {
            match ENCLOSURES.iter().find(|names| names[..3].contains(&word)) {
                Some(&[_, _, end, _, closer]) if word == end && word != "Ql" => self.close(closer, page),
                Some(&[whole, _, _, opener, closer]) => {
                    self.open(opener, page);
                    closers.extend((word == whole).then_some(closer));
                }
                None => self.call(word, &mut words, page),
            }
        }
        closers.into_iter().rev().chain(punctuation).for_each(|mark| self.close(mark, page));
        if !(self.joined || self.unspaced || self.extended) {
            page.end_line();
        }
    }

    fn call(&mut self, word: &str, rest: &mut Words, page: &mut Page) {
        match word {
            "Fl" => {
                self.word(&format!("-{}", rest.next_if(is_plain).unwrap_or_default()), page);
                while let Some(flag) = rest.next_if(|word| is_plain(word) || *word == "|") {
                    let is_bar = flag == "|";
                    self.word(&if is_bar { flag.to_owned() } else { format!("-{flag}") }, page);
                }
                // `Fl Fl long` spells a long option.
                self.joined |= rest.peek() == Some(&"Fl") && page.state.block.text.as_str().ends_with('-');
            }
            "Ar" => self.word(rest.next_if(is_plain).unwrap_or("file ..."), page),
            "Nm" => {
                let given = rest.next_if(is_plain);
                if self.name.is_empty() {
                    label(given.unwrap_or_default()).clone_into(&mut self.name);
                }
                self.word(given.unwrap_or(&self.name.clone()), page);
            }
            "Xr" => {
                let (name, section) = (rest.next_if(is_plain).unwrap_or_default(), rest.next_if(is_plain));
                self.word(&section.map_or(name.to_owned(), |section| format!("{name}({section})")), page);
            }
            "Fn" => {
                let name = rest.next().unwrap_or_default();
                let parameters: Vec<_> = std::iter::from_fn(|| rest.next_if(is_plain)).collect();
                self.word(&format!("{name}({})", parameters.join(", ")), page);
            }
            "Fo" => self.open(&format!("{}(", rest.next().unwrap_or_default()), page),
            "Fc" => self.close(")", page),
            "In" => self.word(&format!("<{}>", rest.next().unwrap_or_default()), page),
            "Pf" => self.open(rest.next().unwrap_or_default(), page),
            "Ap" => {
                self.close("'", page);
                self.joined = true;
            }
            "Ns" => self.joined = true,
            "Xo" | "Xc" => self.extended = word == "Xo",
            "Ta" => {}
            "(" | "[" => self.open(word, page),
            _ if is_closing(word) => self.close(word, page),
            _ if listed(MARKUP, word) => {}
            _ => self.word(SYSTEMS.iter().find(|[name, _]| *name == word).map_or(word, |[_, system]| system), page),
        }
    }

    fn word(&mut self, word: &str, page: &mut Page) {
        if !self.joined {
            page.gap(Gap::Space);
        }
        page.write(word);
        self.joined = self.unspaced;
    }

    fn open(&mut self, mark: &str, page: &mut Page) {
        self.word(mark, page);
        self.joined = true;
    }

    fn close(&mut self, mark: &str, page: &mut Page) {
        page.state.block.text.close_gap();
        page.write(mark);
        self.joined = self.unspaced;
    }
}
