//! Cuts the text that a dialogue gives into pieces, so that what fits the context can stay when the whole does not.

/// About a paragraph.
const PIECE_BYTES: usize = 600;

/// Each line, and a long one in parts that end with a sentence or else with a word.
pub(super) fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|mut rest| {
        std::iter::from_fn(move || {
            rest = rest.trim();
            let window = &rest[..rest.floor_char_boundary(PIECE_BYTES)];
            let pause = || window.rfind(". ").map(|at| at + 1).or_else(|| window.rfind(' '));
            let piece;
            (piece, rest) = rest.split_at((window.len() < rest.len()).then(pause).flatten().unwrap_or(window.len()));
            (!piece.is_empty()).then_some(piece.trim_end())
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_are_short_and_lose_nothing_but_white_space() {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        for text in
            ["One. Two.\r\n\n Three ".to_owned(), "A sentence. ".repeat(200), "word ".repeat(500), "字".repeat(999)]
        {
            assert!(pieces(&text).all(|piece| !piece.is_empty() && piece.len() <= PIECE_BYTES));
            assert_eq!(squeezed(&pieces(&text).collect::<String>()), squeezed(&text));
        }
        assert!(pieces(&"A sentence. ".repeat(200)).all(|piece| piece.ends_with('.')));
        assert_eq!(pieces("One. Two.\r\n\n Three ").collect::<Vec<_>>(), ["One. Two.", "Three"]);
    }
}
