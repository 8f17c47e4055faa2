export interface Series {
  name: string;
  samples: number[];
}

export interface Result {
  /** What was measured, with its unit. */
  label: string;
  samples: number[];
  against?: Series;
  /** The target for the ratio of the medians. */
  minRatio?: number;
  /** The target for the median itself. */
  under?: number;
}

export function percentile(samples: number[], fraction: number): number {
  const sorted = Float64Array.from(samples).sort();
  const place = (sorted.length - 1) * fraction;
  const [low = NaN, high = NaN] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return low + (high - low) * (place % 1);
}

export function formatNumber(value: number): string {
  if (Number.isNaN(value)) return "unknown";
  return value.toLocaleString("en-US", { maximumFractionDigits: value < 100 ? 1 : 0 });
}

/** Markdown: a table of the comparisons, and one of the figures that stand alone. */
export function formatResults(results: Result[]): string {
  const comparisons = results.flatMap(({ label, samples, against, minRatio }) => {
    if (!against) return [];
    const ratio = median(samples) / median(against.samples);
    const target = minRatio ? [`${minRatio}×`, verdict(ratio >= minRatio)] : ["", ""];
    const other = `${against.name}: ${summary(against.samples)}`;
    return [[label, summary(samples), other, `${ratio.toFixed(2)}×`, ...target]];
  });
  const figures = results.flatMap(({ label, samples, against, under }) => {
    if (against) return [];
    const judged = under && !Number.isNaN(median(samples));
    const target = judged ? [`under ${under}`, verdict(median(samples) < under)] : ["", ""];
    return [[label, summary(samples), ...target]];
  });
  return (
    table(["Workload", "Freshstock", "Against", "Ratio", "Target", "Result"], comparisons) +
    table(["Measurement", "Freshstock", "Target", "Result"], figures)
  );
}

function median(samples: number[]): number {
  return percentile(samples, 0.5);
}

function summary(samples: number[]): string {
  const spread = [Math.min(...samples), Math.max(...samples)].map(formatNumber).join("–");
  return formatNumber(median(samples)) + (samples.length > 1 ? ` (${spread})` : "");
}

function verdict(met: boolean): string {
  return met ? "met" : "**missed**";
}

function table(head: string[], rows: string[][]): string {
  if (rows.length === 0) return "";
  const lines = [head, head.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |\n`);
  return `\n${lines.join("")}`;
}
