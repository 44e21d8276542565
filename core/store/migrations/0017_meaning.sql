-- What the encoder made of a text. Like the full-text index, these are derived. A message is encoded together with
-- the one before it.
CREATE TABLE message_vectors (
    message BIGINT PRIMARY KEY,
    previous BIGINT,
    encoder TEXT NOT NULL,
    vector BYTES NOT NULL
);
CREATE INDEX message_vectors_by_previous ON message_vectors (previous);
CREATE TABLE memory_vectors (
    memory BIGINT PRIMARY KEY,
    encoder TEXT NOT NULL,
    vector BYTES NOT NULL
);

-- The room or routine that triage advised on, and the message or event that it read.
ALTER TABLE advice ADD COLUMN subject TEXT;
ALTER TABLE advice ADD COLUMN message BIGINT;
ALTER TABLE advice ADD COLUMN payload BIGINT;

-- What a person said that triage should have advised. It outlasts the advice, as an example.
CREATE TABLE corrections (
    advice BIGINT PRIMARY KEY,
    subject TEXT NOT NULL,
    choice TEXT NOT NULL,
    text TEXT NOT NULL,
    message BIGINT
);
CREATE INDEX corrections_by_subject ON corrections (subject);
CREATE INDEX corrections_by_message ON corrections (message);

--sqlite CREATE TRIGGER message_vector_deleted AFTER DELETE ON messages
--sqlite     BEGIN DELETE FROM message_vectors WHERE message = OLD.id OR previous = OLD.id; END;
--sqlite CREATE TRIGGER message_vector_rewritten AFTER UPDATE OF text ON messages BEGIN
--sqlite     DELETE FROM message_vectors WHERE message = OLD.id OR previous = OLD.id;
--sqlite     DELETE FROM corrections WHERE message = OLD.id;
--sqlite END;
--sqlite CREATE TRIGGER memory_vector_deleted AFTER DELETE ON memories
--sqlite     BEGIN DELETE FROM memory_vectors WHERE memory = OLD.id; END;
--sqlite CREATE TRIGGER memory_vector_rewritten AFTER UPDATE OF text ON memories WHEN NEW.text <> OLD.text
--sqlite     BEGIN DELETE FROM memory_vectors WHERE memory = OLD.id; END;

--postgres CREATE FUNCTION drop_message_vectors() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
--postgres     DELETE FROM message_vectors WHERE message = OLD.id OR previous = OLD.id;
--postgres     DELETE FROM corrections WHERE message = OLD.id AND TG_OP = 'UPDATE';
--postgres     RETURN NULL;
--postgres END $$;
--postgres CREATE FUNCTION drop_memory_vector() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
--postgres     DELETE FROM memory_vectors WHERE memory = OLD.id AND NEW.text IS DISTINCT FROM OLD.text;
--postgres     RETURN NULL;
--postgres END $$;
--postgres CREATE TRIGGER drop_vectors AFTER DELETE OR UPDATE OF text ON messages
--postgres     FOR EACH ROW EXECUTE FUNCTION drop_message_vectors();
--postgres CREATE TRIGGER drop_vector AFTER DELETE OR UPDATE OF text ON memories
--postgres     FOR EACH ROW EXECUTE FUNCTION drop_memory_vector();

-- A search asks of each message whether the person has asked anything in its thread.
DROP INDEX triggers_by_thread;
CREATE INDEX triggers_by_thread ON triggers (thread, person);
