-- Each entry as it stands now. One with an audience stays with that person.
CREATE TABLE memories (
    id ROW_ID,
    bot TEXT NOT NULL,
    layer TEXT NOT NULL,
    text TEXT NOT NULL,
    audience TEXT,
    origin TEXT,
    pinned BIGINT NOT NULL,
    version BIGINT NOT NULL,
    expires_at BIGINT,
    created_at BIGINT NOT NULL,
    stated_at BIGINT NOT NULL
);
CREATE INDEX memories_by_bot ON memories (bot, layer, id);

-- Every version of every entry, the current one included. It outlives its run.
CREATE TABLE revisions (
    id ROW_ID,
    memory BIGINT NOT NULL REFERENCES memories,
    version BIGINT NOT NULL,
    kind TEXT NOT NULL,
    layer TEXT NOT NULL,
    text TEXT NOT NULL,
    audience TEXT,
    origin TEXT,
    pinned BIGINT NOT NULL,
    author TEXT NOT NULL,
    person TEXT NOT NULL,
    run BIGINT,
    created_at BIGINT NOT NULL,
    UNIQUE (memory, version)
);

-- Which entries a conversation has been shown, or with conversation 0 the people in a thread.
CREATE TABLE memory_shown (
    thread BIGINT NOT NULL,
    conversation BIGINT NOT NULL,
    shown TEXT NOT NULL,
    PRIMARY KEY (thread, conversation)
);

-- Where `recall` has quoted a message, so that erasing it finds the quotes.
CREATE TABLE message_shown (
    message BIGINT NOT NULL,
    thread BIGINT NOT NULL,
    PRIMARY KEY (message, thread)
);

-- The full-text index, which is derived and can be rebuilt. Baton splits text into words itself, and
-- the databases only look them up. Messages and files are indexed in batches, up to these ids.
CREATE TABLE recall_progress (
    message BIGINT NOT NULL,
    file BIGINT NOT NULL
);
INSERT INTO recall_progress (message, file) VALUES (0, 0);

--sqlite CREATE VIRTUAL TABLE recall_memories USING fts5(words, tokenize = ascii, detail = none, columnsize = 0);
--sqlite CREATE VIRTUAL TABLE recall_messages USING fts5(words, tokenize = ascii, detail = none, columnsize = 0);
--sqlite CREATE VIRTUAL TABLE recall_files USING fts5(words, tokenize = ascii, detail = none, columnsize = 0);
--sqlite INSERT INTO recall_memories (recall_memories, rank) VALUES ('secure-delete', 1);
--sqlite INSERT INTO recall_messages (recall_messages, rank) VALUES ('secure-delete', 1);
--sqlite INSERT INTO recall_files (recall_files, rank) VALUES ('secure-delete', 1);

--postgres CREATE TABLE recall_memories (rowid BIGINT PRIMARY KEY, words TSVECTOR NOT NULL);
--postgres CREATE TABLE recall_messages (rowid BIGINT PRIMARY KEY, words TSVECTOR NOT NULL);
--postgres CREATE TABLE recall_files (rowid BIGINT PRIMARY KEY, words TSVECTOR NOT NULL);
--postgres CREATE INDEX recall_memories_by_word ON recall_memories USING GIN (words);
--postgres CREATE INDEX recall_messages_by_word ON recall_messages USING GIN (words);
--postgres CREATE INDEX recall_files_by_word ON recall_files USING GIN (words);

-- Whatever deletes or rewrites a text takes its words out of the index.
--sqlite CREATE TRIGGER memory_deleted AFTER DELETE ON memories
--sqlite     BEGIN DELETE FROM recall_memories WHERE rowid = OLD.id; END;
--sqlite CREATE TRIGGER memory_rewritten AFTER UPDATE OF text ON memories
--sqlite     BEGIN DELETE FROM recall_memories WHERE rowid = OLD.id; END;
--sqlite CREATE TRIGGER message_deleted AFTER DELETE ON messages
--sqlite     BEGIN DELETE FROM recall_messages WHERE rowid = OLD.id; END;
--sqlite CREATE TRIGGER message_rewritten AFTER UPDATE OF text ON messages
--sqlite     BEGIN DELETE FROM recall_messages WHERE rowid = OLD.id; END;
--sqlite CREATE TRIGGER file_deleted AFTER DELETE ON files
--sqlite     BEGIN DELETE FROM recall_files WHERE rowid = OLD.id; END;

--postgres CREATE FUNCTION unindex() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
--postgres     EXECUTE format('DELETE FROM %I WHERE rowid = $1', 'recall_' || TG_TABLE_NAME) USING OLD.id;
--postgres     RETURN NULL;
--postgres END $$;
--postgres CREATE TRIGGER unindex AFTER DELETE OR UPDATE OF text ON memories FOR EACH ROW EXECUTE FUNCTION unindex();
--postgres CREATE TRIGGER unindex AFTER DELETE OR UPDATE OF text ON messages FOR EACH ROW EXECUTE FUNCTION unindex();
--postgres CREATE TRIGGER unindex AFTER DELETE ON files FOR EACH ROW EXECUTE FUNCTION unindex();
