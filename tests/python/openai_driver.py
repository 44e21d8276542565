"""Chats with a bot through the official OpenAI client, and prints what came back as JSON.

The arguments are the base URL and the bot's name. The key is in OPENAI_API_KEY.
"""

import json
import sys
from typing import Any

import openai


def main(url: str, bot: str) -> dict[str, Any]:
    client = openai.OpenAI(base_url=url, timeout=60)

    whole = client.chat.completions.create(model=bot, messages=[{"role": "user", "content": "One"}])
    with client.chat.completions.stream(
        model=bot, messages=[{"role": "user", "content": "Two"}], stream_options={"include_usage": True}
    ) as stream:
        pieces = [event.delta for event in stream if event.type == "content.delta"]
        streamed = stream.get_final_completion()
    failed = client.chat.completions.create(model=bot, messages=[{"role": "user", "content": "Three"}])
    try:
        client.chat.completions.create(model="nobody", messages=[{"role": "user", "content": "Four"}])
        refused = None
    except openai.NotFoundError as error:
        refused = error.param

    return {
        "models": [model.id for model in client.models.list()],
        "whole": whole.choices[0].message.content,
        "pieces": pieces,
        "streamed": streamed.choices[0].message.content,
        "tokens": [answer.usage and answer.usage.total_tokens for answer in (whole, streamed)],
        "failed": failed.choices[0].message.content,
        "refused": refused,
    }


if __name__ == "__main__":
    json.dump(main(*sys.argv[1:]), sys.stdout)
