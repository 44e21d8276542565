-- The board lists by state, newest first, however many tasks have another.
CREATE INDEX tasks_open_by_id ON tasks (id) WHERE ended_at IS NULL;
CREATE INDEX tasks_by_ending ON tasks (ending, id);
CREATE INDEX tasks_by_end ON tasks (ended_at, id) WHERE ended_at IS NOT NULL;
