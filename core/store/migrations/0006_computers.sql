-- Digests of the tokens that remote computers join with. A revoked one stays, since a token that is
-- written in fleet.yaml can be revoked too.
CREATE TABLE computer_tokens (
    digest TEXT PRIMARY KEY,
    computer TEXT NOT NULL,
    revoked_at BIGINT
);

-- A remote computer's latest connection. It is open while its holder lives.
CREATE TABLE computer_links (
    id ROW_ID,
    computer TEXT NOT NULL UNIQUE,
    holder TEXT,
    about TEXT NOT NULL,
    changed_at BIGINT NOT NULL
);

-- Calls on their way from one replica to the one that holds the link. Both bodies are sealed.
CREATE TABLE computer_calls (
    id TEXT PRIMARY KEY,
    link BIGINT NOT NULL,
    caller TEXT NOT NULL,
    taken BIGINT NOT NULL,
    request BYTES NOT NULL,
    answer BYTES
);

CREATE TABLE touched (
    bot TEXT NOT NULL,
    computer TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    touched_at BIGINT NOT NULL,
    PRIMARY KEY (computer, kind, name, bot)
);
CREATE INDEX touched_by_bot ON touched (bot);

-- The version of each file that a conversation last read or wrote.
CREATE TABLE seen_files (
    conversation BIGINT NOT NULL,
    computer TEXT NOT NULL,
    path TEXT NOT NULL,
    version TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    PRIMARY KEY (conversation, computer, path)
);
