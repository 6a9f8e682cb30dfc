//! Finds how little must be dropped from a prompt for it to fit the context.

use super::{Backbone, Prompt};
use crate::Result;

/// The fewest of at most `most` drops after which `fits` holds. Dropping more never makes a prompt longer.
fn fewest_drops(most: usize, mut fits: impl FnMut(usize) -> Result<bool>) -> Result<Option<usize>> {
    if fits(0)? {
        return Ok(Some(0));
    }
    let (mut too_few, mut enough) = (0, most + 1);
    while enough - too_few > 1 {
        let middle = too_few.midpoint(enough);
        *(if fits(middle)? { &mut enough } else { &mut too_few }) = middle;
    }
    Ok((enough <= most).then_some(enough))
}

/// The fewest drops that leave room for `max_tokens`, or for a third of the context if that is less. When none do,
/// all `most` will serve if they leave any room at all.
pub(crate) fn fit(
    backbone: &dyn Backbone,
    max_tokens: usize,
    most: usize,
    prompt: impl Fn(usize) -> Prompt,
) -> Result<Option<usize>> {
    let wanted = max_tokens.min(backbone.context().div_ceil(3));
    match fewest_drops(most, |drops| Ok(backbone.room(&prompt(drops))? >= wanted))? {
        None => Ok((backbone.room(&prompt(most))? > 0).then_some(most)),
        drops => Ok(drops),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_search_finds_the_first_count_that_fits() {
        for (most, first) in (0..20).flat_map(|most| (0..22).map(move |first| (most, first))) {
            assert_eq!(
                super::fewest_drops(most, |drops| Ok(drops >= first)).unwrap(),
                (first <= most).then_some(first)
            );
        }
    }
}
