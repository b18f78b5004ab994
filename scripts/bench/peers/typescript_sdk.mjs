// `server_clock` in UTC on the TypeScript SDK: over HTTP if the argument is a port, else on stdio.
// It is the low-level server, which checks no arguments, and it loads only the transport in use.

import { createMcpHandler, Server } from "@modelcontextprotocol/server";

function clockServer() {
  const server = new Server({ name: "clock", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/call", ({ params }) => {
    if (params.name !== "server_clock") throw new Error(`unknown tool ${params.name}`);
    const time = { utc: new Date().toISOString() };
    return { content: [{ type: "text", text: JSON.stringify(time) }], structuredContent: time };
  });
  return server;
}

const port = process.argv[2];
if (port) {
  const { createServer } = await import("node:http");
  const { json } = await import("node:stream/consumers");
  const { toNodeHandler } = await import("@modelcontextprotocol/node");
  const handle = toNodeHandler(createMcpHandler(clockServer, { responseMode: "json" }));
  // A body that comes parsed spares the SDK a web stream.
  const serve = (request, response) =>
    json(request).then((body) => handle(request, response, body), () => response.destroy());
  createServer({ noDelay: true }, serve).listen(Number(port), "127.0.0.1");
} else {
  const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
  serveStdio(clockServer);
}
