-- The demo's catalogue. feedd reads the types, defaults and unique indexes from here; it alters nothing.
CREATE TABLE IF NOT EXISTS product (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sku      text NOT NULL UNIQUE,
    name     text NOT NULL,
    category text,
    price    numeric(10, 2) NOT NULL CHECK (price >= 0),
    currency char(3) NOT NULL DEFAULT 'EUR',
    stock    integer NOT NULL DEFAULT 0,
    released date
);
