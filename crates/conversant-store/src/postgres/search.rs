//! PostgreSQL's side of the seam: its full-text search for keywords, and pgvector's HNSW for vectors.

use super::session::Session;
use crate::sql::{Among, Outcome, Searchable, Transaction};
use crate::values::{Value, values};
use crate::vectors::to_bytes;
use crate::{EVERYWHERE, PassageId};

/// A lexeme may have 2,046 bytes, and a list of them a megabyte.
const KEYWORD_BYTES: usize = 200;
const MOST_KEYWORDS: usize = 2000;

/// Taken as it is, without PostgreSQL's parser or dictionaries.
fn lexeme(keyword: &str) -> String {
    format!("'{}'", keyword[..keyword.floor_char_boundary(KEYWORD_BYTES)].replace('\\', r"\\").replace('\'', "''"))
}

impl Transaction for Session<'_> {
    fn each(&self, sql: &str, parameters: &[Value], on_row: &mut dyn FnMut(Vec<Value>) -> Outcome<()>) -> Outcome<()> {
        self.query(&sql.replace('?', "$"), parameters, on_row)
    }

    fn blank(&self, _: &str, _: bool) -> String {
        "''".into()
    }

    fn continue_ids(&self, table: &str) -> Outcome<()> {
        let ids = format!("pg_get_serial_sequence('{table}', 'id')");
        self.run(&format!("SELECT setval({ids}, greatest(max(id), nextval({ids}))) FROM {table}"))
    }

    fn create_search(&self, collection: i64) -> Outcome<()> {
        self.run(&format!(
            "CREATE TABLE words_{collection} (id bigint PRIMARY KEY, length bigint NOT NULL, words tsvector NOT NULL);
             CREATE INDEX ON words_{collection} USING gin (words) WITH (fastupdate = off);
             CREATE TABLE points_{collection} (id bigint PRIMARY KEY, point halfvec NOT NULL);
             INSERT INTO word_totals VALUES ({collection}, 0, 0)"
        ))
    }

    fn drop_search(&self, collection: i64) -> Outcome<()> {
        self.run(&format!("DROP TABLE IF EXISTS words_{collection}, points_{collection}"))
    }

    fn index(&self, collection: i64, passages: &[Searchable]) -> Outcome<()> {
        let words = passages.iter().map(|Searchable { id, keywords, .. }| {
            let placed =
                keywords.iter().zip(1..=MOST_KEYWORDS).map(|(word, place)| format!("{}:{place} ", lexeme(word)));
            values![id.to_string(), keywords.len().to_string(), String::from_iter(placed)]
        });
        let insert = format!(
            "WITH added AS (
                 INSERT INTO words_{collection} SELECT id::bigint, length::bigint, words::tsvector
                 FROM (VALUES …) AS given (id, length, words) RETURNING length)
             UPDATE word_totals SET passages = passages + (SELECT count(*) FROM added),
                 keywords = keywords + (SELECT sum(length) FROM added) WHERE collection = {collection}"
        );
        self.sql().insert(&insert, words)?;
        let points = passages.iter().map(|passage| values![passage.id, &passage.vector[..]]);
        self.sql().insert(&format!("INSERT INTO points_{collection} VALUES …"), points)
    }

    /// The index needs the vectors' width, and is built much faster from all that are there than one by one.
    fn finish_indexing(&self, collection: i64) -> Outcome<()> {
        let select = format!(
            "SELECT vector_dims(point) FROM points_{collection} WHERE to_regclass('nearest_{collection}') IS NULL LIMIT 1"
        );
        self.sql().first::<u32>(&select, &[])?.map_or(Ok(()), |width| {
            self.run(&format!(
                "SET LOCAL maintenance_work_mem = '512MB'; SET LOCAL max_parallel_maintenance_workers = 0;
                 CREATE INDEX nearest_{collection} ON points_{collection} USING hnsw ((point::halfvec({width})) halfvec_ip_ops)"
            ))
        })
    }

    fn unindex(&self, collection: i64, passages: &[PassageId]) -> Outcome<()> {
        let delete = format!(
            "WITH points AS (DELETE FROM points_{collection} WHERE id IN (…)),
                 gone AS (DELETE FROM words_{collection} WHERE id IN (…) RETURNING length)
             UPDATE word_totals SET passages = passages - (SELECT count(*) FROM gone),
                 keywords = keywords - (SELECT coalesce(sum(length), 0) FROM gone) WHERE collection = {collection}"
        );
        self.sql().rows_in::<i64>(&delete, passages.iter().copied()).map(drop)
    }

    fn count_matches(&self, collection: i64, keyword: &str, most: u32) -> Outcome<u32> {
        let select = format!(
            "SELECT count(*) FROM (SELECT FROM words_{collection} WHERE words @@ ?1::text::tsquery LIMIT ?2) AS found"
        );
        self.sql().one(&select, &values![lexeme(keyword), most])
    }

    /// PostgreSQL's own ranks ignore how rare a word is, so this is BM25 with FTS5's constants. For a single word,
    /// `ts_rank_cd` is a tenth of the times that it occurs.
    fn best_matches(&self, collection: i64, keywords: &[String], among: &Among, count: u32) -> Outcome<Vec<PassageId>> {
        let select = format!(
            "WITH terms AS MATERIALIZED (
                 SELECT term::tsquery, greatest(ln(((passages - found + 0.5) / (found + 0.5))::float8), 1e-6) AS rarity,
                     keywords::float8 / greatest(passages, 1) AS usual
                 FROM unnest(string_to_array(?1, ' ')) AS term, word_totals,
                     LATERAL (SELECT count(*) AS found FROM words_{collection} WHERE words @@ term::tsquery) AS counted
                 WHERE collection = {collection})
             SELECT id FROM terms, LATERAL (
                 SELECT id, length, 10 * ts_rank_cd(words, term) AS times FROM words_{collection}
                 WHERE words @@ term AND id BETWEEN ?2 AND ?3 OFFSET 0) AS matches
             GROUP BY id ORDER BY sum(rarity * times / (times + 0.3 + length / usual * 0.9)) DESC, id LIMIT ?4"
        );
        let terms = Vec::from_iter(keywords.iter().map(|keyword| lexeme(&keyword.replace(' ', "")))).join(" ");
        self.sql().rows(&select, &values![terms, *among.start(), *among.end(), count])
    }

    /// A part of a collection is searched exactly, since the index would have to pass over all the rest.
    fn nearest(&self, collection: i64, query: &[f32], among: &Among, count: u32) -> Outcome<Option<Vec<PassageId>>> {
        let mut parameters = Vec::from(values![to_bytes(query), count]);
        let order = if *among == EVERYWHERE {
            format!("ORDER BY point::halfvec({}) <#> ?1", query.len())
        } else {
            parameters.extend(values![*among.start(), *among.end()]);
            "WHERE id BETWEEN ?3 AND ?4 ORDER BY point <#> ?1, id".into()
        };
        self.sql().rows(&format!("SELECT id FROM points_{collection} {order} LIMIT ?2"), &parameters).map(Some)
    }
}
