/** Which proxy an address is reached through, by HTTP_PROXY, HTTPS_PROXY and NO_PROXY as curl and Python read them. */
import { BlockList, isIP } from "node:net";
import { unescape as decode } from "node:querystring";
import { InputError } from "../../schemas/errors.ts";

export interface ProxyServer {
  /** With the user and password, if it has them. */
  readonly href: string;
  /** For messages, with neither. */
  readonly name: string;
}

type Variables = Readonly<Record<string, string | undefined>>;

/** The lower case wins. */
function readVariable(variables: Variables, name: string): { variable: string; value: string } {
  const variable = variables[name]?.trim() ? name : name.toUpperCase();
  return { variable, value: variables[variable]?.trim() ?? "" };
}

const parseProxy = (value: string): URL | null => URL.parse(value.includes("://") ? value : `http://${value}`);
const isUsable = (proxy: URL | null): proxy is URL =>
  proxy !== null && /^https?:$/.test(proxy.protocol) && proxy.pathname + proxy.search + proxy.hash === "/";
const hostOf = ({ hostname }: URL): string => hostname.replace(/^\[|\]$|\.$/g, "");

function isInRange(host: string, range: string): boolean {
  const [start, bits] = range.split("/");
  const [family, widest] = isIP(start) === 6 ? (["ipv6", 128] as const) : (["ipv4", 32] as const);
  if (!isIP(start) || isIP(host) !== isIP(start) || !/^\d+$/.test(bits ?? "0") || Number(bits) > widest) return false;
  const ranges = new BlockList();
  ranges.addSubnet(start, Number(bits ?? widest), family);
  return ranges.check(host, family);
}

/** An entry of NO_PROXY is `*`, or a domain with all below it, an IP address or a CIDR range, with or without a port. */
function isExempt(url: URL, entry: string): boolean {
  const [, name = entry, port] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false;
  if (name === "*") return true;
  const host = hostOf(url);
  return isIP(host) ? isInRange(host, name) : `.${host}`.endsWith(`.${name.replace(/^\*?\.|\.$/g, "")}`);
}

const isLoopback = (url: URL): boolean => ["localhost", "127.0.0.0/8", "::1"].some((entry) => isExempt(url, entry));

/** Undefined for a direct connection. Throws an InputError for a proxy that is needed and cannot be used. */
export function findProxy(url: URL, variables: Variables = process.env): ProxyServer | undefined {
  const { variable, value } = readVariable(variables, url.protocol === "https:" ? "https_proxy" : "http_proxy");
  if (!value) return undefined;
  const exempt = readVariable(variables, "no_proxy")
    .value.toLowerCase()
    .match(/[^\s,]+/g);
  if (exempt?.some((entry) => isExempt(url, entry))) return undefined;
  const proxy = parseProxy(value);
  // The host follows the last @, even where an unescaped password makes a part of itself parse as the host.
  const server = parseProxy(value.replace(/^(\w+:\/\/)?.*@/s, "$1"));
  // A proxy on another machine cannot reach this one's loopback.
  if (isLoopback(url) && !(server && isLoopback(server))) return undefined;
  if (!isUsable(proxy)) {
    // The value is not quoted, since it may hold a password.
    const demand = isUsable(server)
      ? "have its user and password escaped, since a sign in them ends the address early. Write / as %2F, \\ as %5C, ? as %3F, # as %23 and @ as %40"
      : "be an HTTP proxy's address, such as http://proxy.example.org:3128";
    throw new InputError({ message: `${variable} must ${demand}.` });
  }
  // Node refuses a % that starts no escape.
  proxy.username = encodeURIComponent(decode(proxy.username));
  proxy.password = encodeURIComponent(decode(proxy.password));
  return { href: proxy.href, name: `the proxy ${proxy.host} (${variable})` };
}

/** For quoting an answer, which may be a proxy's page that repeats the request's headers. */
export function hideProxyPasswords(text: string): string {
  const secrets = ["http_proxy", "https_proxy"].flatMap((name) => {
    const proxy = parseProxy(readVariable(process.env, name).value);
    if (!proxy?.password) return [];
    const [user, password] = [decode(proxy.username), decode(proxy.password)];
    return [Buffer.from(`${user}:${password}`).toString("base64").replace(/=+$/, ""), proxy.password, password];
  });
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, "[password]"), text);
}
