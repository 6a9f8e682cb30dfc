//! What each step learns from, and how fast. All of it follows from the step's number, so a run can resume anywhere.

use conversant_nn::Rates;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Recipe;

/// Steps between validations: an epoch, within these bounds.
const VALIDATION_STEPS: [u64; 2] = [50, 250];

pub(super) struct Schedule {
    pub recipe: Recipe,
    lessons: usize,
    /// An epoch, and its order of the lessons.
    order: Option<(u64, Vec<usize>)>,
}

impl Schedule {
    pub fn new(recipe: Recipe, lessons: usize) -> Self {
        Self { recipe, lessons, order: None }
    }

    pub fn epoch_steps(&self) -> u64 {
        self.lessons.div_ceil(self.recipe.batch.get()) as u64
    }

    fn last_step(&self) -> u64 {
        self.epoch_steps().saturating_mul(self.recipe.epochs.get()).min(self.recipe.steps.map_or(u64::MAX, u64::from))
    }

    /// How much of the budget is spent after so many `steps` and `seconds`.
    pub fn share(&self, steps: u64, seconds: f64) -> f64 {
        let of_the_time = self.recipe.minutes.map_or(0.0, |minutes| seconds / 60.0 / minutes);
        (steps as f64 / self.last_step() as f64).max(of_the_time).min(1.0)
    }

    /// For the step after so many `steps`.
    pub fn rates(&self, steps: u64, share: f64) -> Rates {
        let Recipe { encoder_rate, decoder_rate, pretrained, warm_up, clip, .. } = self.recipe;
        // A short run is past its warm-up after a tenth of its budget.
        let warmth = ((steps + 1) as f64 / warm_up as f64).max(10.0 * share).min(1.0);
        let factor = (warmth * (1.0 - share)) as f32;
        Rates {
            encoder: factor * if pretrained { encoder_rate } else { decoder_rate },
            decoder: factor * decoder_rate,
            clip,
        }
    }

    pub fn seed(&self, purpose: &str, number: u64) -> u64 {
        xxh3_64_with_seed(format!("{purpose} {number}").as_bytes(), self.recipe.seed)
    }

    /// The indexes of the lessons for the step after so many `steps`.
    pub fn batch(&mut self, steps: u64) -> &[usize] {
        let (epoch, place) = (steps / self.epoch_steps(), (steps % self.epoch_steps()) as usize);
        let mut random = StdRng::seed_from_u64(self.seed("order", epoch));
        self.order.take_if(|(shuffled, _)| *shuffled != epoch);
        let (_, order) = self.order.get_or_insert_with(|| {
            let mut order = Vec::from_iter(0..self.lessons);
            order.shuffle(&mut random);
            (epoch, order)
        });
        order.chunks(self.recipe.batch.get()).nth(place).unwrap_or_default()
    }

    pub fn validates_after(&self, steps: u64) -> bool {
        steps.is_multiple_of(self.epoch_steps().clamp(VALIDATION_STEPS[0], VALIDATION_STEPS[1]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_epoch_has_every_lesson_once_in_a_new_order() {
        let mut schedule = Schedule::new(crate::Changes::default().recipe().unwrap(), 37);
        let [first, second] =
            [0..3, 3..6].map(|steps| Vec::from_iter(steps.flat_map(|step| schedule.batch(step).to_vec())));
        assert_ne!(first, second);
        for mut epoch in [first, second] {
            epoch.sort_unstable();
            assert_eq!(epoch, Vec::from_iter(0..37));
        }
    }
}
