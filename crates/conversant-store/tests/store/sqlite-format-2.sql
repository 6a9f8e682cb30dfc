-- After format-1.sql, this makes a store of format 2. It never changes.
PRAGMA user_version = 2;
CREATE TABLE classifiers (
    kind TEXT PRIMARY KEY,
    examples BLOB NOT NULL,
    weights BLOB NOT NULL
) STRICT;
CREATE TABLE facts (
    id INTEGER PRIMARY KEY,
    user TEXT NOT NULL,
    text TEXT NOT NULL,
    aspect TEXT NOT NULL,
    date TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    confidence REAL NOT NULL,
    vector BLOB NOT NULL
) STRICT;
CREATE INDEX facts_by_user ON facts (user);
CREATE TABLE heard (digest BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;
CREATE TABLE erasures (count INTEGER NOT NULL) STRICT;
INSERT INTO erasures VALUES (0);
INSERT INTO facts VALUES (1, 'someone', 'I row.', 'hobby', '2027-01-01T00:00:00Z', 'print', 0.9, x'003c0038');
INSERT INTO heard VALUES (x'111df8bfe54938508e727173fcbaaa90');
