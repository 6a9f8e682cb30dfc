//! Notices a reply that has begun to say the same words over and over, and would do so to its limit of tokens.

const LONGEST_PERIOD: usize = 200;
/// A loop has come round this often, and for this many bytes.
const ROUNDS: usize = 3;
const SHORTEST_LOOP: usize = 100;

/// Code and rules such as `|---|---|` may repeat.
pub(crate) fn is_looping(reply: &str) -> bool {
    let bytes = reply.as_bytes();
    let comes_round = |period: usize| {
        let Some(start) = bytes.len().checked_sub((ROUNDS * period).max(SHORTEST_LOOP)) else { return false };
        let tail = &bytes[start..];
        tail[period..] == tail[..tail.len() - period]
            && tail.iter().any(|&byte| byte.is_ascii_alphabetic() || byte > 127)
    };
    (1..=LONGEST_PERIOD).any(comes_round) && reply.matches("```").count().is_multiple_of(2)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_long_repeats_of_prose_are_loops() {
        for (reply, want) in [
            (format!("Oh, {}", "no, ".repeat(30)), true),
            ("I love to paint, and I am a painter. ".repeat(3), true),
            ("I love to paint, and I am a painter. ".repeat(2), false),
            ("No, no, no, no!".to_owned(), false),
            ("|---".repeat(50), false),
            (format!("```\n{}", "push(x);\n".repeat(30)), false),
        ] {
            assert_eq!(super::is_looping(&reply), want, "{reply}");
        }
    }
}
