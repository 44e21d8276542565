-- What is known of a task's worker, where that is a process or a coding agent, or a person's own session.
-- `is_kept` says that the computer may still hold it.
CREATE TABLE jobs (
    task BIGINT PRIMARY KEY REFERENCES tasks,
    computer TEXT NOT NULL,
    is_kept BIGINT NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX jobs_kept ON jobs (computer) WHERE is_kept = 1;
