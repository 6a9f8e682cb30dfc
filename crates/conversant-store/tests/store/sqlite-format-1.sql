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
CREATE TABLE collections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    embedder TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    changes INTEGER NOT NULL
) STRICT;
CREATE TABLE roots (
    collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    path TEXT NOT NULL,
    excluded INTEGER NOT NULL,
    PRIMARY KEY (collection, path)
) STRICT;
CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    path TEXT NOT NULL,
    stamp TEXT NOT NULL,
    title TEXT NOT NULL,
    passages INTEGER NOT NULL,
    skipped TEXT,
    UNIQUE (collection, path)
) STRICT;
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    vector INTEGER NOT NULL REFERENCES vectors,
    first_line INTEGER,
    last_line INTEGER,
    page INTEGER,
    row INTEGER,
    heading TEXT NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE TABLE names (
    collection INTEGER NOT NULL,
    name TEXT NOT NULL,
    passage INTEGER NOT NULL REFERENCES passages ON DELETE CASCADE,
    PRIMARY KEY (collection, name, passage)
) STRICT, WITHOUT ROWID;
CREATE INDEX passages_by_file ON passages (file);
CREATE INDEX passages_by_vector ON passages (vector);
CREATE INDEX names_by_passage ON names (passage);
INSERT INTO vectors VALUES (1, x'4f235b4e9d6a9a898b5816605a462958', x'00240038'), (2, x'9b408954becf09e72847f6f0053e131c', x'00280038');
INSERT INTO sources VALUES (1, 'first', 'topic', 'file.csv', NULL, 2, 'an embedder', 'print');
INSERT INTO examples VALUES (1, 1, 'a', 'about a', 1), (2, 1, 'bb', 'about bb', 2);
INSERT INTO collections VALUES (1, 'default', 'an embedder', 'print', 1);
INSERT INTO roots VALUES (1, '/notes', 0);
INSERT INTO files VALUES (1, 1, '/notes/tar.md', 'stamp', 'tar', 1, NULL);
INSERT INTO passages VALUES (1, 1, 2, 3, 4, NULL, NULL, 'Options', '-X excludes');
INSERT INTO names VALUES (1, 'tar', 1);
CREATE VIRTUAL TABLE words_1 USING fts5(words, content = '', contentless_delete = 1, tokenize = "ascii tokenchars '-_^'");
INSERT INTO words_1 (rowid, words) VALUES (1, 'tar option -^X exclud');
