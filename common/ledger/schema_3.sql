-- From version 2 to version 3.

-- How many of a chunk's first rows have landed, where it takes several transactions.
ALTER TABLE feedd.chunk ADD rows_done integer NOT NULL DEFAULT 0;
DROP FUNCTION IF EXISTS feedd.record(bigint, integer, bigint, bigint, bigint, bigint, bigint, bigint);

-- Messages of no run that a consumer has acknowledged but could not see through.
CREATE TABLE feedd.message (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    queue  text NOT NULL,
    body   bytea NOT NULL, -- a dead letter; or plain messages, each with its length before it
    reason bytea           -- of a dead letter, in UTF-8; NULL for plain messages
);

-- The roles that share the ledger keep working without a new grant.
DO $$
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM pg_class, aclexplode(relacl) WHERE oid = 'feedd.chunk'::regclass
    LOOP
        EXECUTE format('GRANT %s ON feedd.message TO %s', granted.privilege_type, granted.role);
    END LOOP;
END $$;
