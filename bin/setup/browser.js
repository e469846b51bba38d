/** The browser for pages that need one. It is optional, and Sunto never downloads it. */
import { findProgram } from "./programs.js";

const usualNames = [
  "chromium",
  "chromium-browser",
  "google-chrome",
  "google-chrome-stable",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

/**
 * The browser that `setting` or else SUNTO_BROWSER names, or a Chromium on PATH. A named one that is missing throws.
 * @param {string} [setting] a path, or a name on PATH
 * @returns {string | undefined}
 */
export function findBrowser(setting) {
  const named = setting || process.env.SUNTO_BROWSER;
  if (!named) return findProgram(...usualNames);
  const browser = findProgram(named);
  if (browser) return browser;
  const source = setting ? "The browser setting" : "SUNTO_BROWSER";
  throw new Error(`${source} names ${named}, which is not a program here. Give the path of Chromium or Chrome.`);
}
