-- A shop's catalogue. feedd reads the types, defaults, unique indexes and foreign keys from here; it alters nothing.
-- It adds one table, price_history.

-- These four have no feed: a name is added when a feed first uses it.
CREATE TABLE IF NOT EXISTS locale    (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS attribute (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS tax_set   (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS warehouse (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text NOT NULL UNIQUE);

CREATE TABLE IF NOT EXISTS category (
    id           integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    category_key text NOT NULL UNIQUE,
    parent_id    integer REFERENCES category,
    is_active    boolean NOT NULL,
    is_in_menu   boolean NOT NULL,
    node_order   integer
);

CREATE TABLE IF NOT EXISTS category_text (
    category_id      integer REFERENCES category,
    locale_id        integer REFERENCES locale,
    name             text NOT NULL,
    meta_title       text,
    meta_description text,
    PRIMARY KEY (category_id, locale_id)
);

-- What a product page shows.
CREATE TABLE IF NOT EXISTS product_abstract (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sku             text NOT NULL UNIQUE,
    tax_set_id      integer NOT NULL REFERENCES tax_set,
    color_code      text,
    new_from        timestamp,
    new_to          timestamp,
    discontinued_at timestamptz
);

CREATE TABLE IF NOT EXISTS abstract_category (
    abstract_id bigint REFERENCES product_abstract,
    category_id integer REFERENCES category,
    PRIMARY KEY (abstract_id, category_id)
);

CREATE TABLE IF NOT EXISTS abstract_text (
    abstract_id      bigint REFERENCES product_abstract,
    locale_id        integer REFERENCES locale,
    name             text NOT NULL,
    url              text NOT NULL UNIQUE,
    description      text,
    meta_title       text,
    meta_description text,
    PRIMARY KEY (abstract_id, locale_id)
);

CREATE TABLE IF NOT EXISTS abstract_attribute (
    abstract_id  bigint REFERENCES product_abstract,
    attribute_id integer REFERENCES attribute,
    value        text NOT NULL,
    PRIMARY KEY (abstract_id, attribute_id)
);

CREATE TABLE IF NOT EXISTS abstract_local_attribute (
    abstract_id  bigint REFERENCES product_abstract,
    attribute_id integer REFERENCES attribute,
    locale_id    integer REFERENCES locale,
    value        text NOT NULL,
    PRIMARY KEY (abstract_id, attribute_id, locale_id)
);

-- A variant that can be bought.
CREATE TABLE IF NOT EXISTS product_concrete (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sku             text NOT NULL UNIQUE,
    abstract_id     bigint NOT NULL REFERENCES product_abstract,
    is_active       boolean NOT NULL DEFAULT true,
    discontinued_at timestamptz
);

CREATE TABLE IF NOT EXISTS concrete_text (
    concrete_id bigint REFERENCES product_concrete,
    locale_id   integer REFERENCES locale,
    name        text NOT NULL,
    description text,
    PRIMARY KEY (concrete_id, locale_id)
);

CREATE TABLE IF NOT EXISTS concrete_attribute (
    concrete_id  bigint REFERENCES product_concrete,
    attribute_id integer REFERENCES attribute,
    value        text NOT NULL,
    PRIMARY KEY (concrete_id, attribute_id)
);

CREATE TABLE IF NOT EXISTS concrete_local_attribute (
    concrete_id  bigint REFERENCES product_concrete,
    attribute_id integer REFERENCES attribute,
    locale_id    integer REFERENCES locale,
    value        text NOT NULL,
    PRIMARY KEY (concrete_id, attribute_id, locale_id)
);

CREATE TABLE IF NOT EXISTS bundle_part (
    bundle_id bigint REFERENCES product_concrete,
    part_id   bigint REFERENCES product_concrete,
    quantity  integer NOT NULL CHECK (quantity > 0),
    PRIMARY KEY (bundle_id, part_id)
);

CREATE TABLE IF NOT EXISTS image (
    image_key   text PRIMARY KEY,
    abstract_id bigint REFERENCES product_abstract,
    concrete_id bigint REFERENCES product_concrete,
    locale_id   integer NOT NULL REFERENCES locale,
    url_large   text NOT NULL,
    url_small   text NOT NULL,
    sort_order  integer NOT NULL DEFAULT 0
);

-- Amounts are in cents.
CREATE TABLE IF NOT EXISTS price (
    abstract_id   bigint REFERENCES product_abstract,
    concrete_id   bigint REFERENCES product_concrete,
    price_type    text NOT NULL,
    store         text NOT NULL,
    currency      char(3) NOT NULL,
    net           integer NOT NULL CHECK (net >= 0),
    gross         integer NOT NULL CHECK (gross >= 0),
    volume_prices jsonb,
    UNIQUE NULLS NOT DISTINCT (abstract_id, concrete_id, price_type, store, currency),
    CHECK (abstract_id IS NOT NULL OR concrete_id IS NOT NULL)
);

CREATE TABLE IF NOT EXISTS stock (
    concrete_id           bigint REFERENCES product_concrete,
    warehouse_id          integer REFERENCES warehouse,
    quantity              numeric NOT NULL,
    is_never_out_of_stock boolean NOT NULL,
    PRIMARY KEY (concrete_id, warehouse_id)
);
