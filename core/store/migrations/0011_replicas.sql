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

-- For retention.
ALTER TABLE threads ADD COLUMN created_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE watched ADD COLUMN seen_at BIGINT NOT NULL DEFAULT 0;
UPDATE watched SET seen_at = COALESCE((SELECT MAX(created_at) FROM decisions), 0);

-- Without these, deleting one row reads every table that may refer to it.
CREATE INDEX triggers_by_event ON triggers (event);
CREATE INDEX triggers_by_thread ON triggers (thread);
CREATE INDEX triggers_by_message ON triggers (message) WHERE message IS NOT NULL;
CREATE INDEX runs_by_thread ON runs (thread);
CREATE INDEX runs_by_conversation ON runs (conversation);
CREATE INDEX entries_by_run ON entries (run);
CREATE INDEX requests_by_head ON requests (head);
CREATE INDEX outbox_by_thread ON outbox (thread);
CREATE INDEX outputs_by_conversation ON outputs (conversation);
CREATE INDEX tasks_by_creator ON tasks (creator) WHERE creator IS NOT NULL;
CREATE INDEX tasks_by_run ON tasks (run) WHERE run IS NOT NULL;
CREATE INDEX task_runs_by_run ON task_runs (run);
CREATE INDEX approvals_by_thread ON approvals (thread);
