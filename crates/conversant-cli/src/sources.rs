//! `sources`: import, fetch, list and remove labelled examples.

use anyhow::{Context, Result, ensure};
use conversant::{Dataset, Imported, Settings, Source, Sources};

use crate::arguments::Sources as Command;
use crate::fetch;
use crate::show::{self, Format};

pub async fn run(settings: &Settings, format: Format, command: Command) -> Result<()> {
    let sources = Sources::open(settings)?;
    match command {
        Command::Import { dataset, path, shots_for: Some(method) } => {
            report(format, &sources.import_shots(&method, &dataset, &path)?)
        }
        Command::Import { dataset, path, .. } => report(format, &sources.import(&dataset, &path)?),
        Command::Fetch { dataset, mirror } => {
            let names = || Dataset::ALL.map(Dataset::name).join(", ");
            let named = dataset.map(|name| {
                Dataset::named(&name)
                    .with_context(|| format!("there is no data set named {name:?}; choose from {}", names()))
            });
            let (datasets, mut failed) =
                (named.transpose()?.map_or(Dataset::ALL.to_vec(), |dataset| vec![dataset]), Vec::new());
            for dataset in datasets {
                match fetch::and_import(settings, &sources, dataset, mirror.as_deref()).await {
                    Ok(imported) => report(format, &imported)?,
                    Err(error) => {
                        show::error(&error);
                        failed.push(dataset.name());
                    }
                }
            }
            ensure!(failed.is_empty(), "not imported: {}", failed.join(", "));
            Ok(())
        }
        Command::Weights { kind, file } => std::fs::write(&file, sources.classifier(&kind)?)
            .with_context(|| format!("cannot write {}", file.display())),
        Command::List => list(format, &sources.list()?),
        Command::Remove { name } => {
            let source = sources.remove(&name)?;
            let said =
                || show::line(format!("removed {} and its {} examples", show::one_line(&source.name), source.examples));
            Ok(if format.json { show::json(&source) } else { said() }?)
        }
    }
}

fn report(format: Format, imported: &Imported) -> Result<()> {
    if format.json {
        return Ok(show::json(imported)?);
    }
    let Imported { source: Source { name, kind, origin, split, examples, .. }, skipped, embedded, replaced, .. } =
        imported;
    let split = split.as_ref().map(|split| format!("the {split} split, ")).unwrap_or_default();
    let mut text = format!("imported {name}: {examples} {kind} examples from {split}{origin}\n");
    text += &format!("{embedded} texts newly embedded; {skipped} unlabelled, empty or repeated rows skipped");
    if ["persona", "event", "world"].contains(&kind.as_str()) {
        text += &format!("\nthe KnowEE methods use {kind} examples; the default method does not");
    }
    if let Some(old) = replaced {
        text += &format!("\nthey replace the {} examples from {}", old.examples, old.origin);
    }
    Ok(show::line(show::printable(&text))?)
}

fn list(format: Format, sources: &[Source]) -> Result<()> {
    if format.json {
        return Ok(sources.iter().try_for_each(show::json)?);
    }
    if let Some(width) = sources.iter().map(|source| source.name.chars().count().max(4)).max() {
        let row = |[name, kind, examples, split, embedder]: [&str; 5]| {
            show::line(show::printable(&format!("{name:width$}  {kind:10}  {examples:>8}  {split:10}  {embedder}")))
        };
        row(["NAME", "KIND", "EXAMPLES", "SPLIT", "EMBEDDER"])?;
        for Source { name, kind, examples, split, embedder, .. } in sources {
            row([name, kind, &examples.to_string(), split.as_deref().unwrap_or("-"), embedder])?;
        }
    }
    show::aside("A built-in kind with no source uses the model-labelled starter examples.");
    Ok(())
}
