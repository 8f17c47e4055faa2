import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { z } from "zod";
import { messageOf, StartupError } from "../base/errors.js";
import { type Environment, readVariables } from "./environment.js";
import { decimal, flag, httpUrl, list, type Times, text } from "./values.js";

export interface BucketAddress {
  bucket: string;
  prefix: string;
}

export interface S3Options {
  buckets: BucketAddress[];
  /** Unset for AWS. */
  endpoint?: string;
  region: string;
  /** Unset where the SDK is to find them, as from an IAM role. */
  credentials?: { accessKeyId: string; secretAccessKey: string };
  pollMs: number;
  times?: Times;
}

export interface TlsOptions {
  /** PEM certificates to trust in place of the usual ones. */
  ca?: string;
}

export interface KafkaOptions {
  brokers: string[];
  topics: string[];
  groupId: string;
  tls: TlsOptions | null;
  sasl: {
    mechanism: "plain" | "scram-sha-256" | "scram-sha-512";
    username: string;
    password: string;
  } | null;
  times?: Times;
}

function setOf(item: z.ZodType<string, string>): z.ZodType<string[]> {
  return list.pipe(z.array(item).min(1, "must be set")).transform((items) => [...new Set(items)]);
}

const bucket = z
  .string()
  .transform((value) => value.replace(/^s3:\/\//i, "").replace(/^([^/]*)\/$/, "$1"))
  .refine((value) => /^\w[\w.-]*(\/|$)/.test(value), "must hold bucket or bucket/prefix");

const S3 = z.object({
  S3_BUCKETS: setOf(bucket),
  S3_ENDPOINT: httpUrl.optional(),
  S3_REGION: text
    .regex(/^[a-z\d]+(-[a-z\d]+)*$/i, "must be a region such as eu-west-2")
    .default("us-east-1"),
  S3_POLL_SECONDS: decimal(0.1, 86_400).default(10),
});
const S3_KEYS = z.object({ S3_ACCESS_KEY_ID: text, S3_SECRET_ACCESS_KEY: text });

const broker = z.string().refine((value) => {
  const port = Number(/^[\w.-]+:(\d+)$/.exec(value)?.[1]);
  return port >= 1 && port <= 65_535;
}, "must hold host:port, between commas");
const topic = z.string().regex(/^[\w.-]{1,249}$/, "must hold topic names, between commas");
const MECHANISMS = ["plain", "scram-sha-256", "scram-sha-512"] as const;

const KAFKA = z.object({
  KAFKA_BROKERS: setOf(broker),
  KAFKA_TOPICS: setOf(topic),
  KAFKA_GROUP_ID: text.default("freshstock"),
  KAFKA_TLS: flag.optional(),
  KAFKA_CA_FILE: text.optional(),
});
const KAFKA_SASL = z.object({
  KAFKA_SASL_MECHANISM: text
    .toLowerCase()
    .pipe(z.enum(MECHANISMS, `must be one of ${MECHANISMS.join(", ")}`))
    .default("plain"),
  KAFKA_USERNAME: text,
  KAFKA_PASSWORD: text,
});

/** One setting of a group makes the others due: half a group is a mistake, and stops the start. */
function anyIsSet(environment: Environment, names: string[]): boolean {
  return names.some((name) => environment[name]?.trim());
}

export function readS3Settings(environment: Environment): S3Options | null {
  if (!anyIsSet(environment, ["S3_BUCKETS", "S3_ENDPOINT"])) return null;
  const env = readVariables(S3, environment);
  // Only AWS has credentials that the SDK can find by itself.
  const needsKeys = anyIsSet(environment, ["S3_ENDPOINT", ...Object.keys(S3_KEYS.shape)]);
  const keys = needsKeys ? readVariables(S3_KEYS, environment) : null;
  return {
    buckets: env.S3_BUCKETS.map(toBucketAddress),
    endpoint: env.S3_ENDPOINT,
    region: env.S3_REGION,
    credentials: keys
      ? { accessKeyId: keys.S3_ACCESS_KEY_ID, secretAccessKey: keys.S3_SECRET_ACCESS_KEY }
      : undefined,
    pollMs: env.S3_POLL_SECONDS * 1000,
  };
}

function toBucketAddress(address: string): BucketAddress {
  const [bucket = "", ...path] = address.split("/");
  return { bucket, prefix: path.join("/") };
}

export function readKafkaSettings(environment: Environment): KafkaOptions | null {
  if (!anyIsSet(environment, ["KAFKA_BROKERS", "KAFKA_TOPICS"])) return null;
  const env = readVariables(KAFKA, environment);
  const needsSasl = anyIsSet(environment, Object.keys(KAFKA_SASL.shape));
  const sasl = needsSasl ? readVariables(KAFKA_SASL, environment) : null;
  const caFile = env.KAFKA_CA_FILE;
  // A password travels in the clear only where that was asked for.
  const tls = env.KAFKA_TLS ?? Boolean(sasl ?? caFile);
  if (caFile && !tls) throw new StartupError("KAFKA_CA_FILE is set, but KAFKA_TLS is false.");
  return {
    brokers: env.KAFKA_BROKERS,
    topics: env.KAFKA_TOPICS,
    groupId: env.KAFKA_GROUP_ID,
    tls: tls ? { ca: caFile && readCertificates(caFile) } : null,
    sasl: sasl && {
      mechanism: sasl.KAFKA_SASL_MECHANISM,
      username: sasl.KAFKA_USERNAME,
      password: sasl.KAFKA_PASSWORD,
    },
  };
}

function readCertificates(path: string): string {
  try {
    const pem = readFileSync(path, "utf8");
    // TLS itself would pass over a file that holds no certificate.
    new X509Certificate(pem);
    return pem;
  } catch (error) {
    throw new StartupError(`KAFKA_CA_FILE must be a file of PEM certificates: ${messageOf(error)}`);
  }
}
