//! Turns roff into lines of text and calls of macros: comments go, strings are defined and conditions are decided.
//! A page's own macros are not expanded and no other file is included, so no page can loop.

use std::collections::HashMap;
use std::iter::Zip;
use std::ops::RangeFrom;
use std::str::Lines;

use super::escapes::resolve;
use crate::documents::block::label;

pub(super) enum Input {
    Text(String),
    Macro(String, Vec<String>),
}

pub(super) struct Source<'a> {
    lines: Zip<RangeFrom<u32>, Lines<'a>>,
    strings: HashMap<String, String>,
    /// For each `.ie`, whether its `.el` will run.
    elses: Vec<bool>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { lines: (1..).zip(text.lines()), strings: HashMap::new(), elses: Vec::new() }
    }

    /// The next input, with its line.
    pub fn next(&mut self) -> Option<(u32, Input)> {
        loop {
            let (number, line) = self.lines.next()?;
            let mut line = without_comment(line).to_owned();
            while line.starts_with(['.', '\''])
                && line.bytes().rev().take(2).filter(|&byte| byte == b'\\').count() == 1
                && line.ends_with('\\')
                && !line.ends_with("\\{\\")
                && let Some((_, more)) = self.lines.next()
            {
                line.pop();
                line.push_str(without_comment(more));
            }
            if let Some(input) = self.run(&line) {
                return Some((number, input));
            }
        }
    }

    fn run(&mut self, mut line: &str) -> Option<Input> {
        loop {
            let Some(request) = line.strip_prefix(['.', '\'']).map(str::trim_start) else {
                return Some(Input::Text(resolve(line, &self.strings)));
            };
            let (name, rest) = request.split_at(request.find([' ', '\t', '\\']).unwrap_or(request.len()));
            let rest = rest.trim_start();
            let (holds, body) = match name {
                "if" | "ie" => condition(rest),
                "el" => (self.elses.pop().unwrap_or(false), rest),
                "while" => (false, rest),
                _ => return self.request(name, rest),
            };
            if name == "ie" {
                self.elses.push(!holds);
            }
            if !holds {
                self.skip_braces(body);
                return None;
            }
            line = body.trim_start().trim_start_matches("\\{").trim_start();
            if matches!(line, "" | "\\") {
                return None;
            }
        }
    }

    fn request(&mut self, name: &str, rest: &str) -> Option<Input> {
        match name {
            "de" | "de1" | "am" | "ig" => {
                let end = rest.split_whitespace().nth(usize::from(name != "ig")).unwrap_or(".");
                self.lines.find(|(_, line)| without_comment(line).strip_prefix('.').map(str::trim) == Some(end));
            }
            "ds" | "ds1" => {
                let (name, value) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
                let value = resolve(value.trim_start().strip_prefix('"').unwrap_or(value.trim_start()), &self.strings);
                // Strings that are made of one another could otherwise double with each line.
                self.strings.insert(name.to_owned(), label(&value).to_owned());
            }
            _ => {
                let arguments = arguments(rest).iter().map(|argument| resolve(argument, &self.strings)).collect();
                return Some(Input::Macro(name.to_owned(), arguments));
            }
        }
        None
    }

    fn skip_braces(&mut self, body: &str) {
        let opened = |line: &str| line.matches("\\{").count() as isize - line.matches("\\}").count() as isize;
        let mut open = opened(body);
        while open > 0
            && let Some((_, line)) = self.lines.next()
        {
            open += opened(without_comment(line));
        }
    }
}

fn without_comment(line: &str) -> &str {
    let mut bytes = line.bytes().enumerate();
    while let Some((offset, byte)) = bytes.next() {
        if byte == b'\\' && matches!(bytes.next(), Some((_, b'"' | b'#'))) {
            // A line that is all comment is not a blank line.
            return if offset == 0 { "." } else { &line[..offset] };
        }
    }
    line
}

/// Whether the condition that starts `text` holds for groff on a terminal, and what follows it.
/// What is not known here counts as false.
fn condition(text: &str) -> (bool, &str) {
    let (negated, text) = text.strip_prefix('!').map_or((false, text), |rest| (true, rest));
    if let Some(quote @ ('\'' | '"')) = text.chars().next() {
        let mut parts = text[1..].splitn(3, quote);
        return ((parts.next() == parts.next()) != negated, parts.next().unwrap_or_default());
    }
    // `d name` and `r name` ask whether something is defined.
    let text = text.strip_prefix("d ").or(text.strip_prefix("r ")).unwrap_or(text);
    let word = text.split([' ', '\t']).next().unwrap_or_default();
    let (test, body) = text.split_at(word.find("\\{").unwrap_or(word.len()));
    (matches!(test, "n" | "1" | "\\n(.g" | "\\n[.g]") != negated, body)
}

/// Splits at spaces, except escaped ones and those inside quotes, where `""` is a quote.
fn arguments(text: &str) -> Vec<String> {
    let (mut arguments, mut chars) = (Vec::new(), text.chars().peekable());
    loop {
        while chars.next_if(|&c| c == ' ').is_some() {}
        if chars.peek().is_none() {
            return arguments;
        }
        let (quoted, mut argument) = (chars.next_if_eq(&'"').is_some(), String::new());
        while let Some(c) = chars.next() {
            match c {
                '\\' => argument.extend([c].into_iter().chain(chars.next())),
                '"' if quoted && chars.next_if_eq(&'"').is_none() => break,
                ' ' if !quoted => break,
                _ => argument.push(c),
            }
        }
        arguments.push(argument);
    }
}
