CREATE TABLE tasks (
    id ROW_ID,
    kind TEXT NOT NULL,
    goal TEXT NOT NULL,
    owner TEXT NOT NULL,
    earlier_owners TEXT NOT NULL,
    urgency TEXT NOT NULL,
    deadline BIGINT NOT NULL,
    trigger_id BIGINT NOT NULL REFERENCES triggers,
    thread BIGINT NOT NULL REFERENCES threads,
    creator BIGINT REFERENCES runs,
    waiter TEXT,
    parent BIGINT REFERENCES tasks,
    depth BIGINT NOT NULL,
    run BIGINT REFERENCES runs,
    webhook TEXT,
    brief TEXT NOT NULL,
    ending TEXT,
    result TEXT,
    verdict TEXT,
    created_at BIGINT NOT NULL,
    ended_at BIGINT
);
CREATE INDEX tasks_by_trigger ON tasks (trigger_id);
CREATE INDEX tasks_by_parent ON tasks (parent) WHERE parent IS NOT NULL;
CREATE INDEX tasks_by_thread ON tasks (thread);
CREATE INDEX tasks_open ON tasks (deadline) WHERE ended_at IS NULL;
CREATE INDEX tasks_awaiting_webhook ON tasks (webhook) WHERE ended_at IS NULL AND webhook IS NOT NULL;

-- `task` does not start before `prerequisite` has ended.
CREATE TABLE prerequisites (
    task BIGINT NOT NULL REFERENCES tasks,
    prerequisite BIGINT NOT NULL REFERENCES tasks,
    PRIMARY KEY (task, prerequisite)
);
CREATE INDEX prerequisites_by_prerequisite ON prerequisites (prerequisite);

-- The content of events that are data and not instructions, such as a webhook's body.
CREATE TABLE payloads (
    id ROW_ID,
    event BIGINT NOT NULL REFERENCES events,
    source TEXT NOT NULL,
    headers TEXT NOT NULL,
    body TEXT NOT NULL,
    received_at BIGINT NOT NULL
);
CREATE INDEX payloads_by_source ON payloads (source, id);

CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL;

-- Every run that has worked on a task: its owners' and its verifier's.
CREATE TABLE task_runs (
    task BIGINT NOT NULL REFERENCES tasks,
    run BIGINT NOT NULL REFERENCES runs,
    PRIMARY KEY (task, run)
);
