-- A note is JSON, as entries are. One from before this migration is a string in it.
--sqlite UPDATE inputs SET note = json_quote(note) WHERE note IS NOT NULL;
--postgres UPDATE inputs SET note = CAST(to_json(note) AS TEXT) WHERE note IS NOT NULL;

-- What queries go by has a column of its own, so that none depends on a sentence or on the layout of JSON.
ALTER TABLE events ADD COLUMN kind TEXT NOT NULL DEFAULT 'received';
UPDATE events SET kind = 'own'
WHERE outcome IN ('chore', 'skipped: the fleet wrote it') OR key LIKE 'firing/%' OR key LIKE 'task/%';
UPDATE events SET kind = 'unaddressed'
WHERE outcome IN ('skipped: it addresses no bot', 'skipped: it mentions only people');

ALTER TABLE outbox ADD COLUMN kind TEXT NOT NULL DEFAULT 'other';
UPDATE outbox SET kind = 'say' WHERE action LIKE '%"kind":"say"%';
UPDATE outbox SET kind = 'draft' WHERE action LIKE '%"kind":"draft"%';

ALTER TABLE conversations ADD COLUMN head TEXT NOT NULL DEFAULT '';
UPDATE conversations SET head = substr(prefix, 10, 64) WHERE prefix LIKE '{"head":"%' AND prefix NOT LIKE '{"head":""%';

ALTER TABLE routines ADD COLUMN thread BIGINT;
UPDATE routines SET thread = (SELECT MAX(t.id) FROM threads t
                              WHERE routines.made LIKE '%"thread":' || CAST(t.id AS TEXT) || ',%');
