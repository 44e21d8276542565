-- What a file is, and what models are given of it. It is a table of its own, since SQLite rewrites a whole
-- row, with all of the file, for any change. A file without a row is a plain attachment that is yet to be read.
CREATE TABLE readings (
    file BIGINT PRIMARY KEY REFERENCES files ON DELETE CASCADE,
    kind TEXT NOT NULL,
    is_read BIGINT NOT NULL,
    remark TEXT,
    text TEXT,
    picture BYTES
);

-- The latest edit of each post, for a day. Its text is kept only while the post itself has yet to arrive.
CREATE TABLE edits (
    post TEXT NOT NULL,
    author TEXT NOT NULL,
    edited_at BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    text TEXT,
    PRIMARY KEY (post, author)
);
CREATE INDEX edits_by_age ON edits (received_at);
