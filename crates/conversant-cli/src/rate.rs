//! `rate`: a page on which people rate a run's replies blind, a model as the judge, and what the ratings come to.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use clap::Args;
use conversant::{Engine, Settings};
use conversant_lab::{LabError, Panel, Protocol, Selection, Summary};
use serde_json::{Value, json};

use crate::answer::announced;
use crate::http::{ApiError, Fields, Keys, Site, page};
use crate::show::{self, Format};

#[derive(Args)]
pub struct Rate {
    /// The folder of a run of `conversant eval`
    run: PathBuf,
    /// Choose between two replies, instead of rating one on scales
    #[arg(long)]
    pairs: bool,
    /// Rate only this system; may be repeated. In pairs, the others meet the first
    #[arg(long, value_name = "NAME")]
    system: Vec<String>,
    /// Rate only this set; may be repeated
    #[arg(long, value_name = "NAME")]
    set: Vec<String>,
    /// Cases of each set
    #[arg(long, value_name = "N", default_value_t = 100)]
    cases: usize,
    /// Have --model rate them, as model-labelled
    #[arg(long)]
    judge: bool,
    /// Only print what the ratings come to
    #[arg(long, conflicts_with_all = ["judge", "pairs", "system", "set"])]
    summary: bool,
    /// The address and port; any but a loopback address needs a key
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8081")]
    listen: String,
    /// A key that raters must enter
    #[arg(long, value_name = "KEY", env = "CONVERSANT_API_KEY", hide_env_values = true, value_delimiter = ',')]
    api_key: Vec<String>,
}

pub async fn run(settings: Settings, format: Format, rate: Rate) -> Result<()> {
    let protocol = if rate.pairs { Protocol::Pairs } else { Protocol::Scales };
    let selection = Selection { protocol, systems: rate.system, sets: rate.set, cases: rate.cases };
    if rate.judge {
        let is_named = settings.base_url.is_none() || settings.model != Settings::default().model;
        ensure!(is_named, "ratings must say which model gave them; name the server's with --model");
        let engine = announced(Engine::load(Settings { method: "plain".into(), ..settings })?);
        let unusable = Panel::judge(&rate.run, &selection, &engine).await?;
        if unusable > 0 {
            show::aside(format!("{unusable} of the judge's answers were none of those offered, and are left out"));
        }
    } else if !rate.summary {
        let panel = Arc::new(Panel::open(&rate.run, &selection)?);
        let site = Site::bind(&rate.listen, Keys::new(rate.api_key, Vec::new(), None, None)?).await?;
        show::aside(format!("{} tasks for each rater; Ctrl-C ends and prints the results", panel.total()));
        let api = Router::new().route("/next", post(next)).route("/ratings", post(save)).with_state(panel);
        let routes = site.routes(Router::new().route("/", get(async || page::asset("rate.html"))), api);
        site.serve(routes).await?;
    }
    let summary = Summary::read(&rate.run)?;
    Ok(if format.json {
        summary.0.iter().try_for_each(show::json)
    } else {
        show::line(show::printable(&summary.to_string()))
    }?)
}

fn refused(error: LabError) -> ApiError {
    let is_the_raters = matches!(error, LabError::Rating(_));
    ApiError::new(if is_the_raters { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR }, error)
}

async fn next(panel: State<Arc<Panel>>, fields: Fields) -> Result<Json<Value>, ApiError> {
    let (done, task) = panel.next(&fields.required::<String>("rater")?).map_err(refused)?;
    Ok(Json(json!({ "done": done, "total": panel.total(), "task": task })))
}

async fn save(panel: State<Arc<Panel>>, fields: Fields) -> Result<Json<Value>, ApiError> {
    let (rater, task) = (fields.required::<String>("rater")?, fields.required::<String>("task")?);
    panel.rate(&rater, &task, fields.required::<BTreeMap<_, _>>("answers")?).map_err(refused)?;
    next(panel, fields).await
}
