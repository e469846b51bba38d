/**
 * The HTTP client of the Hub, crawls and served models. It follows no redirect, and no error of it holds a password.
 *
 * Node's agents talk to the proxy, but `findProxy` chooses it. With Node's own switch, `fetch` and `http` read NO_PROXY
 * differently, and a mistyped proxy stops the process with the password in its message.
 */
import * as Effect from "effect/Effect";
import * as HttpClient from "effect/http/HttpClient";
import { HttpClientError, TransportError } from "effect/http/HttpClientError";
import type { HttpClientRequest } from "effect/http/HttpClientRequest";
import { findProxy, type ProxyServer } from "./proxies.ts";

/** The request got no further than the proxy. */
class ProxyError extends Error {
  /** The proxy's answer, if it gave one. */
  status?: number;
}

/** The innermost cause, such as "getaddrinfo ENOTFOUND". Those around it only say that the request failed. */
const findCause = (error: Error): NodeJS.ErrnoException & { statusCode?: number } =>
  error.cause instanceof Error ? findCause(error.cause) : error;

export function describeFailure(error: Error): string {
  const { message, code } = findCause(error);
  return message || code || "no connection";
}

/** Whether the proxy is at fault, and not a server that it could not reach. */
export function isProxyFault(error: Error): boolean {
  const cause: Error = findCause(error);
  return cause instanceof ProxyError && (cause.status ?? 0) < 500;
}

function blameProxy(
  request: HttpClientRequest,
  { name }: Pick<ProxyServer, "name">,
  fault: number | string,
): HttpClientError {
  const status = typeof fault === "number" ? fault : undefined;
  const what = status === 407 ? "wants a user and password that it knows (HTTP 407)" : `answered HTTP ${status}`;
  const message = status ? `${name} ${what}` : `${name} cannot be used (${fault})`;
  const cause = Object.assign(new ProxyError(message), { status });
  return new HttpClientError({ reason: new TransportError({ request, cause }) });
}

function explainFailure(error: HttpClientError, proxy: ProxyServer): HttpClientError {
  const cause = findCause(error);
  // Node's message for this quotes the proxy's whole address.
  if (cause.code === "ERR_PROXY_TUNNEL") return blameProxy(error.request, proxy, cause.statusCode || 502);
  const isUnreached = cause.name === "AggregateError" || ["connect", "getaddrinfo"].includes(cause.syscall ?? "");
  return isUnreached ? blameProxy(error.request, proxy, cause.code ?? "no connection") : error;
}

/** Node's first agents that take a proxy. Older ones would connect directly, in silence. */
function checkNode({ name }: ProxyServer): void {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major > 24 || (major === 24 && minor >= 5) || (major === 22 && minor >= 21)) return;
  throw new Error(`Node ${process.versions.node} cannot use ${name}. Install Node 24.5 or later, or micromamba.`);
}

export interface Connections {
  readonly keepAlive: boolean;
  /** Uses no proxy, whatever the variables say. */
  readonly isDirect?: boolean;
}

/** A request dies with an InputError if its proxy's variable is wrong. */
export function createHttpClient({ keepAlive, isDirect }: Connections): HttpClient.HttpClient {
  const clients = new Map<string | undefined, Promise<HttpClient.HttpClient>>();

  async function connect(proxy: ProxyServer | undefined): Promise<HttpClient.HttpClient> {
    if (proxy) checkNode(proxy);
    // Most commands send no request.
    const [node, http, https] = await Promise.all([
      import("@effect/platform-node/NodeHttpClient"),
      import("node:http"),
      import("node:https"),
    ]);
    const proxyEnv = proxy && { HTTP_PROXY: proxy.href, HTTPS_PROXY: proxy.href };
    // It ends an idle connection, and the wait for a tunnel.
    const options = { keepAlive, proxyEnv, timeout: proxy ? 30_000 : 5000 };
    const agents = { http: new http.Agent(options), https: new https.Agent(options) };
    return Effect.runPromise(Effect.provideService(node.makeNodeHttp, node.HttpAgent, agents));
  }

  const send = Effect.fnUntraced(function* (request: HttpClientRequest) {
    const url = URL.parse(request.url);
    const proxy = isDirect || !url ? undefined : findProxy(url);
    const connecting = clients.get(proxy?.href) ?? connect(proxy);
    clients.set(proxy?.href, connecting);
    const sending = (yield* Effect.promise(() => connecting)).execute(request);
    if (!proxy) return yield* sending;
    const response = yield* Effect.mapError(sending, (error) => explainFailure(error, proxy));
    if (response.status === 407) return yield* blameProxy(request, proxy, 407);
    // Outside a tunnel, a proxy's refusal looks just like the server's.
    if ([403, 451].includes(response.status) && url?.protocol === "http:")
      return yield* blameProxy(request, { name: `${proxy.name}, or the server behind it,` }, response.status);
    return response;
  });
  return HttpClient.makeWith(
    (request: Effect.Effect<HttpClientRequest, HttpClientError>) => Effect.flatMap(request, send),
    Effect.succeed,
  );
}
