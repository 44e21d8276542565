-- Each change to a bot that was not made in its file. A bot's latest row says what is in force.
CREATE TABLE bot_revisions (
    id ROW_ID,
    bot TEXT NOT NULL,
    action TEXT NOT NULL,
    in_force TEXT NOT NULL,
    yaml TEXT,
    base TEXT,
    restores BIGINT,
    actor TEXT NOT NULL,
    proposed_by TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX bot_revisions_by_bot ON bot_revisions (bot, id);

CREATE TABLE paused_bots (
    bot TEXT PRIMARY KEY,
    actor TEXT NOT NULL,
    since BIGINT NOT NULL
);
