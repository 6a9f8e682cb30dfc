//! Everything that decides what a run makes of its data. Presets, baselines and switches are all changes to one table.

use std::num::{NonZeroU64, NonZeroUsize};
use std::sync::LazyLock;

use conversant_nn::Design;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::{LabError, Result};

/// A model's design, and how it is trained.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Recipe {
    /// A BERT model's hub id or folder, or a trained model's folder to go on from.
    pub encoder: String,
    /// Without this, the encoder starts at random and learns at the decoder's rate.
    pub pretrained: bool,
    /// So many of the encoder's lowest layers are not trained, and run in int8.
    pub frozen_layers: usize,
    /// Replies in one step.
    pub batch: NonZeroUsize,
    /// The encoder's highest learning rate.
    pub encoder_rate: f32,
    /// That of all the rest.
    pub decoder_rate: f32,
    /// The steps in which the rates rise to those. They fall to zero by the end.
    pub warm_up: u64,
    /// The longest gradient.
    pub clip: f32,
    /// Of each layer's output.
    pub dropout: f32,
    /// The run ends after these, or its `steps`, or its `minutes`, whichever comes first.
    pub epochs: NonZeroU64,
    /// See `epochs`.
    pub steps: Option<NonZeroU64>,
    /// See `epochs`.
    pub minutes: Option<f64>,
    /// It ends early after so many validations without a better one.
    pub patience: NonZeroUsize,
    /// Of the first weights, the order of the data and the dropout.
    pub seed: u64,
    /// The model's parts and sizes.
    #[serde(flatten)]
    pub design: Design,
}

const ABOVE_ZERO: &str = "whole number above 0";
/// The keys that say only how long to train, and may change when a run is resumed.
const BUDGET: [&str; 4] = ["epochs", "steps", "minutes", "patience"];

#[derive(Deserialize)]
struct BuiltIn {
    default: Table,
    presets: Table,
    baselines: Table,
}

static BUILT_IN: LazyLock<BuiltIn> =
    LazyLock::new(|| toml::from_str(include_str!("recipes.toml")).expect("valid recipes"));

/// Changes to the default [`Recipe`]. A later one wins.
#[derive(Clone, Debug, Default)]
pub struct Changes(Table);

impl Changes {
    /// `small`, `ubuntu` or `cmu-dog`.
    pub fn preset(&mut self, name: &str) -> Result<()> {
        self.take("preset", name, &BUILT_IN.presets)
    }

    /// `transformer`, `transformer-copy`, `wizard-transformer` or `no-knowledge`.
    pub fn baseline(&mut self, name: &str) -> Result<()> {
        self.take("baseline", name, &BUILT_IN.baselines)
    }

    fn take(&mut self, what: &'static str, name: &str, known: &Table) -> Result<()> {
        let table = known.get(&name.to_lowercase()).and_then(Value::as_table);
        self.0.extend(table.ok_or_else(|| LabError::unknown(what, name, known.keys().map(String::as_str)))?.clone());
        Ok(())
    }

    /// Sets one key, such as `encoder-rate`, to a value as a person would type it.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let keys = || BUILT_IN.default.keys().map(String::as_str).chain(["steps", "minutes"]);
        if keys().all(|known| known != key) {
            return Err(LabError::unknown("setting of a recipe", key, keys()));
        }
        let is_text = BUILT_IN.default.get(key).is_some_and(Value::is_str);
        let value = value.parse().ok().filter(|_| !is_text).unwrap_or_else(|| Value::from(value));
        let mut alone = BUILT_IN.default.clone();
        alone.insert(key.into(), value.clone());
        alone.try_into::<Recipe>().map_err(|error| {
            LabError::Recipe(format!(
                "{key} cannot be {value}: {}",
                error.message().replace("nonzero usize", ABOVE_ZERO).replace("nonzero u64", ABOVE_ZERO)
            ))
        })?;
        self.0.insert(key.into(), value);
        Ok(())
    }

    /// The default recipe with these changes.
    pub fn recipe(&self) -> Result<Recipe> {
        self.applied_to(BUILT_IN.default.clone())
    }

    /// The recipe of a run that has begun, with what may still change.
    pub(super) fn continuing(&self, recipe: &Recipe) -> Result<Recipe> {
        let [before, after] = [recipe, &self.applied_to(table_of(recipe))?].map(table_of);
        match before.iter().find(|&(key, value)| !BUDGET.contains(&key.as_str()) && after[key] != *value) {
            Some((key, value)) => Err(LabError::Recipe(format!(
                "this run began with {key} = {value}; keep that, or choose another folder"
            ))),
            None => self.applied_to(before),
        }
    }

    fn applied_to(&self, mut table: Table) -> Result<Recipe> {
        table.extend(self.0.clone());
        let recipe: Recipe = table.try_into().map_err(|error| LabError::Recipe(error.message().into()))?;
        let is_positive = |number: f32| number > 0.0 && number.is_finite();
        let rules = [
            (
                [recipe.encoder_rate, recipe.decoder_rate, recipe.clip].into_iter().all(is_positive),
                "the rates and clip must be above 0",
            ),
            ((0.0..1.0).contains(&recipe.dropout), "dropout must be at least 0 and below 1"),
            (recipe.minutes.is_none_or(|minutes| is_positive(minutes as f32)), "minutes must be above 0"),
            (recipe.pretrained || recipe.frozen_layers == 0, "layers that are not pretrained cannot be frozen"),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(recipe), |(_, rule)| Err(LabError::Recipe(rule.into())))
    }
}

fn table_of(recipe: &Recipe) -> Table {
    Table::try_from(recipe).expect("plain data")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_preset_takes_every_baseline() {
        for (preset, baseline) in
            BUILT_IN.presets.keys().flat_map(|preset| BUILT_IN.baselines.keys().map(move |one| (preset, one)))
        {
            let mut changes = Changes::default();
            changes.preset(preset).and_then(|()| changes.baseline(baseline)).unwrap();
            assert_eq!(changes.recipe().unwrap().pretrained, baseline == "no-knowledge");
        }
    }

    #[test]
    fn a_resumed_run_may_change_only_its_budget() {
        let (begun, mut changes) = (Changes::default().recipe().unwrap(), Changes::default());
        changes.set("minutes", "5").and_then(|()| changes.set("encoder-rate", "0.00015")).unwrap();
        assert_eq!(changes.continuing(&begun).unwrap().minutes, Some(5.0));
        changes.set("batch", "3").unwrap();
        assert!(changes.continuing(&begun).unwrap_err().to_string().contains("batch = 16"));
    }
}
