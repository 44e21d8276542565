-- The messages that are news for a person. `thread` is where they would answer one.
CREATE TABLE news (
    person TEXT NOT NULL,
    message BIGINT NOT NULL REFERENCES messages,
    thread BIGINT NOT NULL,
    has_choices BIGINT NOT NULL,
    is_read BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (person, message)
);
CREATE INDEX news_by_message ON news (message);
CREATE INDEX news_unread ON news (person, message) WHERE is_read = 0;
