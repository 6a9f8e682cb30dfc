//! The classifier of each kind: the one that is shipped, the one in the store, or else one fitted now and stored.

use std::sync::{Arc, PoisonError};

use sha2::{Digest, Sha256};

use crate::classify::Classifier;
use crate::resources::Resources;
use crate::{Example, Progress, Result, Sources, Unit};

/// Rises with any change to the features, the training or the layout, so that stored classifiers are fitted again.
const VERSION: &str = "1";
/// For the default embedder, fitted to more than the starter examples. `starter/README.md` says to what.
const SHIPPED: [(&str, &[u8]); 3] = [
    ("emotion", include_bytes!("../../starter/emotion.weights")),
    (super::INTENTS, include_bytes!("../../starter/intents.weights")),
    (super::SENTENCE_ROLES, include_bytes!("../../starter/sentences.weights")),
];

/// The classifier of `kind`, which is loaded at the first call.
pub(crate) fn classifier(resources: &Arc<Resources>, kind: &str) -> Result<Arc<Classifier>> {
    let loaded = || resources.classifiers.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(classifier) = loaded().get(kind) {
        return Ok(Arc::clone(classifier));
    }
    let classifier = Arc::new(Classifier::load(kind, resources)?);
    loaded().insert(kind.to_owned(), Arc::clone(&classifier));
    Ok(classifier)
}

impl Classifier {
    pub(crate) fn load(kind: &str, resources: &Arc<Resources>) -> Result<Self> {
        let (sources, fingerprint) =
            (Sources { resources: Arc::clone(resources) }, resources.embedder()?.fingerprint());
        let read =
            |bytes: &[u8]| postcard::from_bytes::<Self>(bytes).ok().filter(|read| read.fingerprint == fingerprint);
        if let Some((_, weights)) = SHIPPED.iter().find(|(name, _)| *name == kind)
            && !sources.has_own(kind)?
            && let Some(shipped) = read(weights)
        {
            return Ok(shipped);
        }
        let index = sources.index(kind)?;
        let texts = index.items().iter().flat_map(|Example { content, knowledge }| [content, "\0", knowledge, "\0"]);
        let digest = texts.fold(Sha256::new_with_prefix(VERSION), Sha256::chain_update).finalize();
        if let Some(stored) = resources.store.classifier(kind, &digest)?.and_then(|bytes| read(&bytes)) {
            return Ok(stored);
        }
        let (task, total) = (format!("fitting the classifier of {kind}"), index.items().len() as u64);
        let report =
            |done| resources.settings.on_progress.report(Progress { task: &task, unit: Unit::Examples, done, total });
        report(0);
        let fitted = resources.runtime.run(|| Self::fit(kind, &index, fingerprint))?;
        report(total);
        resources.store.put_classifier(kind, &digest, &fitted.to_bytes())?;
        Ok(fitted)
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("plain data")
    }
}
