-- How each routine stands. One written in YAML has no `made`.
CREATE TABLE routines (
    id TEXT PRIMARY KEY,
    made TEXT,
    schedule TEXT,
    next_at BIGINT,
    paused TEXT,
    failures BIGINT NOT NULL,
    backlog BIGINT NOT NULL
);

CREATE TABLE firings (
    id ROW_ID,
    routine TEXT NOT NULL,
    why TEXT NOT NULL,
    state TEXT NOT NULL,
    run BIGINT,
    result TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX firings_by_routine ON firings (routine, id);
CREATE INDEX firings_running ON firings (routine) WHERE state = 'running';

-- What each routine made of each event, and why.
CREATE TABLE decisions (
    id ROW_ID,
    routine TEXT NOT NULL,
    payload BIGINT NOT NULL REFERENCES payloads,
    outcome TEXT NOT NULL,
    why TEXT NOT NULL,
    firing BIGINT,
    created_at BIGINT NOT NULL
);
CREATE INDEX decisions_by_routine ON decisions (routine, id);
CREATE INDEX decisions_by_outcome ON decisions (routine, outcome, id);
CREATE INDEX decisions_by_payload ON decisions (payload);
CREATE INDEX decisions_by_firing ON decisions (firing) WHERE firing IS NOT NULL;
CREATE INDEX payloads_by_event ON payloads (event);

-- The last state that a routine saw of each thing that it watches, as digests.
CREATE TABLE watched (
    routine TEXT NOT NULL,
    subject TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (routine, subject)
);

CREATE TABLE advice (
    id ROW_ID,
    run BIGINT NOT NULL REFERENCES runs,
    question TEXT NOT NULL,
    verdict TEXT NOT NULL,
    followed BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX advice_by_run ON advice (run);

-- Texts too long for a prompt, which the model can read on in.
CREATE TABLE outputs (
    id ROW_ID,
    run BIGINT NOT NULL REFERENCES runs,
    conversation BIGINT NOT NULL REFERENCES conversations,
    text TEXT NOT NULL
);
CREATE INDEX outputs_by_run ON outputs (run);

CREATE INDEX messages_by_trigger ON messages (trigger_id) WHERE trigger_id IS NOT NULL;
CREATE INDEX requests_unexplained ON requests (created_at) WHERE new_prefix = 'unexplained';
