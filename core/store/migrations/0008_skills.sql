-- The images in tools' results.
CREATE TABLE pictures (
    id ROW_ID,
    run BIGINT NOT NULL REFERENCES runs,
    bytes BYTES NOT NULL
);
CREATE INDEX pictures_by_run ON pictures (run);

-- Skills that began as drafts. The others are files of the fleet.
CREATE TABLE skills (
    name TEXT PRIMARY KEY,
    description TEXT NOT NULL,
    text TEXT NOT NULL
);

CREATE TABLE skill_grants (
    skill TEXT NOT NULL REFERENCES skills,
    bot TEXT NOT NULL,
    PRIMARY KEY (bot, skill)
);

-- Those that wait for a person. A row never changes, so an id stands for the text that was read.
CREATE TABLE skill_drafts (
    id ROW_ID,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    text TEXT NOT NULL,
    bot TEXT NOT NULL,
    person TEXT NOT NULL,
    run BIGINT,
    created_at BIGINT NOT NULL
);

-- Who has each bot's screen. A free one has no row.
CREATE TABLE screens (
    bot TEXT PRIMARY KEY,
    run BIGINT,
    driver TEXT,
    hand_over TEXT,
    recording BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
