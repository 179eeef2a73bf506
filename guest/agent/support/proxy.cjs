// Sends Node's fetch, http and https through the sandbox's proxy. Node ignores the proxy variables.
"use strict";

const proxy = { host: "127.0.0.1", port: Number(process.env.CORDON_PROXY_PORT) };

/** @typedef {(error: Error | null, socket?: import("net").Socket) => void} Connected */

/**
 * Opens a TLS connection to host through the proxy.
 * @param {string} host
 * @param {string | number} port
 * @param {import("tls").ConnectionOptions} options
 * @param {Connected} done
 */
function tunnel(host, port, options, done) {
  const net = require("net");
  host = host.replace(/^\[(.*)\]$/, "$1");
  const target = `${net.isIPv6(host) ? `[${host}]` : host}:${port || 443}`;
  const request = require("http").request({ ...proxy, method: "CONNECT", path: target, headers: { host: target }, agent: false });
  request.once("error", done);
  request.once("connect", (response, socket, head) => {
    if (response.statusCode !== 200) {
      socket.destroy();
      done(new Error(`the proxy refused ${target} with status ${response.statusCode}: ${head}`));
      return;
    }
    const secure = require("tls").connect({ ...options, socket, host, servername: net.isIP(host) ? undefined : host });
    secure.once("error", done);
    secure.once("secureConnect", () => {
      secure.off("error", done);
      done(null, secure);
    });
  });
  request.end();
}

/** @returns {object} a dispatcher for fetch, made from the undici that Node bundles */
function makeDispatcher() {
  new Response(); // This loads undici, which then publishes its default dispatcher.
  // Where there are both, the first is only a wrapper for older handlers.
  const Agent = (globalThis[Symbol.for("undici.globalDispatcher.2")] ?? globalThis[Symbol.for("undici.globalDispatcher.1")]).constructor;
  const agent = new Agent({
    /**
     * @param {{protocol: string, hostname: string, port: string}} target
     * @param {Connected} done
     */
    connect({ protocol, hostname, port }, done) {
      if (protocol === "https:") {
        tunnel(hostname, port, {}, done);
        return;
      }
      const socket = require("net").connect(proxy, () => {
        socket.off("error", done);
        done(null, socket);
      });
      socket.once("error", done);
    },
  });
  return {
    /**
     * @param {{origin: string, path: string}} options
     * @param {object} handler
     * @returns {boolean}
     */
    dispatch(options, handler) {
      const plain = String(options.origin).startsWith("http:");
      return agent.dispatch(plain ? { ...options, path: options.origin + options.path } : options, handler);
    },
  };
}

const nativeFetch = globalThis.fetch;
if (nativeFetch) {
  /** @type {object | undefined} */
  let dispatcher;
  /** @type {typeof nativeFetch} */
  globalThis.fetch = function fetch(input, init) {
    dispatcher ??= makeDispatcher();
    return nativeFetch(input, { dispatcher, ...init });
  };
}

/** @param {typeof import("https")} https */
function routeHTTPS(https) {
  const direct = https.Agent.prototype.createConnection;
  /**
   * @param {import("tls").ConnectionOptions} options
   * @param {Connected} done
   */
  https.Agent.prototype.createConnection = function (options, done) {
    if (typeof done !== "function" || options.socket || options.path) {
      return direct.apply(this, arguments);
    }
    tunnel(options.host ?? "localhost", options.port ?? 443, options, done);
    return undefined;
  };
}

/** @param {typeof import("http")} http */
function routeHTTP(http) {
  const direct = http.Agent.prototype.addRequest;
  /**
   * @param {import("http").ClientRequest} request
   * @param {import("http").RequestOptions} options
   */
  http.Agent.prototype.addRequest = function (request, options) {
    // The proxy itself, and a script's own server, are on the loopback.
    const local = /^(localhost|127\.0\.0\.1|::1)$/.test(options.host ?? "localhost");
    if (this.protocol === "http:" && !local && !options.socketPath) {
      request.path = `http://${request.getHeader("host")}${request.path}`;
      options = { ...options, ...proxy };
    }
    return direct.call(this, request, options);
  };
}

routeHTTP(require("http"));
routeHTTPS(require("https"));
