const format = (options) => new Intl.NumberFormat("en-US", { signDisplay: "negative", ...options }).format;

export const count = format({ maximumFractionDigits: 0 });
export const money = format({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const brief = format({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = format({ style: "percent", maximumSignificantDigits: 3 });

export const share = (part, whole) => (whole ? percent(part / whole) : "–");

export const span = ({ low, high }, as = money) => (low === high ? as(low) : `${as(low)} to ${as(high)}`);

// A time in UTC, from `first` to `last` of the characters of "2026-01-31 23:59:59".
export const stamp = (time, first, last) => new Date(time).toISOString().replace("T", " ").slice(first, last);

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} hours` : `${Math.round(seconds / 86400)} days`;
}
