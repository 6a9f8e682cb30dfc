use std::sync::Arc;

use conversant::{Entailment, Grounding, Hit, Query, Result, Retriever, Settings, Standing, Verifier};

use crate::support::{Rig, settings};

const OPENING: &str = "The library opens at 9 on weekdays.";

struct OnePassage;

impl Retriever for OnePassage {
    fn retrieve(&self, query: &Query) -> Result<Vec<Hit>> {
        assert_eq!([&query.previous, &query.reply], ["Hello", "Hi!"]);
        Ok(vec![Hit::new("wiki/library", OPENING, 0.2)])
    }
}

struct Always(Entailment);

impl Verifier for Always {
    fn entailment(&self, premise: &str, _claim: &str) -> Result<Entailment> {
        assert!(premise.contains(OPENING));
        Ok(self.0)
    }
}

#[test]
fn a_retriever_and_a_verifier_of_ones_own_take_the_place_of_the_built_in_ones() {
    let mut rig = Rig::new(Settings { verifier: "never/loaded".into(), ..settings("grounded") }, 4096);
    let turns = ["Hello", "Hi!", "When does the library open?"];
    for (entailed, standing) in [(1.0, Standing::Supported), (0.0, Standing::Withheld)] {
        let verifier = Always(Entailment { entailed, contradicted: 1.0 - entailed });
        rig.engine = rig.engine.with_retriever(Arc::new(OnePassage)).with_verifier(Arc::new(verifier));
        let (turn, _) = rig.answer(&turns, &["It opens at 9 on weekdays."]);
        assert_eq!((turn.sentences[0].standing, turn.grounding), (standing, Grounding::Cited));
        assert_eq!(turn.citations[0].place.path, "wiki/library");
    }
}
