"""Calls tools through the official MCP client, and prints what came back as JSON.

The arguments are the server's URL, the client's mode, and a JSON list of [tool, arguments].
The token is in BATON_TOKEN.
"""

import asyncio
import json
import os
import sys
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent


async def main(url: str, mode: str, calls: str) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {os.environ['BATON_TOKEN']}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        tools = (await client.list_tools()).tools
        results = []
        for name, arguments in json.loads(calls):
            result = await client.call_tool(name, arguments)
            text = "".join(block.text for block in result.content if isinstance(block, TextContent))
            results.append(text if result.is_error else result.structured_content)
        return {
            "version": client.protocol_version,
            "tools": {tool.name: tool.input_schema for tool in tools},
            "results": results,
        }


if __name__ == "__main__":
    json.dump(asyncio.run(main(*sys.argv[1:])), sys.stdout)
