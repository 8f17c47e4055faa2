import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatCount } from "../../format.js";

/** Scrolls the table of products, and says how many locations lie beyond its right edge. */
export function Scroller({ children }: { children: ComponentChildren }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const [hidden, setHidden] = useState<number | null>(null);

  const measure = (): void => {
    const element = box.current as HTMLDivElement;
    const edge = element.getBoundingClientRect().right + 1;
    const headings = [...element.querySelectorAll("thead .location")];
    const beyond = headings.filter((heading) => heading.getBoundingClientRect().right > edge);
    setHidden(element.scrollWidth > element.clientWidth ? beyond.length : null);
  };
  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    const resizes = new ResizeObserver(measure);
    for (const watched of [element, ...element.children]) resizes.observe(watched);
    return () => resizes.disconnect();
  }, []);
  const scroll = (): void => {
    const element = box.current as HTMLDivElement;
    element.scrollTo({ left: hidden ? element.scrollLeft + element.clientWidth / 2 : 0 });
  };

  return (
    <>
      {hidden !== null && (
        <button type="button" class="link more" tabIndex={-1} onClick={scroll}>
          {hidden > 0 ? `${formatCount(hidden, "more location")} →` : "← First locations"}
        </button>
      )}
      <div ref={box} class="scroller" onScroll={measure}>
        {children}
      </div>
    </>
  );
}
