// Sends a mesh_create_meeting call with the official TypeScript client, and prints its record.
const { createRequire } = require("node:module");

const [peers, url, call] = process.argv.slice(2);
const load = createRequire(`${peers}/package.json`);
const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = load("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main() {
  const client = new Client({ name: "jury-mesh-tests", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  await client.listTools();

  async function use(name, args) {
    const reply = await client.callTool({ name, arguments: args });
    if (reply.isError) throw new Error(reply.content[0].text);
    return reply.structuredContent;
  }

  await use("mesh_subscribe", { participantName: "TypeScript" });
  const { meetingId } = await use("mesh-create-meeting", JSON.parse(call));
  while (!(await use("mesh_get_meeting", { meetingId, waitSeconds: 30 })).closed);
  console.log(JSON.stringify(await use("mesh_get_record", { meetingId })));
  await client.close();
}

main();
