-- The first outside text that a conversation read, or that a message's author had read. Nobody knows
-- what earlier ones did.
ALTER TABLE conversations ADD COLUMN outside TEXT;
ALTER TABLE conversations ADD COLUMN outside_entry BIGINT NOT NULL DEFAULT 0;
UPDATE conversations SET outside = 'text from before the upgrade';
ALTER TABLE messages ADD COLUMN outside TEXT DEFAULT 'text from before the upgrade';

-- How many links the runs of a trigger have followed from one page to the next.
ALTER TABLE triggers ADD COLUMN hops BIGINT NOT NULL DEFAULT 0;

-- An audience is anyone, members, #PLATFORM:CHANNEL or @PERSON. An entry that a bot learnt in a channel
-- stays there, until the channel is found to be the team's.
UPDATE memories SET audience = COALESCE(
    '@' || audience,
    (SELECT '#' || t.platform || ':' || t.channel
     FROM revisions v JOIN runs r ON r.id = v.run JOIN threads t ON t.id = r.thread
     WHERE v.memory = memories.id AND v.version = 1 AND t.platform <> 'api' AND t.address LIKE '%"account":null}'),
    'members');
UPDATE revisions SET audience = COALESCE(
    '@' || audience,
    (SELECT m.audience FROM memories m WHERE m.id = revisions.memory AND m.audience LIKE '#%'),
    'members');
CREATE INDEX memories_by_audience ON memories (audience);

-- Who was last found to read a channel. It is asked again while a run has wanted that since.
CREATE TABLE channels (
    id ROW_ID,
    name TEXT NOT NULL UNIQUE,
    address TEXT NOT NULL,
    connection TEXT,
    readership TEXT NOT NULL DEFAULT 'mixed',
    members TEXT NOT NULL DEFAULT '',
    wanted BIGINT NOT NULL DEFAULT 0,
    checked BIGINT NOT NULL DEFAULT 0,
    checked_at BIGINT NOT NULL
);
CREATE INDEX channels_unchecked ON channels (connection) WHERE wanted > checked;

-- Who has vouched for a web address in a thread, by the address's digest.
CREATE TABLE addresses (
    thread BIGINT NOT NULL,
    digest TEXT NOT NULL,
    voucher TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    PRIMARY KEY (thread, digest)
);

-- Approvals that outlast their call: until a trigger's work ends, or with no trigger until they are revoked.
CREATE TABLE allowances (
    id ROW_ID,
    bot TEXT NOT NULL,
    tool TEXT NOT NULL,
    subject TEXT NOT NULL,
    trigger_id BIGINT,
    given_by TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX allowances_by_trigger ON allowances (trigger_id);

-- The files and folders of a workspace that were written in a DM or a private channel.
CREATE TABLE private_files (
    computer TEXT NOT NULL,
    path TEXT NOT NULL,
    audience TEXT NOT NULL,
    PRIMARY KEY (computer, path)
);

-- A summary used to stay in the store after an erasure, until its conversation's next request.
--sqlite UPDATE conversations SET prefix = json_remove(prefix, '$.summary') WHERE erased = 1 AND prefix LIKE '{%';
--postgres UPDATE conversations SET prefix = CAST(CAST(replace(prefix, '\u0000', '\ufffd') AS JSONB) - 'summary' AS TEXT) WHERE erased = 1 AND prefix LIKE '{%';
