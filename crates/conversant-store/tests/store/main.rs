//! What a store promises, through its public interface. `contract` runs on both databases; the tests for PostgreSQL are
//! ignored unless asked for, and need `psql` and a server's URL in `CONVERSANT_TEST_POSTGRES`.

mod contract;
mod postgres;
mod sqlite;
mod support;
