"""The operations as an MCP server, over streamable HTTP and stdio."""
