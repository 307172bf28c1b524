-- The ledger's metrics, in the order of their names. `label` and `value` are a second label, where there is one.
SELECT format('feedd_%s_total', metric) AS name, resource,
       CASE metric WHEN 'rows' THEN 'outcome' ELSE 'status' END AS label, label AS value, sum(amount) AS amount
FROM (SELECT * FROM feedd.total WHERE metric <> 'last_success'
      UNION ALL SELECT resource, amounts.* FROM feedd.run r, feedd.amounts(r)) everything
GROUP BY metric, resource, everything.label
UNION ALL
SELECT name, resource, NULL, NULL, amount
FROM (SELECT resource, count(*) FILTER (WHERE finished_at IS NULL) AS open, count(*) FILTER (WHERE status = 'held') AS held,
             (array_agg(extract(epoch FROM finished_at - started_at)::numeric ORDER BY id DESC)
                  FILTER (WHERE finished_at IS NOT NULL AND kind = 'import'))[1] AS seconds
      FROM feedd.run WHERE kind <> 'dry_run' GROUP BY resource) resources,
LATERAL (VALUES ('feedd_runs_open', open), ('feedd_runs_held', held), ('feedd_last_run_seconds', seconds)) m (name, amount)
WHERE amount IS NOT NULL
UNION ALL
SELECT 'feedd_last_success_timestamp_seconds', resource, CASE WHEN instance <> '' THEN 'feed_instance' END, instance, max(ended)
FROM (SELECT resource, instance, extract(epoch FROM finished_at)::numeric AS ended FROM feedd.run
      WHERE status = 'completed' AND kind <> 'dry_run'
      UNION ALL SELECT resource, label, amount FROM feedd.total WHERE metric = 'last_success') successes
GROUP BY resource, instance
ORDER BY 1, 2, 4
