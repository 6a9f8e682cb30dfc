-- A store of format 1. It never changes.
PRAGMA application_id = 1131312755;
PRAGMA user_version = 1;
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY,
    key BLOB NOT NULL UNIQUE,
    vector BLOB NOT NULL
) STRICT;
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    origin TEXT NOT NULL,
    split TEXT,
    examples INTEGER NOT NULL,
    embedder TEXT NOT NULL,
    fingerprint TEXT NOT NULL
) STRICT;
CREATE TABLE examples (
    id INTEGER PRIMARY KEY,
    source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    content TEXT NOT NULL,
    knowledge TEXT NOT NULL,
    vector INTEGER NOT NULL REFERENCES vectors
) STRICT;
CREATE INDEX examples_by_source ON examples (source);
CREATE INDEX examples_by_vector ON examples (vector);
INSERT INTO vectors VALUES (1, x'4f235b4e9d6a9a898b5816605a462958', x'00240038'), (2, x'9b408954becf09e72847f6f0053e131c', x'00280038');
INSERT INTO sources VALUES (1, 'first', 'topic', 'file.csv', NULL, 2, 'an embedder', 'print');
INSERT INTO examples VALUES (1, 1, 'a', 'about a', 1), (2, 1, 'bb', 'about bb', 2);
