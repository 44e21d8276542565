-- A call that waits for a person's yes.
CREATE TABLE approvals (
    id ROW_ID,
    run BIGINT NOT NULL REFERENCES runs,
    bot TEXT NOT NULL,
    requester TEXT NOT NULL,
    thread BIGINT NOT NULL REFERENCES threads,
    question TEXT NOT NULL,
    message BIGINT,
    state TEXT NOT NULL,
    decided_by TEXT,
    note TEXT,
    created_at BIGINT NOT NULL,
    deadline BIGINT NOT NULL,
    ended_at BIGINT
);
CREATE INDEX approvals_by_run ON approvals (run);
CREATE INDEX approvals_by_message ON approvals (message) WHERE message IS NOT NULL;
CREATE INDEX approvals_pending ON approvals (id) WHERE ended_at IS NULL;

CREATE TABLE holds (
    id ROW_ID,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    target TEXT NOT NULL,
    reason TEXT NOT NULL,
    placed_by TEXT NOT NULL,
    placed_at BIGINT NOT NULL,
    released_by TEXT,
    released_at BIGINT
);
CREATE INDEX holds_in_force ON holds (id) WHERE released_at IS NULL;

CREATE TABLE audit (
    id ROW_ID,
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX audit_by_time ON audit (created_at);
