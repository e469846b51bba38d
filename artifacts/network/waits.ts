/** How long a server asks to be left alone, in seconds. Undefined where it does not say. */
type Headers = Readonly<Record<string, string | undefined>>;

export function readRetryAfter(headers: Headers): number | undefined {
  const asked = headers["retry-after"]?.trim() ?? "";
  if (/^\d+(\.\d+)?$/.test(asked)) return Number(asked);
  // A date is by the server's clock.
  const seconds = (Date.parse(asked) - (Date.parse(headers.date ?? "") || Date.now())) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(seconds, 0);
}

/** `RateLimit: "api";r=0;t=55` has no requests left for 55 seconds. It may list several limits. */
export function readRateLimit(headers: Headers): number | undefined {
  const limits = (headers.ratelimit ?? "").split(",").flatMap((limit) => {
    const [left, seconds] = [/;\s*r\s*=\s*(\d+)/.exec(limit)?.[1], /;\s*t\s*=\s*(\d+)/.exec(limit)?.[1]];
    return seconds ? [{ left: Number(left ?? 0), seconds: Number(seconds) }] : [];
  });
  const fewest = Math.min(...limits.map(({ left }) => left));
  const waits = limits.filter(({ left }) => left === fewest).map(({ seconds }) => seconds);
  return waits.length > 0 ? Math.max(...waits) : undefined;
}
