use conversant_store::{Store, StoreError};

use crate::support::{Place, has_the_examples_and_documents, psql, remember};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_of_each_format_opens_whole() {
    let place = Place::postgres();
    psql(&place.url, include_str!("postgres-format-1.sql"));
    let store = place.open();
    has_the_examples_and_documents(&store);
    assert_eq!(store.facts("someone").unwrap()[0].fact.text, "I row.");
    assert_eq!(store.heard("someone", &["I row."]).unwrap().len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_is_not_ours_to_change_is_refused_untouched() {
    let (newer, foreign) = (Place::postgres(), Place::postgres());
    drop(newer.open());
    psql(&newer.url, "UPDATE conversant.format SET version = 99");
    assert!(matches!(Store::connect(&newer.url), Err(StoreError::Newer { found: 99, .. })));
    assert_eq!(psql(&newer.url, "SELECT version FROM conversant.format"), "99");

    psql(&foreign.url, "CREATE TABLE facts (note text); CREATE SCHEMA conversant; CREATE TABLE conversant.notes ()");
    assert!(Store::connect(&foreign.url).is_err_and(|error| error.to_string().contains("other tables")));
    psql(&foreign.url, "DROP TABLE conversant.notes");
    remember(&foreign.open(), "someone", "I row.");
    assert_eq!(psql(&foreign.url, "SELECT count(*) FROM public.facts"), "0");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn lost_connections_are_replaced_and_an_unknown_certificate_is_refused() {
    let place = Place::postgres();
    let (store, ours) = (place.open(), "datname = current_database() AND application_name = 'conversant'");
    remember(&store, "someone", "I row.");
    assert_eq!(
        psql(
            &place.url,
            &format!("SELECT bool_and(ssl) FROM pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE {ours}")
        ),
        "t"
    );
    psql(&place.url, &format!("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {ours}"));
    assert_eq!(store.facts("someone").unwrap().len(), 1);

    let untrusting = Vec::from_iter(place.url.split('&').filter(|option| !option.starts_with("sslrootcert"))).join("&");
    assert!(Store::connect(&untrusting).is_err_and(|error| error.to_string().contains("sslrootcert=FILE")));
}
