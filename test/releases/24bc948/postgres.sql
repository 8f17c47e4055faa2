SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE FUNCTION public.add_products() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
BEGIN
    INSERT INTO "product" ("id", "tenant_id")
    SELECT DISTINCT split_part("key", chr(31), 2), split_part("key", chr(31), 9) FROM "added"
    ORDER BY 1, 2
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE public._prisma_migrations (
    id character varying(36) NOT NULL,
    checksum character varying(64) NOT NULL,
    finished_at timestamp with time zone,
    migration_name character varying(255) NOT NULL,
    logs text,
    rolled_back_at timestamp with time zone,
    started_at timestamp with time zone DEFAULT now() NOT NULL,
    applied_steps_count integer DEFAULT 0 NOT NULL
);


CREATE TABLE public.availability (
    key text NOT NULL COLLATE pg_catalog."C",
    location text NOT NULL COLLATE pg_catalog."C",
    rank text NOT NULL COLLATE pg_catalog."C",
    previous_rank text COLLATE pg_catalog."C",
    sellable_quantity numeric NOT NULL,
    record text NOT NULL
)
WITH (fillfactor='70');


CREATE TABLE public.change (
    "position" bigint NOT NULL,
    token text NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    product_id text NOT NULL COLLATE pg_catalog."C",
    record text NOT NULL,
    previous_sellable_quantity double precision,
    transition text,
    committed_at timestamp(6) without time zone NOT NULL
);


CREATE TABLE public.dead_letter (
    id bigint NOT NULL,
    fingerprint text NOT NULL,
    origin text NOT NULL,
    reason text NOT NULL,
    body bytea NOT NULL,
    received_at timestamp(3) without time zone NOT NULL,
    tenant_id text,
    cause text
);


CREATE SEQUENCE public.dead_letter_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER SEQUENCE public.dead_letter_id_seq OWNED BY public.dead_letter.id;


CREATE TABLE public.discarded_letter (
    fingerprint text NOT NULL,
    discarded_at timestamp(3) without time zone NOT NULL
);


CREATE TABLE public.log_bound (
    name text NOT NULL,
    "position" bigint NOT NULL,
    token text NOT NULL,
    previous_token text,
    pruned_until timestamp(6) without time zone,
    pruned_position bigint
);


CREATE TABLE public.product (
    id text NOT NULL COLLATE pg_catalog."C",
    tenant_id text NOT NULL COLLATE pg_catalog."C"
);


CREATE TABLE public.source (
    name text NOT NULL,
    last_received_at timestamp(3) without time zone,
    last_accepted_at timestamp(3) without time zone,
    last_error text
);


CREATE TABLE public.source_file (
    source text NOT NULL,
    key text NOT NULL,
    version text NOT NULL,
    done boolean NOT NULL,
    leased_until timestamp(3) without time zone
);


CREATE TABLE public.webhook (
    name text NOT NULL,
    "position" bigint NOT NULL,
    token text NOT NULL,
    pending text,
    lease_id text,
    leased_until timestamp(3) without time zone,
    failures integer DEFAULT 0 NOT NULL,
    last_error text,
    last_delivered_at timestamp(3) without time zone
);


ALTER TABLE ONLY public.dead_letter ALTER COLUMN id SET DEFAULT nextval('public.dead_letter_id_seq'::regclass);


