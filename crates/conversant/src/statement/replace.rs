//! Whether a newer fact about someone takes the place of an older one. In doubt both stay.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use conversant_formats::letters_and_digits;
use conversant_store::keywords;
use regex::Regex;

use super::Mood;
use super::forms::NUMBERS;
use crate::text::pattern;

/// The aspects of which a person has one at a time. A new fact replaces by its aspect only if it has that aspect's
/// words too, since a classifier's slip must not cost a true fact.
static SINGLE: LazyLock<[(&str, Regex); 10]> = LazyLock::new(|| {
    [
        ("name", r"name\s*(?:is|['’]s) | call\s+me | go\s+by | \b(?:i['’]?m|am|it['’]?s) \s+ \w+ \W*$"),
        ("age", r"\d | ty\b | teen"),
        ("birthday", "birthday | born"),
        (
            "home",
            r"(?: liv(?:e|ing)|based|settled|i['’]?m|we['’]?re|am ) \s+ (?:\w+\s+)? (?:in|near|on|at
            |outside) \b | moved | relocated | home",
        ),
        (
            "occupation",
            r"(?: i['’]?m|am|became|now|as ) \s+ an?\b | job | work | promot | retired | unemployed
            | career",
        ),
        ("employer", r"work | job | join | hired | \b(?:at|for|with)\b"),
        ("study", "stud | degree | major | course"),
        ("diet", "diet | veg | eat | keto | paleo | arian | plant | halal | kosher"),
        (
            "relationship",
            r"marri | single | engaged | divorc | separat | widow | dating | friend | partner
            | (?:broke|split)\s+up",
        ),
        ("vehicle", r"driv(?:e|ing)\s+an?\b | \bcar\b | \bvan\b | truck | bike | bought | traded"),
    ]
    .map(|(aspect, words)| (aspect, pattern(words)))
});
/// Words that two facts may share without being about the same thing.
const IDLE: &str = "live work like love enjoy hate eat drink drinking play speak drive own study go get got used \
    really now longer anymore any more never still actually last week month year years day ago recently since up out \
    new old good one very much lot too well only even ever allergic allergy called named name gave given give quit \
    stopped haven't can't im ive altogether completely passed away died sold today yesterday monday tuesday wednesday \
    thursday friday saturday sunday";

static ADDING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b (?: also|too|as\s+well|either|another|volunteer|part.time|weekends|spare\s+time|on\s+the\s+side
            |second\s+(?:job|car|home|degree) ) \b",
    )
});
static ENDING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b (?: no\s+longer | any\s*more | quit | stopped | (?:gave|given)\s+(?:up|away) | sold | died
            | passed\s+away | put\s+down
            | left | lost | (?:gone|went)\s+off | rehomed | used\s+to | (?:broke|split)\s+up | cut\s+out
            | got\s+rid | dropped ) \b",
    )
});
static DENYING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b (?: not|no|never|cannot|dont|cant|hate|dislike ) \b | n['’]t\b"));
static CORRECTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b (?: i\s+meant | correction | typo | my\s+mistake | scratch\s+that | oops ) \b
        | ^\W* (?: actually|sorry|wait|no ) \W+ (?: actually|sorry|wait|no|it['’]?s|make\s+that ) \b",
    )
});
static FAVOURITE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b fav(?:ou?rite|e)? \s+ (?: (?:kind|type)\s+of\s+ )? (\w+)"));
static PARTNER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b (?: (?:boy|girl)friend|husband|wife|partner|fianc\w+ ) \b"));
static ALONE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b (?: single|divorced|separated|(?:broke|split)\s+up ) \b"));
/// What a diet with a further rule, such as few carbohydrates, does not undo.
static MEAT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"veg(?:an|etarian|gie) | pesc[ae]tarian | plant | meat | fish | omnivor | carnivor | halal | kosher")
});
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"\b (?: {NUMBERS}|turned ) \b")));

