const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number | null} value */
export const number = (value) => (value === null ? "–" : whole.format(value));

/** @param {number} value */
export const brief = (value) => compact.format(value);

/** @param {number | null} value */
export function signed(value) {
  if (value === null) return "–";
  if (Math.abs(value) < 0.05) return "0";
  return (value > 0 ? "+" : "−") + (Math.abs(value) < 10 ? brief : number)(Math.abs(value));
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 90) return `${seconds} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${Math.round(seconds / 3600)} h` : `${number(seconds / 86400)} d`;
}

/** A sender's time may be past what a Date holds. @param {number | null} time */
export const moment = (time) => (time === null ? "" : (new Date(time).toJSON() ?? ""));

/**
 * Indents JSON, and leaves other text alone. It moves only white space, since parsing would round large integers.
 * @param {string} text
 */
export function indented(text) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const newline = () => `\n${"  ".repeat(Math.min(depth, 20))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") depth += 1;
    if (token === "}" || token === "]") {
      depth -= 1;
      return newline() + token;
    }
    if (token === "{" || token === "[" || token === ",") return token + newline();
    return token === ":" ? ": " : token.trim();
  });
}