INSERT INTO public._prisma_migrations VALUES ('1c2450ea-5bfd-4147-86dc-3e7bcaa39666', '1c8f4e958bdde1991dffebf63b492dcdbd000597600539051942565c44bb8c06', '2026-12-30 08:13:40.493837+05:30', '20261225000000_initial', NULL, NULL, '2026-12-30 08:13:40.459622+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('8966dafa-ee1d-49d7-99c7-1997398354a2', 'faf473b98922e25a7051d7cfab22845f2bd2d47e3e0311316437ea90088d0243', '2026-12-30 08:13:40.506877+05:30', '20261226000000_discarded_letters', NULL, NULL, '2026-12-30 08:13:40.499259+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('ad957887-171d-44af-bdcb-377e3ad38f1f', 'dcb13cc70839d307a1b27d8fcd19fcfc06b53e28b9ecf2b53e89eb95981fe409', '2026-12-30 08:13:40.512717+05:30', '20261226010000_dead_letter_tenant', NULL, NULL, '2026-12-30 08:13:40.509429+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('93a1c978-5f09-4136-82d2-dd130ef34d56', 'e6083e4bb2f78b7b5842e8ca9bad9046df16218c071056cd2dd42f09eaec1592', '2026-12-30 08:13:40.521183+05:30', '20261226010100_availability_by_tenant', NULL, NULL, '2026-12-30 08:13:40.520636+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('a54eb93c-2ea8-41ea-a2dc-4408a91aa1ef', '5c010f8670fdb27d6d48874457d328bc8f0987c76a327cb79de95b7356c00922', '2026-12-30 08:13:40.528814+05:30', '20261226010200_change_by_tenant', NULL, NULL, '2026-12-30 08:13:40.528382+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('eb5004b9-c9b6-4507-9406-55af13da382b', 'e923d6f46073b305c880480abecaa1b63950a0469355ceec21001e71fb162ad1', '2026-12-30 08:13:40.536016+05:30', '20261226020000_webhooks', NULL, NULL, '2026-12-30 08:13:40.530989+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('01278a52-1b26-4eca-ad19-3c9a2aa2fcac', '698cd9e6f0549372f96469c15d6ffc90dbceecefc3d00c0c5d1cccc3f64f859c', '2026-12-30 08:13:40.541482+05:30', '20261226030000_log_floor_time', NULL, NULL, '2026-12-30 08:13:40.538164+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('375ea7b7-98ec-4f1c-a47a-d1503ab91de7', '6869de161a9b290ecf167694b7bcfdf8f432fb800471189bd3d77e14605cb956', '2026-12-30 08:13:40.54689+05:30', '20261226040000_status_details', NULL, NULL, '2026-12-30 08:13:40.543874+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('9a1c0004-8dc7-4eda-a3bd-10b0e3c9a574', '4e0b08b41e46f976b1a4b0a9e0df7f25071e1d1191ce54a1f9e03a0f54d431dd', '2026-12-30 08:13:40.554273+05:30', '20261226040100_dead_letter_by_cause', NULL, NULL, '2026-12-30 08:13:40.553829+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('42cfefa9-8858-4a76-87bc-53ce4710002f', 'dcb8d8308442dedda8c81b21dda2518353c576ed9bb70ae74e5b28db857b593a', '2026-12-30 08:13:40.567069+05:30', '20261226040200_product_table', NULL, NULL, '2026-12-30 08:13:40.556352+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('40fc3516-0d0b-422f-a26c-c063df241b8a', 'ba832383d09030a9b87a2fa5a889493ad8d05d75a8b3f676710b18a8613b1df3', '2026-12-30 08:13:40.57332+05:30', '20261226040300_fill_products', NULL, NULL, '2026-12-30 08:13:40.570025+05:30', 1);


INSERT INTO public.availability VALUES ('NODEBOWLLEEDSSHP', 'LEEDS', '2026-06-01T08:00:01.000250Zbfefffffffffffff8IrFXivVdQOG93HWONhM8V', NULL, 4, '[[[null,null,4,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:41.132Z",null,null,null]');
INSERT INTO public.availability VALUES ('NODEJUGLEEDSSHP', 'LEEDS', '2026-06-01T08:00:01.000250Zbff7ffffffffffffboQ-2nm3ZQxsYOQbDWm0fp', NULL, 3, '[[[null,null,3,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:41.203Z",null,null,null]');
INSERT INTO public.availability VALUES ('NODEMUGLEEDSSHP', 'LEEDS', '2026-06-01T08:00:03.000250Zbfe3ffffffffffffa_vULydPu5OMLwe2v82cA3', '2026-06-01T08:00:02.000250ZffffffffffffffffYAoAcAA3RcLVkZOP8IpAdv', 7, '[[[null,null,7,true]],"2026-06-01T08:00:03.000250Z","2026-12-30T02:43:41.247Z",null,null,null]');
INSERT INTO public.availability VALUES ('NETWORKMUGUK-WEBSHP', 'UK-WEB', '2026-06-01T08:00:01.000250Zbfa97fffffffffff40RZj1iBSaijnTMsB1fG5d', NULL, 90, '[[[null,null,90,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:41.255Z",null,null,null]');
INSERT INTO public.availability VALUES ('NODETWEED-GRÜNLEEDSSHPMETRENEWCHANNELTRADEmill', 'LEEDS', '2026-06-01T08:00:01.000250Zbfd6ffffffffffffpSk07aZ4BAFqG9Nt_x_esg', NULL, 12.5, '[[[null,null,12.5,true],["2026-06-08T00:00:00.000Z","2500-01-01T00:00:00.000Z",40,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:41.263Z","event-1","2026-06-01T08:00:02.000Z",{"weave":"herringbone"}]');


INSERT INTO public.change VALUES (1, 'f2051ba11539', 'NODEBOWLLEEDSSHP', 'BOWL', '[[[null,null,4,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:41.132Z",null,null,null]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:41.186792');
INSERT INTO public.change VALUES (2, '814bd612439b', 'NODEJUGLEEDSSHP', 'JUG', '[[[null,null,3,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:41.203Z",null,null,null]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:41.209979');
INSERT INTO public.change VALUES (3, '1d3d57d7cf3a', 'NODEMUGLEEDSSHP', 'MUG', '[[[null,null,5,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:41.227Z",null,null,null]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:41.23078');
INSERT INTO public.change VALUES (4, '7a416e7f4beb', 'NODEMUGLEEDSSHP', 'MUG', '[[[null,null,0,true]],"2026-06-01T08:00:02.000250Z","2026-12-30T02:43:41.238Z",null,null,null]', 5, 'OUT_OF_STOCK', '2026-12-30 02:43:41.241728');
INSERT INTO public.change VALUES (5, 'c2df4ed351f8', 'NODEMUGLEEDSSHP', 'MUG', '[[[null,null,7,true]],"2026-06-01T08:00:03.000250Z","2026-12-30T02:43:41.247Z",null,null,null]', 0, 'BACK_IN_STOCK', '2026-12-30 02:43:41.250038');
INSERT INTO public.change VALUES (6, '81d05317a47c', 'NETWORKMUGUK-WEBSHP', 'MUG', '[[[null,null,90,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:41.255Z",null,null,null]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:41.257825');
INSERT INTO public.change VALUES (7, 'dd887b8458c3', 'NODETWEED-GRÜNLEEDSSHPMETRENEWCHANNELTRADEmill', 'TWEED-GRÜN', '[[[null,null,12.5,true],["2026-06-08T00:00:00.000Z","2500-01-01T00:00:00.000Z",40,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:41.263Z","event-1","2026-06-01T08:00:02.000Z",{"weave":"herringbone"}]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:41.265988');


INSERT INTO public.dead_letter VALUES (1, 'gvmKx8Znz_UCUyrRNyKGJKWXPcNrLNIw0mwHnGzfsP4', 'inbox/done.ndjson:2', 'data.currentAvailability.availableQuantity must be a number such as 2.5 or "2.5", but is "some"', '\x7b2274797065223a2270726f64756374417661696c6162696c6974792e7632222c2264617461223a7b2270726f647563744964223a224a5547222c22736869704e6f6465223a224c45454453222c2264656c69766572794d6574686f64223a22534850222c22636f6d707574655473223a22323032362d30362d30315430383a30303a30322e3030303235305a222c2263757272656e74417661696c6162696c697479223a7b22617661696c61626c655175616e74697479223a22736f6d65227d7d7d', '2026-12-30 02:43:41.203', NULL, 'data.currentAvailability.availableQuantity must be a number such as 2.5 or "2.5"');
INSERT INTO public.dead_letter VALUES (2, 'ymXbIWohtAfGl4NLH38Q0LesN4fdQRGywG76iTaeRgE', 'webhook', 'data.currentAvailability.availableQuantity must be a number such as 2.5 or "2.5", but is "plenty"', '\x7b2274797065223a2270726f64756374417661696c6162696c6974792e7632222c2264617461223a7b2270726f647563744964223a224b4554544c45222c22736869704e6f6465223a224c45454453222c2264656c69766572794d6574686f64223a22534850222c22636f6d707574655473223a22323032362d30362d30315430383a30303a30312e3030303235305a222c2263757272656e74417661696c6162696c697479223a7b22617661696c61626c655175616e74697479223a22706c656e7479227d7d7d', '2026-12-30 02:43:41.271', NULL, 'data.currentAvailability.availableQuantity must be a number such as 2.5 or "2.5"');


INSERT INTO public.log_bound VALUES ('floor', 0, '66901f8c1003', NULL, NULL, NULL);
INSERT INTO public.log_bound VALUES ('head', 7, 'dd887b8458c3', '81d05317a47c', NULL, NULL);


INSERT INTO public.product VALUES ('BOWL', '');
INSERT INTO public.product VALUES ('JUG', '');
INSERT INTO public.product VALUES ('MUG', '');
INSERT INTO public.product VALUES ('TWEED-GRÜN', 'mill');


INSERT INTO public.source VALUES ('webhook', '2026-12-30 02:43:41.273', '2026-12-30 02:43:41.267', NULL);
INSERT INTO public.source VALUES ('s3://stock', '2026-12-30 02:43:41.2', '2026-12-30 02:43:41.2', NULL);
INSERT INTO public.source VALUES ('inbox', '2026-12-30 02:43:41.211', '2026-12-30 02:43:41.211', NULL);


INSERT INTO public.source_file VALUES ('s3://stock', 'done.ndjson', '1780304400000 "fdd1ea050e9f674a29b825c795e3662d"', true, NULL);
INSERT INTO public.source_file VALUES ('inbox', 'done.ndjson', '387-1798598619187659788-1798598619187659788', true, NULL);


SELECT pg_catalog.setval('public.dead_letter_id_seq', 2, true);


ALTER TABLE ONLY public._prisma_migrations
    ADD CONSTRAINT _prisma_migrations_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.availability
    ADD CONSTRAINT availability_pkey PRIMARY KEY (key);


ALTER TABLE ONLY public.change
    ADD CONSTRAINT change_pkey PRIMARY KEY ("position");


ALTER TABLE ONLY public.dead_letter
    ADD CONSTRAINT dead_letter_pkey PRIMARY KEY (id);


ALTER TABLE ONLY public.discarded_letter
    ADD CONSTRAINT discarded_letter_pkey PRIMARY KEY (fingerprint);


ALTER TABLE ONLY public.log_bound
    ADD CONSTRAINT log_bound_pkey PRIMARY KEY (name);


ALTER TABLE ONLY public.product
    ADD CONSTRAINT product_pkey PRIMARY KEY (id, tenant_id);


ALTER TABLE ONLY public.source_file
    ADD CONSTRAINT source_file_pkey PRIMARY KEY (source, key, version);


ALTER TABLE ONLY public.source
    ADD CONSTRAINT source_pkey PRIMARY KEY (name);


ALTER TABLE ONLY public.webhook
    ADD CONSTRAINT webhook_pkey PRIMARY KEY (name);


CREATE INDEX availability_location_key_idx ON public.availability USING btree (location, key);


CREATE INDEX availability_tenant_key_idx ON public.availability USING btree (split_part(key, chr(31), 9), key) WHERE (split_part(key, chr(31), 9) <> ''::text);


CREATE INDEX change_product_id_position_idx ON public.change USING btree (product_id, "position");


CREATE INDEX change_tenant_position_idx ON public.change USING btree (split_part(key, chr(31), 9), "position") WHERE (split_part(key, chr(31), 9) <> ''::text);


CREATE INDEX dead_letter_cause_id_idx ON public.dead_letter USING btree (cause, id);


CREATE UNIQUE INDEX dead_letter_fingerprint_key ON public.dead_letter USING btree (fingerprint);


CREATE INDEX dead_letter_received_at_idx ON public.dead_letter USING btree (received_at);


CREATE INDEX discarded_letter_discarded_at_idx ON public.discarded_letter USING btree (discarded_at);


CREATE TRIGGER add_products AFTER INSERT ON public.availability REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION public.add_products();