/// A fact, stored or just said.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Claim<'a> {
    pub text: &'a str,
    pub aspect: &'a str,
    /// The index of its message, if it was said in this conversation.
    pub message: Option<usize>,
    pub mood: Mood,
    pub corrects: bool,
}

pub(super) fn is_correction(message: &str) -> bool {
    CORRECTING.is_match(message)
}

/// Whether each of `claims`, oldest first, is left standing by the later ones from `first_new` on. Of two that say
/// the same, the older stands.
pub(crate) fn standing(claims: &[Claim], first_new: usize) -> Vec<bool> {
    let mut stands = vec![true; claims.len()];
    let read = Vec::from_iter(claims.iter().take_while(|_| first_new < claims.len()).map(|claim| Read::new(*claim)));
    for (place, new) in read.iter().enumerate().skip(first_new) {
        let earlier = Vec::from_iter((0..place).filter(|&old| stands[old]));
        if matches!(new.claim.mood, Mood::AsksToForget | Mood::AsksToForgetAll) {
            earlier
                .iter()
                .for_each(|&old| stands[old] = new.claim.mood == Mood::AsksToForget && !new.refers_to(&read[old]));
            stands[place] = false;
            continue;
        }
        stands[place] = earlier.iter().all(|&old| read[old].letters != new.letters);
        if stands[place] {
            let corrected = earlier
                .iter()
                .rev()
                .find(|&&old| claims[old].aspect == new.claim.aspect)
                .filter(|_| new.claim.corrects);
            earlier.iter().for_each(|&old| stands[old] = corrected != Some(&old) && !new.replaces(&read[old]));
        }
    }
    stands
}

struct Read<'a> {
    claim: Claim<'a>,
    letters: String,
    /// What it is about, without numbers.
    things: BTreeSet<String>,
    /// The kind of thing whose favourite it names, spelt the American way.
    favourite: Option<String>,
    /// The first of them after "gave up" or the like.
    ended: Option<String>,
    is_ended: bool,
    is_denied: bool,
}

impl<'a> Read<'a> {
    fn new(claim: Claim<'a>) -> Self {
        static IDLE_WORDS: LazyLock<Vec<String>> = LazyLock::new(|| keywords(IDLE));
        let things =
            keywords(&NUMBER.replace_all(claim.text, "")).into_iter().filter(|word| !IDLE_WORDS.contains(word));
        let (is_ended, is_denied) = (ENDING.is_match(claim.text), DENYING.is_match(claim.text));
        let after_ending = ENDING.find(claim.text).map(|ending| keywords(&claim.text[ending.end()..]));
        let ended = after_ending.and_then(|words| words.into_iter().next()).filter(|word| !IDLE_WORDS.contains(word));
        let favourite = FAVOURITE.captures(claim.text).map(|found| found[1].to_lowercase().replace("ou", "o"));
        Self {
            claim,
            favourite,
            ended,
            letters: letters_and_digits(claim.text),
            things: things.collect(),
            is_ended,
            is_denied,
        }
    }

    /// By its words, or as "my job" and "where I live" do by its aspect.
    fn refers_to(&self, old: &Self) -> bool {
        let names_the_aspect =
            ["my ", "where ", "what ", "how "].iter().any(|start| self.claim.text.to_lowercase().starts_with(start))
                && SINGLE.iter().any(|(aspect, _)| *aspect == self.claim.aspect);
        self.letters == old.letters
            || !self.things.is_empty() && self.things.is_subset(&old.things)
            || names_the_aspect && self.claim.aspect == old.claim.aspect
    }

