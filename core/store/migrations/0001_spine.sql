-- Written once for both databases: ROW_ID and BYTES are replaced by each one's own types.
-- Times are milliseconds since 1970, money is billionths of a dollar, and flags are 0 or 1.

-- One row per live process. A lease lasts as long as its holder's row is renewed.
CREATE TABLE holders (
    id TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

CREATE TABLE events (
    id ROW_ID,
    key TEXT NOT NULL UNIQUE,
    received_at BIGINT NOT NULL,
    outcome TEXT NOT NULL
);

CREATE TABLE threads (
    id ROW_ID,
    address TEXT NOT NULL UNIQUE,
    platform TEXT NOT NULL,
    channel TEXT NOT NULL,
    owner TEXT,
    floor BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX threads_by_channel ON threads (platform, channel);

CREATE TABLE messages (
    id ROW_ID,
    thread BIGINT NOT NULL REFERENCES threads,
    post TEXT,
    source TEXT NOT NULL,
    author TEXT NOT NULL,
    person TEXT,
    audience TEXT,
    text TEXT NOT NULL,
    sent_at BIGINT NOT NULL,
    trigger_id BIGINT,
    conversation BIGINT,
    erased BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX messages_by_thread ON messages (thread, id);
CREATE UNIQUE INDEX messages_by_post ON messages (post, thread) WHERE post IS NOT NULL;

-- What must still be read from a platform before a message is shown to a model.
CREATE TABLE fetches (
    message BIGINT PRIMARY KEY REFERENCES messages,
    connection TEXT NOT NULL,
    context BIGINT NOT NULL,
    attachments TEXT NOT NULL,
    asked_at BIGINT NOT NULL
);

CREATE TABLE files (
    id ROW_ID,
    message BIGINT NOT NULL REFERENCES messages,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    size BIGINT NOT NULL,
    problem TEXT,
    bytes BYTES NOT NULL
);
CREATE INDEX files_by_message ON files (message);

CREATE TABLE triggers (
    id ROW_ID,
    event BIGINT NOT NULL REFERENCES events,
    thread BIGINT NOT NULL REFERENCES threads,
    message BIGINT REFERENCES messages,
    person TEXT NOT NULL,
    requester TEXT NOT NULL,
    connection TEXT,
    routine TEXT,
    handoffs BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL
);
CREATE INDEX triggers_by_person ON triggers (person, created_at);

CREATE TABLE conversations (
    id ROW_ID,
    thread BIGINT NOT NULL REFERENCES threads,
    bot TEXT NOT NULL,
    scope TEXT NOT NULL,
    seen BIGINT NOT NULL,
    erased BIGINT NOT NULL DEFAULT 0,
    prefix TEXT NOT NULL,
    UNIQUE (thread, bot, scope)
);

CREATE TABLE runs (
    id ROW_ID,
    trigger_id BIGINT NOT NULL REFERENCES triggers,
    thread BIGINT NOT NULL REFERENCES threads,
    conversation BIGINT NOT NULL REFERENCES conversations,
    bot TEXT NOT NULL,
    parent BIGINT REFERENCES runs,
    cause TEXT NOT NULL,
    granted TEXT NOT NULL,
    lane TEXT NOT NULL,
    priority BIGINT NOT NULL,
    connection TEXT,
    state TEXT NOT NULL,
    waiting_for TEXT,
    holder TEXT,
    fence BIGINT NOT NULL DEFAULT 0,
    interruptions BIGINT NOT NULL DEFAULT 0,
    progress TEXT NOT NULL,
    reason TEXT,
    created_at BIGINT NOT NULL,
    ended_at BIGINT
);
CREATE INDEX runs_queued ON runs (priority, id) WHERE state = 'queued';
CREATE INDEX runs_running ON runs (holder) WHERE state = 'running';
CREATE INDEX runs_waiting ON runs (waiting_for) WHERE state = 'waiting';
CREATE INDEX runs_open_by_lane ON runs (lane) WHERE ended_at IS NULL;
CREATE INDEX runs_open_by_thread ON runs (thread) WHERE ended_at IS NULL;
CREATE INDEX runs_by_trigger ON runs (trigger_id);

-- What a run has been told and must read before it acts again.
CREATE TABLE inputs (
    id ROW_ID,
    run BIGINT NOT NULL REFERENCES runs,
    message BIGINT REFERENCES messages,
    note TEXT,
    taken BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX inputs_by_run ON inputs (run);
CREATE INDEX inputs_by_message ON inputs (message) WHERE message IS NOT NULL;

-- A conversation's history, as no provider in particular writes it.
CREATE TABLE entries (
    id ROW_ID,
    conversation BIGINT NOT NULL REFERENCES conversations,
    run BIGINT NOT NULL REFERENCES runs,
    message BIGINT REFERENCES messages,
    body TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX entries_by_conversation ON entries (conversation, id);
CREATE INDEX entries_by_message ON entries (message) WHERE message IS NOT NULL;

-- The instructions and tools that requests began with, stored once each.
CREATE TABLE heads (
    digest TEXT PRIMARY KEY,
    instructions TEXT NOT NULL,
    tools TEXT NOT NULL
);

CREATE TABLE requests (
    id ROW_ID,
    run BIGINT NOT NULL REFERENCES runs,
    charge BIGINT NOT NULL,
    head TEXT NOT NULL REFERENCES heads,
    first_entry BIGINT NOT NULL,
    last_entry BIGINT NOT NULL,
    new_prefix TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX requests_by_run ON requests (run);

CREATE TABLE pages (
    id ROW_ID,
    run BIGINT NOT NULL REFERENCES runs,
    requested TEXT NOT NULL,
    url TEXT NOT NULL,
    title TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX pages_by_run ON pages (run);

CREATE TABLE timers (
    alarm TEXT PRIMARY KEY,
    due BIGINT NOT NULL
);
CREATE INDEX timers_by_due ON timers (due);

CREATE TABLE ledger (
    id ROW_ID,
    state TEXT NOT NULL,
    item TEXT NOT NULL,
    amount BIGINT NOT NULL,
    estimate BIGINT NOT NULL,
    accounts TEXT NOT NULL,
    bot TEXT NOT NULL,
    room TEXT,
    routine TEXT,
    person TEXT,
    trigger_id BIGINT,
    run BIGINT,
    connection TEXT,
    input_tokens BIGINT NOT NULL DEFAULT 0,
    cached_tokens BIGINT NOT NULL DEFAULT 0,
    output_tokens BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL
);
CREATE INDEX ledger_by_time ON ledger (created_at);
CREATE INDEX ledger_by_run ON ledger (run);
CREATE INDEX ledger_reserved_fees ON ledger (connection) WHERE state = 'reserved';

-- The ledger's running totals, so that the gate reads a few rows however long it grows.
CREATE TABLE balances (
    account TEXT PRIMARY KEY,
    spent BIGINT NOT NULL,
    reserved BIGINT NOT NULL
);

CREATE TABLE connections (
    id TEXT PRIMARY KEY,
    account TEXT,
    capabilities TEXT,
    problem TEXT,
    live BIGINT NOT NULL DEFAULT 0,
    failures BIGINT NOT NULL DEFAULT 0,
    retry_at BIGINT NOT NULL DEFAULT 0,
    holder TEXT,
    fence BIGINT NOT NULL DEFAULT 0
);

-- Keys are bytes so that both databases order them alike, whatever the locale.
CREATE TABLE connection_state (
    connection TEXT NOT NULL,
    key BYTES NOT NULL,
    value BYTES NOT NULL,
    sealed BIGINT NOT NULL,
    PRIMARY KEY (connection, key)
);

CREATE TABLE posting_slots (
    connection TEXT NOT NULL,
    taken_at BIGINT NOT NULL
);
CREATE INDEX posting_slots_by_connection ON posting_slots (connection, taken_at);

-- A send is leased with its connection: only that lease's holder may move it on.
CREATE TABLE outbox (
    id ROW_ID,
    thread BIGINT NOT NULL REFERENCES threads,
    action TEXT NOT NULL,
    bot TEXT,
    connection TEXT NOT NULL,
    fallback TEXT,
    in_reply_to TEXT,
    key TEXT NOT NULL,
    state TEXT NOT NULL,
    part BIGINT NOT NULL DEFAULT 0,
    attempts BIGINT NOT NULL DEFAULT 0,
    unknown_since BIGINT,
    problem TEXT,
    created_at BIGINT NOT NULL,
    ended_at BIGINT
);
CREATE INDEX outbox_open_by_connection ON outbox (connection, id) WHERE ended_at IS NULL;
CREATE INDEX outbox_open_by_thread ON outbox (thread, id) WHERE ended_at IS NULL;
CREATE INDEX outbox_failed ON outbox (ended_at) WHERE state = 'failed';

CREATE TABLE sent_posts (
    id ROW_ID,
    send BIGINT NOT NULL REFERENCES outbox,
    thread BIGINT NOT NULL REFERENCES threads,
    post TEXT NOT NULL
);
CREATE INDEX sent_posts_by_send ON sent_posts (send);
CREATE INDEX sent_posts_by_thread ON sent_posts (thread, id);
CREATE INDEX sent_posts_by_post ON sent_posts (post);

-- Small facts with an optional end: who was told what once, who opted out.
CREATE TABLE marks (
    key TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
