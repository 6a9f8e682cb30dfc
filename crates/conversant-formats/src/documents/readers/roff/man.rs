//! The man macros, those that common generators add to them, and the requests that break lines.

use super::{Page, Role};
use crate::documents::format::listed;
use crate::documents::text::Gap;

/// Macros whose arguments are not text.
const SILENT: &str = "TH IX PD UC DT AT LINKSTYLE ZZ";

pub(super) fn run(name: &str, arguments: &[String], page: &mut Page) {
    let first = arguments.first().map_or("", String::as_str);
    let words = |page: &mut Page, words: &str| {
        if !words.is_empty() {
            page.text(words.trim_start());
        }
    };
    match name {
        "SH" | "SS" => {
            page.start(Role::Heading(if name == "SH" { 2 } else { 3 }));
            words(page, &arguments.join(" "));
        }
        "PP" | "P" | "LP" | "HP" | "YS" => page.start(Role::Body),
        "SY" => {
            page.start(Role::Body);
            words(page, first);
        }
        "IP" if first.trim_matches(|c: char| c == ' ' || c.is_control()).is_empty() => page.end_block(),
        "TP" | "TQ" => page.start(Role::Tag),
        "IP" => {
            page.start(Role::Tag);
            words(page, first);
        }
        "RS" | "INDENT" => {
            // DocBook writes an option as a paragraph of flags above an indented one.
            if page.state.block.could_be_tag() && !page.state.under_tag {
                page.state.block.make_tag();
            }
            page.indent(1);
        }
        "RE" | "UNINDENT" => page.indent(-1),
        "nf" | "EX" | "Vb" => page.keep_lines(true),
        "fi" | "EE" | "Ve" => page.keep_lines(false),
        "sp" | "Sp" if page.state.no_fill => page.end_line(),
        "sp" | "Sp" => page.end_block(),
        "br" | "ti" if page.state.no_fill => {}
        "br" | "ti" => page.gap(Gap::Line),
        "BI" | "BR" | "IB" | "IR" | "RB" | "RI" => words(page, &arguments.concat()),
        "OP" => words(page, &format!("[{}]", arguments.join(" "))),
        "MR" if arguments.len() > 1 => words(page, &format!("{first}({}){}", arguments[1], arguments[2..].concat())),
        // Requests are in lower case. Any other macro, a page's own too, most likely prints its arguments.
        _ if name.starts_with(char::is_uppercase) && !listed(SILENT, name) => words(page, &arguments.join(" ")),
        _ => {}
    }
}
