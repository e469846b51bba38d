/** An HTTP proxy on loopback that wants a password. It reaches only the servers that a test puts behind it. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request as forward } from "node:http";
import { connect, createServer as createListener } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { TLSSocket } from "node:tls";
import { scratchFolder } from "./folders.ts";

const proxyPassword = "pa55/word@";

/** Sets these proxy variables, and no others, until the test `t` ends. */
export function useProxyVariables(t, variables) {
  const clear = () => Object.entries(process.env).filter(([name]) => /_proxy$/i.test(name) && delete process.env[name]);
  const before = Object.fromEntries(clear());
  Object.assign(process.env, variables);
  t.after(() => clear() && Object.assign(process.env, before));
}

async function listen(t, server) {
  const sockets = new Set();
  await once(server.on("connection", (socket) => sockets.add(socket)).listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close() && sockets.forEach((socket) => void socket.destroy()));
  return server.address().port;
}

/** `refusal` is its status for a server that is not behind it. */
export async function startProxy(t, refusal = 403) {
  const [key, certificate] = ["key", "certificate"].map((name) => join(scratchFolder(), name));
  const options =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...options.split(" "), "-keyout", key, "-out", certificate], { stdio: "ignore" });
  const identity = { isServer: true, key: readFileSync(key), cert: readFileSync(certificate) };
  const [ports, log] = [new Map(), []];

  function admit({ method, url, headers }, host) {
    log.push({ method, url, headers });
    if (headers["proxy-authorization"] !== `Basic ${btoa(`me:${proxyPassword}`)}`) return 407;
    return ports.has(host) ? 200 : refusal;
  }
  const server = createServer((request, response) => {
    const { host, pathname, search } = new URL(request.url);
    const status = admit(request, host);
    if (status !== 200) return response.writeHead(status).end(`Denied: ${request.headers["proxy-authorization"]}`);
    const { method, headers } = request;
    const onward = forward({ host: "127.0.0.1", port: ports.get(host), path: pathname + search, method, headers });
    onward.on("response", (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode, answer.headers), () => {}),
    );
    pipeline(request, onward, () => {});
  }).on("connect", (request, socket) => {
    const status = admit(request, request.url);
    socket.on("error", () => {}).write(`HTTP/1.1 ${status} Answer\r\n\r\n`);
    if (status !== 200) return socket.end();
    const secure = new TLSSocket(socket, identity);
    pipeline(secure, connect(ports.get(request.url), "127.0.0.1"), secure, () => {});
  });
  const host = `127.0.0.1:${await listen(t, server)}`;

  return {
    host,
    url: `http://me:${encodeURIComponent(proxyPassword)}@${host}`,
    /** For NODE_EXTRA_CA_CERTS. */
    certificate,
    log,
    /** Lets a server be reached at its own address. */
    allow: (address) => ports.set(new URL(address).host, new URL(address).port),
    /** Gives a server's new origin, where a connection that does not come through the proxy is dropped. */
    async hide(address, protocol = "http") {
      const front = `127.0.0.1:${await listen(
        t,
        createListener((socket) => socket.destroy()),
      )}`;
      ports.set(front, new URL(address).port);
      return `${protocol}://${front}`;
    },
  };
}
