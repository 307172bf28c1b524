-- The baseline of the catalogue workload. It does not survive a bad row, a repeated key or an unknown category,
-- and deletes whatever is missing.  Usage: psql -f catalogue.sql < feed.csv
\set ON_ERROR_STOP on
SET temp_buffers = '1GB';
SET work_mem = '512MB';
SET jit = off;
BEGIN;
CREATE TEMP TABLE s (sku text, name text, description text, category text, price numeric(10, 2), attributes jsonb, images text);
\copy s FROM pstdin CSV HEADER
ANALYZE s (sku, category);

MERGE INTO product p
USING (SELECT s.*, c.id AS category_id FROM s LEFT JOIN category c ON c.category_key = s.category) s ON p.sku = s.sku
WHEN MATCHED AND (p.name, p.description, p.category_id, p.price, p.attributes)
    IS DISTINCT FROM (s.name, s.description, s.category_id, s.price, s.attributes)
THEN UPDATE SET (name, description, category_id, price, attributes) = (s.name, s.description, s.category_id, s.price, s.attributes)
WHEN NOT MATCHED
THEN INSERT (sku, name, description, category_id, price, attributes)
    VALUES (s.sku, s.name, s.description, s.category_id, s.price, s.attributes);

CREATE TEMP TABLE si AS
SELECT p.id AS product_id, i.position::integer, i.url
FROM s JOIN product p USING (sku), unnest(string_to_array(s.images, '|')) WITH ORDINALITY i (url, position);
ANALYZE si (product_id, position);

DELETE FROM image i WHERE NOT EXISTS (SELECT FROM si WHERE (si.product_id, si.position) = (i.product_id, i.position));
MERGE INTO image i USING si ON (i.product_id, i.position) = (si.product_id, si.position)
WHEN MATCHED AND i.url <> si.url THEN UPDATE SET url = si.url
WHEN NOT MATCHED THEN INSERT VALUES (si.product_id, si.position, si.url);

DELETE FROM product p WHERE NOT EXISTS (SELECT FROM s WHERE s.sku = p.sku);
COMMIT;
