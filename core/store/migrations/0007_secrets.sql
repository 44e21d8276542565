CREATE TABLE secrets (
    name TEXT PRIMARY KEY,
    sealed BYTES NOT NULL,
    hosts TEXT NOT NULL,
    shell BIGINT NOT NULL,
    set_by TEXT NOT NULL,
    set_at BIGINT NOT NULL,
    used_at BIGINT
);

CREATE TABLE secret_grants (
    secret TEXT NOT NULL REFERENCES secrets,
    bot TEXT NOT NULL,
    PRIMARY KEY (secret, bot)
);

-- A bot's request for a secret, and the one-time link that answers it.
CREATE TABLE secret_asks (
    id ROW_ID,
    run BIGINT NOT NULL REFERENCES runs,
    call TEXT NOT NULL,
    bot TEXT NOT NULL,
    name TEXT NOT NULL,
    hosts TEXT NOT NULL,
    shell BIGINT NOT NULL,
    why TEXT NOT NULL,
    recipient TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    sealed BYTES NOT NULL,
    state TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    deadline BIGINT NOT NULL
);
CREATE INDEX secret_asks_by_run ON secret_asks (run);
CREATE INDEX secret_asks_open ON secret_asks (deadline) WHERE state = 'open';

-- What each MCP server last offered, so that every replica lists the same names.
CREATE TABLE mcp_servers (
    name TEXT PRIMARY KEY,
    tools TEXT,
    problem TEXT
);

CREATE TABLE mcp_logins (
    server TEXT PRIMARY KEY,
    sealed BYTES NOT NULL
);
