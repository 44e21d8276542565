-- Which bots, rooms and routines a replica serves, as a digest, and since when any replica has.
-- Empty for a process that takes no work.
ALTER TABLE holders ADD COLUMN roster TEXT;
ALTER TABLE holders ADD COLUMN roster_since BIGINT;

-- A migration that older versions can work beside adds its own number here.
CREATE TABLE harmless_migrations (
    number BIGINT PRIMARY KEY
);

-- The few values that all replicas must agree on.
CREATE TABLE agreed (
    name TEXT PRIMARY KEY,
    value BYTES NOT NULL
);
