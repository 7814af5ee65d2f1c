// Prints what the official memory server's read_graph answers for a file, over MCP on stdio.
const { createRequire } = require("node:module");

const [peers, memory] = process.argv.slice(2);
const load = createRequire(`${peers}/package.json`);
const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = load("@modelcontextprotocol/sdk/client/stdio.js");

async function main() {
  const client = new Client({ name: "jury-mesh-tests", version: "1" });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [load.resolve("@modelcontextprotocol/server-memory/dist/index.js")],
      env: { MEMORY_FILE_PATH: memory },
    }),
  );
  try {
    const reply = await client.callTool({ name: "read_graph", arguments: {} });
    if (reply.isError) throw new Error(reply.content[0].text);
    console.log(reply.content[0].text);
  } finally {
    await client.close();
  }
}

main();
