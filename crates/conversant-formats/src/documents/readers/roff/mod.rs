//! Reads man pages from their roff source: the words and their structure, without the typesetting.
//!
//! [`source`] runs roff's own requests and [`escapes`] resolves what a backslash starts. The macros of [`man`] and
//! [`mdoc`] then write to the [`Page`].

mod escapes;
mod man;
mod mdoc;
mod source;
mod tbl;

use std::mem::take;

use source::{Input, Source};

use crate::documents::DocumentError;
use crate::documents::block::{Block, label, list_marker};
use crate::documents::cutter::Cutter;
use crate::documents::text::Gap;

pub(super) fn is_roff(text: &str) -> bool {
    let starts_page = |line: &str| [".TH ", ".Dd", ".Dt ", ".SH ", ".so "].iter().any(|start| line.starts_with(start));
    text.trim_start().starts_with(['.', '\'', '\\']) && text.lines().any(starts_page)
}

pub(super) fn read(text: &str, cutter: &mut Cutter) -> Result<(), DocumentError> {
    let mut page = Page { cutter, state: State::default() };
    let (mut source, mut mdoc) = (Source::new(text), None);
    let (mut redirect, mut has_sections) = (None, false);
    while let Some((line, input)) = source.next()
        && !page.cutter.is_overfull()
    {
        page.state.line = line;
        match input {
            Input::Text(text) => page.text(&text),
            Input::Macro(name, arguments) => {
                has_sections |= name.eq_ignore_ascii_case("sh");
                match &*name {
                    "so" => redirect = arguments.first().map(|target| label(target).to_owned()),
                    "TS" => tbl::read(&mut source, &mut page),
                    "Dd" | "Dt" => mdoc = Some(mdoc::Mdoc::default()),
                    _ if mdoc.as_mut().is_some_and(|mdoc| mdoc.run(&name, &arguments, &mut page)) => {}
                    _ => man::run(&name, &arguments, &mut page),
                }
            }
        }
    }
    page.end_block();
    redirect.filter(|_| !has_sections).map_or(Ok(()), |target| Err(DocumentError::Redirect { target }))
}

/// What the text that is being written will be.
#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Body,
    Heading(u8),
    Tag,
}

struct Page<'a> {
    cutter: &'a mut Cutter,
    state: State,
}

#[derive(Default)]
struct State {
    line: u32,
    block: Block,
    /// Any other than the body ends with its line.
    role: Role,
    /// How many indented regions and lists are open.
    margin: usize,
    /// Whether a tag stands above the text, which then lies one step deeper.
    under_tag: bool,
    /// Whether lines are kept as they are.
    no_fill: bool,
}

impl Page<'_> {
    /// Writes a line of text.
    fn text(&mut self, text: &str) {
        if text.is_empty() && !self.state.no_fill {
            return self.end_block();
        }
        if text.starts_with(' ') && !self.state.no_fill {
            self.gap(Gap::Line);
        }
        self.write(text);
        if !text.ends_with(escapes::JOIN) {
            self.end_line();
        }
    }

    fn write(&mut self, words: &str) {
        let State { block, line, no_fill, role, .. } = &mut self.state;
        let words = words.replace([escapes::JOIN, escapes::NOTHING], "");
        block.code = *no_fill && *role == Role::Body;
        if block.code { block.text.push_code(&words, *line) } else { block.text.push(&words, *line) }
    }

    fn gap(&mut self, gap: Gap) {
        self.state.block.text.gap(gap);
    }

    fn end_line(&mut self) {
        let State { block, role, line, no_fill, .. } = &mut self.state;
        match *role {
            Role::Body if *no_fill => block.text.push_code("\n", *line),
            Role::Body => self.gap(Gap::Wrap),
            _ if block.text.is_empty() => {}
            Role::Heading(level) => {
                *role = Role::Body;
                self.cutter.heading(level, take(block).text);
            }
            // A bullet or a number shares its paragraph with the text.
            Role::Tag if list_marker(block.text.as_str()) == Some(block.text.as_str()) => {
                (*role, self.state.under_tag) = (Role::Body, true);
                self.gap(Gap::Space);
            }
            Role::Tag => {
                block.make_tag();
                self.end_block();
                self.state.under_tag = true;
            }
        }
    }

    fn end_block(&mut self) {
        let State { block, margin, under_tag, role, .. } = &mut self.state;
        if !block.text.is_empty() {
            *role = Role::Body;
        }
        self.cutter.add(Block { depth: 2 * *margin + usize::from(*under_tag), ..take(block) });
    }

    /// Starts a paragraph, tag or heading at the margin.
    fn start(&mut self, role: Role) {
        self.end_block();
        (self.state.role, self.state.under_tag) = (role, false);
        if let Role::Heading(_) = role {
            (self.state.margin, self.state.no_fill) = (0, false);
        }
    }

    fn indent(&mut self, steps: isize) {
        self.end_block();
        self.state.margin = self.state.margin.saturating_add_signed(steps);
    }

    fn keep_lines(&mut self, keep: bool) {
        self.end_block();
        self.state.no_fill = keep;
    }
}
