-- API tokens, sign-in links and console sessions. Of each only a digest is kept, and revoking deletes the row.
CREATE TABLE tokens (
    id ROW_ID,
    kind TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    person TEXT NOT NULL,
    holder TEXT NOT NULL,
    scopes TEXT NOT NULL,
    bot TEXT,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    used_at BIGINT
);
CREATE INDEX tokens_by_person ON tokens (person, kind, id);
