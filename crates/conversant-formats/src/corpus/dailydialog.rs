//! DailyDialog: two speakers alternate, and the system may play either.

use super::{Conversation, Spec, Utterance, file_by_file, records};
use crate::FormatError;
use crate::catalog::{Catalog, Member};
use crate::dataset::dailydialog;
use crate::input::numbered_lines;
use crate::parquet::is_parquet;

pub(super) const SPEC: Spec = Spec {
    name: "dailydialog",
    expected: "ijcnlp_dailydialog.zip, dialogues_test.txt or ParlAI's test.json",
    rank: |name| dailydialog::rank(name).or_else(|| records::rank(name)),
    read: |catalog, files| file_by_file(catalog, files, read),
};

/// By id. The first is the release's "no emotion", under the name that GoEmotions gives it.
const EMOTIONS: [&str; 7] = ["neutral", "anger", "disgust", "fear", "happiness", "sadness", "surprise"];

fn read(catalog: &mut Catalog, file: &Member) -> Result<Vec<Conversation>, FormatError> {
    if is_parquet(&file.name()) {
        let among_peers = |mut conversation: Conversation| {
            conversation.utterances.iter_mut().for_each(|turn| *turn = Utterance::by_peer(turn.speaker, &turn.text));
            conversation
        };
        return Ok(records::read_published(catalog, file)?.into_iter().map(among_peers).collect());
    }
    let dialogues = dailydialog::conversations(catalog, file)?;
    let mut beside = emotions_beside(catalog, file, dialogues.len())?.into_iter();
    let conversation = |dailydialog::Conversation { turns, topic, emotions }| {
        // Emotions that do not line up with the turns would label the wrong ones.
        let emotions = Some(beside.next().unwrap_or(emotions)).filter(|emotions| emotions.len() == turns.len());
        let utterances = turns.iter().enumerate().map(|(place, text)| {
            let emotion = emotions.as_ref().map(|emotions| emotions[place].replace("no_emotion", EMOTIONS[0]));
            let labels = emotion.map(|emotion| ("emotion".to_owned(), vec![emotion])).into_iter().collect();
            Utterance { labels, ..Utterance::by_peer(place % 2, text) }
        });
        Conversation::new("", utterances).labelled("topic", topic)
    };
    Ok(dialogues.into_iter().map(conversation).collect())
}

/// The emotion of each turn, from the file beside a text file of the release; nothing if there is none.
fn emotions_beside(catalog: &mut Catalog, file: &Member, dialogues: usize) -> Result<Vec<Vec<String>>, FormatError> {
    let name =
        file.name().strip_prefix("dialogues").map(|rest| format!("dialogues_emotion{}", rest.replace("_text", "")));
    let Some(labels) = name.and_then(|name| catalog.find(file.folder(), &name)) else { return Ok(Vec::new()) };
    let of_line = |(number, line): (usize, &str)| {
        let emotions = line.split_whitespace().map(|id| Some(EMOTIONS.get(id.parse::<usize>().ok()?)?.to_string()));
        emotions.collect::<Option<_>>().ok_or_else(|| FormatError::unexpected(&labels.path, number, "ids from 0 to 6"))
    };
    let lines: Vec<_> = numbered_lines(&catalog.text(&labels)?).map(of_line).collect::<Result<_, _>>()?;
    if lines.len() != dialogues {
        let needs = format!("a line in {} for each of its {dialogues} dialogues", labels.path.display());
        return Err(FormatError::Incomplete { path: file.path.clone(), needs });
    }
    Ok(lines)
}
