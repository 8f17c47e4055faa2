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


INSERT INTO public._prisma_migrations VALUES ('cc79e397-68da-408f-ab28-19899930f84d', '1c8f4e958bdde1991dffebf63b492dcdbd000597600539051942565c44bb8c06', '2026-12-30 08:13:42.702689+05:30', '20261225000000_initial', NULL, NULL, '2026-12-30 08:13:42.678344+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('dadd26d6-7907-4767-9586-a6051d11c373', 'faf473b98922e25a7051d7cfab22845f2bd2d47e3e0311316437ea90088d0243', '2026-12-30 08:13:42.71442+05:30', '20261226000000_discarded_letters', NULL, NULL, '2026-12-30 08:13:42.707166+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('c3d8d818-ffe9-4a6f-93f0-e0b36b2f11b9', 'dcb13cc70839d307a1b27d8fcd19fcfc06b53e28b9ecf2b53e89eb95981fe409', '2026-12-30 08:13:42.721057+05:30', '20261226010000_dead_letter_tenant', NULL, NULL, '2026-12-30 08:13:42.717569+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('b52298ea-75f6-46ff-b5b7-1d1000a56731', 'e6083e4bb2f78b7b5842e8ca9bad9046df16218c071056cd2dd42f09eaec1592', '2026-12-30 08:13:42.7307+05:30', '20261226010100_availability_by_tenant', NULL, NULL, '2026-12-30 08:13:42.730101+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('80909c89-6406-464f-a35e-c319ed7b91d2', '5c010f8670fdb27d6d48874457d328bc8f0987c76a327cb79de95b7356c00922', '2026-12-30 08:13:42.738906+05:30', '20261226010200_change_by_tenant', NULL, NULL, '2026-12-30 08:13:42.738446+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('b7cf9e4a-af61-48f4-be3e-03c2599c98b6', 'e923d6f46073b305c880480abecaa1b63950a0469355ceec21001e71fb162ad1', '2026-12-30 08:13:42.746853+05:30', '20261226020000_webhooks', NULL, NULL, '2026-12-30 08:13:42.741286+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('e21ff52a-c471-4474-ad25-3467918da799', '698cd9e6f0549372f96469c15d6ffc90dbceecefc3d00c0c5d1cccc3f64f859c', '2026-12-30 08:13:42.752813+05:30', '20261226030000_log_floor_time', NULL, NULL, '2026-12-30 08:13:42.74934+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('92ebb647-1fa8-4b42-b0d3-bc093bcecbf3', '6869de161a9b290ecf167694b7bcfdf8f432fb800471189bd3d77e14605cb956', '2026-12-30 08:13:42.758753+05:30', '20261226040000_status_details', NULL, NULL, '2026-12-30 08:13:42.755609+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('0cc68e5f-5f51-40bb-9f05-ad4710e69893', '4e0b08b41e46f976b1a4b0a9e0df7f25071e1d1191ce54a1f9e03a0f54d431dd', '2026-12-30 08:13:42.766553+05:30', '20261226040100_dead_letter_by_cause', NULL, NULL, '2026-12-30 08:13:42.76608+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('7da264d3-d83c-4c7a-86e0-be22ab30edf6', 'dcb8d8308442dedda8c81b21dda2518353c576ed9bb70ae74e5b28db857b593a', '2026-12-30 08:13:42.775539+05:30', '20261226040200_product_table', NULL, NULL, '2026-12-30 08:13:42.768866+05:30', 1);
INSERT INTO public._prisma_migrations VALUES ('d32d8155-c731-4175-b71c-cf80b1cf3118', 'ba832383d09030a9b87a2fa5a889493ad8d05d75a8b3f676710b18a8613b1df3', '2026-12-30 08:13:42.781721+05:30', '20261226040300_fill_products', NULL, NULL, '2026-12-30 08:13:42.778016+05:30', 1);


INSERT INTO public.availability VALUES ('NODEARRIVEDLEEDSSHP', 'LEEDS', '2026-06-01T08:00:01.000250ZfffffffffffffffffU2OHNCK8xGrOPClqzcMVE', NULL, 0, '[[[null,"2026-06-01T12:00:00.000Z",0,true],["2026-06-01T12:00:00.000Z",null,2,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]');
INSERT INTO public.availability VALUES ('NODECAFÉLEEDSSHP', 'LEEDS', '2026-06-01T08:00:02.000250Zbff7ffffffffffffboQ-2nm3ZQxsYOQbDWm0fp', NULL, 3, '[[[null,null,3,true]],"2026-06-01T08:00:02.000250Z","2026-12-30T02:43:43.183Z",null,null,{"roast":"dark"}]');
INSERT INTO public.availability VALUES ('NODECAFÉLEEDSSHP', 'LEEDS', '2026-06-01T08:00:01.000250Zbfebffffffffffff-g6550-v0aF_0QktwfYqDq', NULL, 5, '[[[null,null,5,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]');
INSERT INTO public.availability VALUES ('NODEJUGKÖLNSHP', 'KÖLN', '2026-06-01T08:00:01.000250Zbfe7ffffffffffffCWDrNdGXpTV0t7KRxGTNwE', NULL, 6, '[[[null,null,6,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]');
INSERT INTO public.availability VALUES ('NODELAPSEDLEEDSSHP', 'LEEDS', '2026-06-01T08:00:01.000250Zbfe3ffffffffffffNVjJeF1NAvzHRPKF4r-AJa', NULL, 7, '[[[null,"2026-06-01T12:00:00.000Z",7,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]');
INSERT INTO public.availability VALUES ('NODEMATÉLEEDSSHP', 'LEEDS', '2026-06-01T08:00:01.000250ZbfffffffffffffffBVPCfkp2tcH1Ln9ZaCw4Ah', NULL, 2, '[[[null,null,2,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]');
INSERT INTO public.availability VALUES ('NODESOLD-OUTLEEDSSHP', 'LEEDS', '2026-06-01T08:00:01.000250ZbfdfffffffffffffRRXv152tL3D4yzChCJcsxF', NULL, 8, '[[[null,"2026-06-01T12:00:00.000Z",8,true],["2026-06-01T12:00:00.000Z",null,0,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]');
INSERT INTO public.availability VALUES ('NODESTEADYLEEDSSHP', 'LEEDS', '2026-06-01T08:00:01.000250Zbfefffffffffffff8IrFXivVdQOG93HWONhM8V', NULL, 4, '[[[null,null,4,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]');
INSERT INTO public.availability VALUES ('NODETHÉLEEDSSHP', 'LEEDS', '2026-06-01T08:00:01.000250ZffffffffffffffffYAoAcAA3RcLVkZOP8IpAdv', NULL, 0, '[[[null,null,0,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]');
INSERT INTO public.availability VALUES ('NODETHÉLEEDSSHP', 'LEEDS', '2026-06-01T08:00:02.000250ZbfddffffffffffffDEGqem2JggYh70jaNFsqeQ', NULL, 9, '[[[null,null,9,true]],"2026-06-01T08:00:02.000250Z","2026-12-30T02:43:43.183Z",null,null,null]');
INSERT INTO public.availability VALUES ('NODETWEEDLEEDSSHPMÜHLE', 'LEEDS', '2026-06-01T08:00:01.000250Zbfd7ffffffffffffiIeMOh8zQCQmXfAItI65X3', NULL, 12, '[[[null,null,12,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.268Z",null,null,null]');
INSERT INTO public.availability VALUES ('NODEMATÉLEEDSSHP', 'LEEDS', '2026-06-01T08:59:59.999999Zffffffffffffffff~', '2026-06-01T08:00:01.000250Zc00fffffffffffffkTz43SpUocIrl8xdzA9Wzm', 0, '[[[null,null,0,true,null,null,null,null,null,null,null,null,null,"retired"]],"2026-06-01T08:59:59.999999Z","2026-12-30T02:43:43.326Z",null,null,null]');
INSERT INTO public.availability VALUES ('NODERETIREDLEEDSSHP', 'LEEDS', '2026-06-01T08:59:59.999999Zffffffffffffffff~', '2026-06-01T08:00:01.000250Zbfe7ffffffffffffCWDrNdGXpTV0t7KRxGTNwE', 0, '[[[null,null,0,true,null,null,null,null,null,null,null,null,null,"retired"]],"2026-06-01T08:59:59.999999Z","2026-12-30T02:43:43.326Z",null,null,null]');


INSERT INTO public.change VALUES (1, 'f461ffaa1a68', 'NODESOLD-OUTLEEDSSHP', 'SOLD-OUT', '[[[null,"2026-06-01T12:00:00.000Z",8,true],["2026-06-01T12:00:00.000Z",null,0,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:43.238902');
INSERT INTO public.change VALUES (2, 'f461ffaa1a68', 'NODEARRIVEDLEEDSSHP', 'ARRIVED', '[[[null,"2026-06-01T12:00:00.000Z",0,true],["2026-06-01T12:00:00.000Z",null,2,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]', NULL, NULL, '2026-12-30 02:43:43.238902');
INSERT INTO public.change VALUES (3, 'f461ffaa1a68', 'NODELAPSEDLEEDSSHP', 'LAPSED', '[[[null,"2026-06-01T12:00:00.000Z",7,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:43.238902');
INSERT INTO public.change VALUES (4, 'f461ffaa1a68', 'NODESTEADYLEEDSSHP', 'STEADY', '[[[null,null,4,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:43.238902');
INSERT INTO public.change VALUES (5, 'f461ffaa1a68', 'NODERETIREDLEEDSSHP', 'RETIRED', '[[[null,null,6,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:43.238902');
INSERT INTO public.change VALUES (6, 'f461ffaa1a68', 'NODECAFÉLEEDSSHP', 'CAFÉ', '[[[null,null,5,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:43.238902');
INSERT INTO public.change VALUES (7, 'f461ffaa1a68', 'NODECAFÉLEEDSSHP', 'CAFÉ', '[[[null,null,3,true]],"2026-06-01T08:00:02.000250Z","2026-12-30T02:43:43.183Z",null,null,{"roast":"dark"}]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:43.238902');
INSERT INTO public.change VALUES (8, 'f461ffaa1a68', 'NODETHÉLEEDSSHP', 'THÉ', '[[[null,null,9,true]],"2026-06-01T08:00:02.000250Z","2026-12-30T02:43:43.183Z",null,null,null]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:43.238902');
INSERT INTO public.change VALUES (9, 'f461ffaa1a68', 'NODETHÉLEEDSSHP', 'THÉ', '[[[null,null,0,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]', NULL, NULL, '2026-12-30 02:43:43.238902');
INSERT INTO public.change VALUES (10, 'f461ffaa1a68', 'NODEMATÉLEEDSSHP', 'MATÉ', '[[[null,null,2,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:43.238902');
INSERT INTO public.change VALUES (11, 'f461ffaa1a68', 'NODEMATÉLEEDSSHP', 'MATÉ', '[[[null,null,1,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:43.238902');
INSERT INTO public.change VALUES (12, 'f461ffaa1a68', 'NODEJUGKÖLNSHP', 'JUG', '[[[null,null,6,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.183Z",null,null,null]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:43.238902');
INSERT INTO public.change VALUES (13, 'a62d33600c02', 'NODETWEEDLEEDSSHPMÜHLE', 'TWEED', '[[[null,null,12,true]],"2026-06-01T08:00:01.000250Z","2026-12-30T02:43:43.268Z",null,null,null]', NULL, 'FIRST_IN_STOCK', '2026-12-30 02:43:43.277054');
INSERT INTO public.change VALUES (14, '99e4fca71c65', 'NODEMATÉLEEDSSHP', 'MATÉ', '[[[null,null,0,true,null,null,null,null,null,null,null,null,null,"retired"]],"2026-06-01T08:59:59.999999Z","2026-12-30T02:43:43.326Z",null,null,null]', 1, 'OUT_OF_STOCK', '2026-12-30 02:43:43.329719');
INSERT INTO public.change VALUES (15, '99e4fca71c65', 'NODERETIREDLEEDSSHP', 'RETIRED', '[[[null,null,0,true,null,null,null,null,null,null,null,null,null,"retired"]],"2026-06-01T08:59:59.999999Z","2026-12-30T02:43:43.326Z",null,null,null]', 6, 'OUT_OF_STOCK', '2026-12-30 02:43:43.329719');


INSERT INTO public.dead_letter VALUES (1, 'Ddb6n8nrTgnW8KBuVzGkh1ldD9l6Ijz4NI0sBlt7l_E', 'webhook', 'data.currentAvailability.availableQuantity must be a number such as 2.5 or "2.5", but is "plenty"', '\x7b2274797065223a2270726f64756374417661696c6162696c6974792e7632222c2264617461223a7b2270726f647563744964223a225457454544222c22736869704e6f6465223a224c45454453222c2264656c69766572794d6574686f64223a22534850222c22636f6d707574655473223a22323032362d30362d30315430383a30303a30322e3030303235305a222c2263757272656e74417661696c6162696c697479223a7b22617661696c61626c655175616e74697479223a22706c656e7479227d7d7d', '2026-12-30 02:43:43.268', 'MÜHLE', 'data.currentAvailability.availableQuantity must be a number such as 2.5 or "2.5"');


INSERT INTO public.log_bound VALUES ('floor', 0, 'adf068442317', NULL, NULL, NULL);
INSERT INTO public.log_bound VALUES ('head', 15, '99e4fca71c65', 'a62d33600c02', NULL, NULL);


INSERT INTO public.product VALUES ('ARRIVED', '');
INSERT INTO public.product VALUES ('CAFÉ', '');
INSERT INTO public.product VALUES ('CAFÉ', '');
INSERT INTO public.product VALUES ('JUG', '');
INSERT INTO public.product VALUES ('LAPSED', '');
INSERT INTO public.product VALUES ('MATÉ', '');
INSERT INTO public.product VALUES ('MATÉ', '');
INSERT INTO public.product VALUES ('RETIRED', '');
INSERT INTO public.product VALUES ('SOLD-OUT', '');
INSERT INTO public.product VALUES ('STEADY', '');
INSERT INTO public.product VALUES ('THÉ', '');
INSERT INTO public.product VALUES ('THÉ', '');
INSERT INTO public.product VALUES ('TWEED', 'MÜHLE');


INSERT INTO public.source VALUES ('webhook', '2026-12-30 02:43:43.284', '2026-12-30 02:43:43.284', NULL);
INSERT INTO public.source VALUES ('inbox', NULL, NULL, NULL);


INSERT INTO public.webhook VALUES ('crm', 0, 'adf068442317', '{"id":"msg_15-99e4fca71c65_ee23e8b7829bce12","timestamp":"2026-12-30T02:43:43.443Z","positions":[1,2,3,4,5,6,7,8,9,10,11,12,13,14,15],"end":{"position":15,"token":"99e4fca71c65"}}', NULL, '2026-12-30 02:43:44.454', 1, 'The receiver answered 500.', NULL);


SELECT pg_catalog.setval('public.dead_letter_id_seq', 1, true);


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


