-- Private calls that ended without saying what they wrote. Each stays until its computer has told.
CREATE TABLE cut_off_calls (
    writes_key TEXT PRIMARY KEY,
    computer TEXT NOT NULL,
    venue TEXT NOT NULL
);