    fn replaces(&self, old: &Self) -> bool {
        let (new, before) = (self.claim, old.claim);
        if new.message.is_some() && new.message == before.message {
            return false;
        }
        let (is_same_aspect, shares) = (new.aspect == before.aspect, !self.things.is_disjoint(&old.things));
        if let (Some(new), Some(before)) = (&self.favourite, &old.favourite) {
            return new == before;
        }
        let is_reversed = (self.is_ended || self.is_denied) != (old.is_ended || old.is_denied);
        let is_same_thing = !self.things.is_empty()
            && !old.things.is_empty()
            && (self.things.is_subset(&old.things) || old.things.is_subset(&self.things));
        match () {
            // The other half of "I have a parrot and a tortoise" may still be true.
            () if is_reversed && before.text.contains(" and ") => false,
            () if new.aspect == "diet" && MEAT.is_match(before.text) && !MEAT.is_match(new.text) => false,
            () if is_reversed && (is_same_thing || shares && is_same_aspect && self.is_ended) => true,
            () if is_reversed && self.ended.as_ref().is_some_and(|thing| old.things.contains(thing)) => true,
            // "I've stopped drinking" names no drink.
            () if is_reversed && self.is_ended && self.things.is_empty() && is_same_aspect => {
                keywords(new.text).iter().any(|word| keywords(before.text).contains(word))
            }
            () if ALONE.is_match(before.text) && !self.is_denied && !self.is_ended && PARTNER.is_match(new.text) => {
                true
            }
            () if ALONE.is_match(new.text) && !self.is_denied && PARTNER.is_match(before.text) => true,
            () if !is_same_aspect || ADDING.is_match(new.text) => false,
            // "I'm not a doctor" and "I left Paris" say nothing against "I'm a nurse" and "I live in Leeds".
            () if SINGLE.iter().any(|(aspect, words)| *aspect == new.aspect && words.is_match(new.text)) => {
                !self.is_denied
                    && !new.text.contains("used to")
                    && (!self.is_ended
                        || [" my ", " and "].iter().any(|word| new.text.contains(word))
                        || new.aspect == "relationship")
            }
            () => self.things == old.things && NUMBER.is_match(new.text) && NUMBER.is_match(before.text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fact_gives_way_only_to_one_that_contradicts_it() {
        for (old, new, is_replaced) in [
            ("home: I live in Leeds", "home: I moved to York", true),
            ("diet: I'm vegetarian", "home: I moved to York", false),
            ("home: I live in Leeds", "home: I no longer live in Leeds", true),
            ("home: I live in Leeds", "home: We get foxes where I live", false),
            ("home: I live in Leeds", "home: I don't live in Paris", false),
            ("home: I live in Leeds", "home: I used to live in Paris", false),
            ("occupation: I'm a nurse", "occupation: I'm also a tutor", false),
            ("occupation: I'm a nurse", "occupation: I quit my job", true),
            ("pet: I have a dog called Rex", "pet: We got a cat", false),
            ("pet: I have a dog called Rex", "pet: My dog died", true),
            ("pet: I have a dog called Rex", "pet: My dog doesn't like rain", false),
            ("pet: I have a dog called Rex", "health: Rex passed away on Monday", true),
            ("pet: I have a dog and a cat", "pet: My dog died", false),
            ("diet: I'm vegetarian", "diet: I'm on a low-carb diet", false),
            ("occupation: I'm a nurse", "occupation: I'm a volunteer firefighter", false),
            ("hobby: I play rugby on Saturdays", "habit: gave up rugby, too many knocks", true),
            ("like: I love jazz", "dislike: I hate jazz", true),
            ("family: I have two kids", "family: I have 3 kids now", true),
            ("family: My son is four", "family: My daughter is six", false),
            ("favourite: My favourite colour is red", "favourite: teal is my favorite color", true),
            ("favourite: My favourite colour is red", "favourite: My favourite wine is red", false),
            ("restriction: I'm allergic to nuts", "restriction: I'm not allergic to soy", false),
        ] {
            let claims = [old, new].map(|claim| claim.split_once(": ").unwrap());
            let claims =
                claims.map(|(aspect, text)| Claim { text, aspect, message: None, mood: Mood::Tells, corrects: false });
            assert_eq!(standing(&claims, 1), [!is_replaced, true], "{old} | {new}");
        }
    }
}
