-- Adds the error code, the error field and the warnings of each job. A job that failed under
-- schema 1 keeps its message, and has no code.

ALTER TABLE jobs ADD COLUMN error_code TEXT;  -- such as 'invalid_input'
ALTER TABLE jobs ADD COLUMN error_field TEXT; -- dotted path of a request field
ALTER TABLE jobs ADD COLUMN warnings TEXT;    -- JSON: [{"code", "message"}]; NULL for none

-- Under schema 1, result.warnings was an array of strings.
UPDATE jobs
SET warnings = (SELECT json_group_array(json_object('code', 'unclassified', 'message', value))
                FROM json_each(jobs.result, '$.warnings'))
WHERE CASE WHEN json_valid(result) THEN json_array_length(result, '$.warnings') > 0 END;

UPDATE jobs SET result = json_set(result, '$.warnings', json(warnings)) WHERE warnings IS NOT NULL;
