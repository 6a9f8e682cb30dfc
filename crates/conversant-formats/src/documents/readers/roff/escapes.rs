//! Resolves roff's escapes to the characters that a user would type: `\-\-exclude` is `--exclude`.

use std::collections::HashMap;
use std::str::Chars;

/// Stands for `\c`, which joins its line to the next.
pub(super) const JOIN: char = '\u{1}';

/// Stands for `\&`, which prints nothing but keeps mdoc from taking a word for a macro or for punctuation.
pub(super) const NOTHING: char = '\u{2}';

/// Special characters and predefined strings, as `name=text`.
const SPECIAL: &str = "aq=' dq=\" lq=“ rq=” Lq=“ Rq=” oq=‘ cq=’ Bq=„ bq=‚ Fo=« Fc=» fo=‹ fc=› ga=` aa=´ ha=^ ti=~ \
    hy=- mi=- en=– em=— bu=• ci=○ sq=□ pc=· md=⋅ rs=\\ sl=/ ba=| Ba=| br=| bv=| or=| ul=_ ru=_ at=@ sh=# Do=$ Am=& \
    lB=[ rB=] lC={ rC=} la=< ra=> Lt=< Gt=> pl=+ eq== mu=× di=÷ +-=± Pm=± <==≤ >==≥ Le=≤ Ge=≥ !==≠ Ne=≠ ===≡ ap=~ \
    ~~=≈ **=* ->=→ <-=← <>=↔ ua=↑ da=↓ rA=⇒ lA=⇐ if=∞ no=¬ de=° fm=′ mc=µ *m=μ *p=π Pi=π *a=α *b=β *W=Ω \
    co=© rg=® R=® tm=™ Tm=™ sc=§ ps=¶ dg=† dd=‡ ct=¢ Po=£ Eu=€ eu=€ Ye=¥ 12=½ 14=¼ 34=¾ S1=¹ S2=² S3=³ r!=¡ r?=¿ \
    q=\" ff=ff fi=fi fl=fl ss=ß ae=æ AE=Æ oa=å oA=Å /o=ø /O=Ø /l=ł ,c=ç ,C=Ç ~n=ñ ~N=Ñ ~a=ã ~o=õ \
    :a=ä :e=ë :i=ï :o=ö :u=ü :A=Ä :O=Ö :U=Ü 'a=á 'e=é 'i=í 'o=ó 'u=ú 'y=ý 'c=ć 'A=Á 'E=É \
    `a=à `e=è `i=ì `o=ò `u=ù ^a=â ^e=ê ^i=î ^o=ô ^u=û";

/// `strings` are those that the page has defined.
pub(super) fn resolve(text: &str, strings: &HashMap<String, String>) -> String {
    let (mut resolved, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        if c != '\\' {
            resolved.push(c);
            continue;
        }
        let escape = chars.clone();
        match chars.next().unwrap_or('c') {
            'c' => resolved.push(JOIN),
            'e' | 'E' => resolved.push('\\'),
            ' ' | '~' | '0' | 't' => resolved.push(' '),
            '(' | '[' => {
                chars = escape;
                resolved += &special(name(&mut chars));
            }
            'C' => resolved += &special(quoted(&mut chars)),
            'N' => resolved.extend(quoted(&mut chars).parse().ok().and_then(char::from_u32)),
            '*' => {
                let name = name(&mut chars);
                resolved += &strings.get(name).cloned().unwrap_or_else(|| special(name));
            }
            // Only a move to the right divides words.
            'h' => resolved.push(if quoted(&mut chars).starts_with('-') { NOTHING } else { ' ' }),
            escape @ ('f' | 'F' | 'g' | 'k' | 'm' | 'M' | 'n' | 's' | 'V' | 'Y' | '$') => {
                skip_setting(escape, &mut chars);
                resolved.push(NOTHING);
            }
            'A' | 'b' | 'B' | 'D' | 'H' | 'l' | 'L' | 'o' | 'R' | 'S' | 'v' | 'w' | 'x' | 'X' | 'Z' => {
                quoted(&mut chars);
            }
            '&' | '|' | '^' | '%' | ':' | ')' | '/' | ',' | '{' | '}' | 'a' | 'd' | 'p' | 'r' | 'u' | 'z' => {
                resolved.push(NOTHING);
            }
            other => resolved.push(other),
        }
    }
    resolved
}

/// Skips the argument of an escape that sets a font, a size or a colour, or reads a register.
fn skip_setting(escape: char, chars: &mut Chars) {
    let signed = matches!(escape, 'n' | 's') && chars.as_str().starts_with(['+', '-']);
    if signed {
        chars.next();
    }
    // An unsigned size from 10 to 39 has two digits.
    let first = name(chars);
    if escape == 's' && !signed && matches!(first, "1" | "2" | "3") && chars.as_str().starts_with(char::is_numeric) {
        chars.next();
    }
}

/// Takes a name in any of its forms: `x`, `(xx` or `[long]`.
fn name<'a>(chars: &mut Chars<'a>) -> &'a str {
    let whole = chars.as_str();
    let name = match chars.next() {
        Some('[') => return until(']', chars),
        Some('(') => {
            chars.nth(1);
            &whole[1..]
        }
        _ => whole,
    };
    &name[..name.len() - chars.as_str().len()]
}

/// Takes an argument between two of the same character.
fn quoted<'a>(chars: &mut Chars<'a>) -> &'a str {
    chars.next().map_or("", |quote| until(quote, chars))
}

fn until<'a>(end: char, chars: &mut Chars<'a>) -> &'a str {
    let (inside, rest) = chars.as_str().split_once(end).unwrap_or((chars.as_str(), ""));
    *chars = rest.chars();
    inside
}

fn special(name: &str) -> String {
    let code = |point: &str, radix| char::from_u32(u32::from_str_radix(point, radix).ok()?);
    let listed = SPECIAL.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).map(str::to_owned);
    listed
        .or_else(|| name.strip_prefix('u')?.split('_').map(|point| code(point, 16)).collect())
        .or_else(|| code(name.strip_prefix("char")?, 10).map(String::from))
        .unwrap_or_default()
}
