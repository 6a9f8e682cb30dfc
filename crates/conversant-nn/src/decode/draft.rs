//! Guesses a reply's next tokens from what followed its last ones before. A reply that quotes its prompt then takes one
//! pass for several tokens. Each is still picked from its own logits, so a guess never changes the reply.

/// One token in common says too little.
const SHORTEST_MATCH: usize = 2;
const LONGEST_MATCH: usize = 8;

/// At most `most` tokens, and fewer after a short match. Of equal matches, the latest counts.
pub(super) fn guess<'a>(prompt: &'a [u32], reply: &'a [u32], most: usize) -> &'a [u32] {
    let matches = [prompt, reply].into_iter().flat_map(|text| {
        (1..text.len()).map(move |end| {
            let pairs = text[..end].iter().rev().zip(reply.iter().rev()).take(LONGEST_MATCH);
            (pairs.take_while(|(earlier, last)| earlier == last).count(), &text[end..])
        })
    });
    let best = matches.filter(|&(len, _)| len >= SHORTEST_MATCH).max_by_key(|&(len, _)| len);
    best.map_or(&[], |(len, next)| &next[..next.len().min(most).min(2 * len - 1)])
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_longest_match_is_continued() {
        let prompt = [1, 2, 3, 4, 5, 6, 7, 9, 2, 3, 8, 8, 8, 8];
        for (reply, most, want) in [
            (&[3][..], 9, &[][..]),
            (&[2, 3], 9, &[8, 8, 8]),
            (&[1, 2, 3], 9, &[4, 5, 6, 7, 9]),
            (&[1, 2, 3], 2, &[4, 5]),
            (&[20, 21, 22, 20, 21], 9, &[22, 20, 21]),
            (&[], 9, &[]),
        ] {
            assert_eq!(super::guess(&prompt, reply, most), want, "{reply:?}");
        }
    }
}
