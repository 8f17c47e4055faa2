import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Step } from "../../steps.js";

interface Props {
  title: string;
  steps: Step[];
  dashed?: boolean;
}

const HEIGHT = 140;
const FONT_PX = 12;
const DARK = matchMedia("(prefers-color-scheme: dark)");
/** The label of a tick, by the least seconds between two ticks. */
const TIME_LABELS = [
  [86_400 * 28, "{MMM} {YYYY}"],
  [86_400, "{D} {MMM}"],
  [3_600 * 4, "{WWW} {HH}:{mm}"],
  [60, "{HH}:{mm}"],
  [0.001, "{HH}:{mm}:{ss}"],
].map((label) => [...label, null, null, null, null, null, null, 1]);

/** Quantities against time in UTC. Pointing at a step shows its caption. */
export function Plot({ title, steps, dashed = false }: Props): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointedAt, setPointedAt] = useState<number>();

  useEffect(() => {
    const element = host.current as HTMLDivElement;
    const made = new uPlot(options(element, dashed, setPointedAt), [[], []], element);
    plot.current = made;
    const redraw = (): void => made.setSize({ width: element.clientWidth, height: HEIGHT });
    const resizes = new ResizeObserver(redraw);
    resizes.observe(element);
    DARK.addEventListener("change", redraw);
    return () => {
      DARK.removeEventListener("change", redraw);
      resizes.disconnect();
      made.destroy();
    };
  }, [dashed]);
  useEffect(() => {
    plot.current?.setData([steps.map(({ ms }) => ms / 1000), steps.map((step) => step.quantity)]);
  }, [steps]);

  const pointed = steps.findLast(({ ms }) => pointedAt !== undefined && ms <= pointedAt);
  return (
    <figure>
      <figcaption>
        <h3>{title}</h3>
        <span class="quiet">{pointed?.caption ?? "UTC"}</span>
      </figcaption>
      <div ref={host} class="plot" />
    </figure>
  );
}

function options(
  element: HTMLElement,
  dashed: boolean,
  onPoint: (ms: number | undefined) => void,
): uPlot.Options {
  const colour = (name: string) => (): string => getComputedStyle(element).getPropertyValue(name);
  const axis: uPlot.Axis = {
    stroke: colour("--quiet"),
    font: `${FONT_PX}px ${getComputedStyle(element).fontFamily}`,
    grid: { stroke: colour("--line"), width: 1 },
    ticks: { show: false },
  };
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [8, 28, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    scales: { y: { range: (_plot, min, max) => [Math.min(min, 0), Math.max(max * 1.1, 1)] } },
    axes: [
      { ...axis, size: 24, space: 80, values: TIME_LABELS, grid: { show: false } },
      { ...axis, size: widthOfLabels, space: 26 },
    ],
    series: [
      {},
      {
        paths: uPlot.paths.stepped?.({ align: 1 }),
        stroke: colour("--accent"),
        fill: colour(dashed ? "--wash-faint" : "--wash"),
        width: 2,
        dash: dashed ? [5, 4] : undefined,
        points: { show: false },
      },
    ],
    hooks: {
      setCursor: [
        (plot) => {
          const { left = -1 } = plot.cursor;
          onPoint(left < 0 ? undefined : plot.posToVal(left, "x") * 1000);
        },
      ],
    },
  };
}

/** Room for the longest label, and for the gap between it and the plot. */
function widthOfLabels(_plot: uPlot, labels: string[] | null): number {
  const longest = Math.max(3, ...(labels ?? []).map((label) => label.length));
  return Math.ceil(longest * FONT_PX * 0.66) + 10;
}
