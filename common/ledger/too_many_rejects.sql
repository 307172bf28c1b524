-- Why a run fails for its rejects, or NULL. This is the body of feedd.too_many_rejects. A dry run may find no ledger,
-- so it sends the same text as a query.
SELECT CASE
    WHEN rejected > allowed AND run IS NULL THEN format('more rows would be rejected than max_rejects allows (%s)', allowed)
    WHEN rejected > allowed THEN format('%s of %s rows are rejected, more than max_rejects allows (%s); see feeddctl rejects %s',
                                        rejected, read, allowed, run)
    WHEN rejected = 0 OR rejected + superseded < read THEN NULL
    WHEN run IS NULL THEN 'every row would be rejected'
    ELSE format('every row is rejected; see feeddctl rejects %s', run) END AS why
-- The run is NULL for a dry run. A limit of NULL or -1 allows any number.
FROM (VALUES ($1::bigint, $2::bigint, $3::bigint, $4::bigint, nullif($5::bigint, -1))) given (run, read, superseded, rejected, allowed)
