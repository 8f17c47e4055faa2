-- What Freshstock keeps of a record, with the same two ways in: by product and by store.
-- There is no change log, and no check of input beyond the casts.
CREATE TABLE availability (
  product_id text COLLATE "C",
  ship_node text COLLATE "C",
  distribution_group_id text COLLATE "C",
  delivery_method text COLLATE "C",
  unit_of_measure text COLLATE "C",
  product_class text COLLATE "C",
  segment_type text COLLATE "C",
  segment text COLLATE "C",
  tenant_id text COLLATE "C",
  compute_ts timestamptz NOT NULL,
  event_id text,
  event_time timestamptz,
  accepted_at timestamptz NOT NULL,
  sellable_quantity float8 NOT NULL,
  current_availability jsonb NOT NULL,
  future_availability jsonb,
  item_attributes jsonb,
  in_stock boolean NOT NULL GENERATED ALWAYS AS (sellable_quantity > 0) STORED,
  PRIMARY KEY (product_id, ship_node, distribution_group_id, delivery_method,
    unit_of_measure, product_class, segment_type, segment, tenant_id)
) WITH (fillfactor = 70);

CREATE INDEX ON availability (ship_node, product_id);

-- The planner inlines these two.
CREATE FUNCTION sellable(figures jsonb) RETURNS float8 LANGUAGE sql IMMUTABLE AS $$
  SELECT CASE WHEN figures->'fulfillmentAllowed' = 'false' THEN 0
    ELSE greatest((figures->'availableQuantity')::float8, 0) END
$$;

CREATE FUNCTION payload(stored availability) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT json_build_object('availability', json_build_object(
    'productId', stored.product_id, 'shipNode', stored.ship_node,
    'deliveryMethod', stored.delivery_method, 'computeTs', stored.compute_ts,
    'eventId', stored.event_id, 'sellableQuantity', stored.sellable_quantity,
    'inStock', stored.in_stock))::text
$$;

-- Both return how many updates were accepted. PL/pgSQL keeps their plans between calls.
CREATE FUNCTION ingest_event(event jsonb) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
  data jsonb := event->'data';
  notified text;
BEGIN
  INSERT INTO availability AS stored VALUES (
    data->>'productId', coalesce(data->>'shipNode', ''), coalesce(data->>'distributionGroupId', ''),
    data->>'deliveryMethod', coalesce(data->>'unitOfMeasure', ''), coalesce(data->>'productClass', ''),
    coalesce(data->>'segmentType', ''), coalesce(data->>'segment', ''), coalesce(data->>'tenantId', ''),
    (data->>'computeTs')::timestamptz, event->>'id', (event->>'time')::timestamptz, now(),
    sellable(data->'currentAvailability'),
    data->'currentAvailability', data->'futureAvailability', data->'itemAttributes')
  ON CONFLICT ON CONSTRAINT availability_pkey DO UPDATE SET
    compute_ts = excluded.compute_ts, event_id = excluded.event_id, event_time = excluded.event_time,
    accepted_at = excluded.accepted_at, sellable_quantity = excluded.sellable_quantity,
    current_availability = excluded.current_availability,
    future_availability = excluded.future_availability, item_attributes = excluded.item_attributes
  WHERE (stored.compute_ts, excluded.sellable_quantity) < (excluded.compute_ts, stored.sellable_quantity)
  RETURNING pg_notify('availability:' || stored.product_id, payload(stored)) INTO notified;
  RETURN FOUND::integer;
END $$;

-- Takes each key's best event, in key order, so that concurrent batches cannot deadlock.
CREATE FUNCTION ingest_events(events jsonb) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
  accepted integer;
BEGIN
  WITH incoming AS MATERIALIZED (
    SELECT event, event->'data' AS data FROM jsonb_array_elements(events) AS event
  ), written AS (
    INSERT INTO availability AS stored
    SELECT DISTINCT ON (1, 2, 3, 4, 5, 6, 7, 8, 9)
      data->>'productId', coalesce(data->>'shipNode', ''), coalesce(data->>'distributionGroupId', ''),
      data->>'deliveryMethod', coalesce(data->>'unitOfMeasure', ''), coalesce(data->>'productClass', ''),
      coalesce(data->>'segmentType', ''), coalesce(data->>'segment', ''), coalesce(data->>'tenantId', ''),
      (data->>'computeTs')::timestamptz, event->>'id', (event->>'time')::timestamptz, now(),
      sellable(data->'currentAvailability'),
      data->'currentAvailability', data->'futureAvailability', data->'itemAttributes'
    FROM incoming ORDER BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 DESC, 14
    ON CONFLICT ON CONSTRAINT availability_pkey DO UPDATE SET
      compute_ts = excluded.compute_ts, event_id = excluded.event_id, event_time = excluded.event_time,
      accepted_at = excluded.accepted_at, sellable_quantity = excluded.sellable_quantity,
      current_availability = excluded.current_availability,
      future_availability = excluded.future_availability, item_attributes = excluded.item_attributes
    WHERE (stored.compute_ts, excluded.sellable_quantity) < (excluded.compute_ts, stored.sellable_quantity)
    RETURNING pg_notify('availability:' || stored.product_id, payload(stored))
  )
  SELECT count(*) INTO accepted FROM written;
  RETURN accepted;
END $$;

-- A listing page: each product's sum over its nodes. The workload adds an index that covers it.
CREATE TYPE stock_answer AS (product_id text, level text, quantity float8);

CREATE FUNCTION product_stock(product_ids text[]) RETURNS SETOF stock_answer LANGUAGE sql STABLE AS $$
  SELECT id, CASE WHEN quantity > 5 THEN 'IN_STOCK' WHEN quantity > 0 THEN 'LOW_STOCK'
    WHEN quantity = 0 THEN 'OUT_OF_STOCK' ELSE 'UNKNOWN' END, quantity
  FROM unnest(product_ids) AS id, LATERAL (
    SELECT sum(sellable_quantity) AS quantity FROM availability
    WHERE product_id = id AND delivery_method = 'SHP'
  ) AS total
$$;
