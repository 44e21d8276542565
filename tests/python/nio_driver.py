"""A person on matrix-nio, steered by tests.

Each line of input is `[command, {arguments}]`, and each line of output is that command's result.
Any failure ends the process. The one argument is a folder for the client's keys.
"""

import asyncio
import base64
import io
import json
import logging
import sys
from collections import deque
from typing import Any

import nio
from nio.crypto.attachments import decrypt_attachment

Json = dict[str, Any]


def ok(response: Any) -> Any:
    """matrix-nio returns its errors."""
    if isinstance(response, nio.ErrorResponse):
        raise RuntimeError(response)  # noqa: TRY004
    return response


class Person:
    """One public method per command."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._client: Any = None
        self._unread: deque[tuple[str, Any]] = deque()
        self._seen: set[str] = set()

    async def log_in(self, url: str, user: str, password: str) -> None:
        """Become a new device. What was said before is passed over."""
        if self._client:
            ok(await self._client.logout())
            await self._client.close()
        self._client = nio.AsyncClient(url, user, store_path=self._folder)
        ok(await self._client.login(password))
        await self._sync()
        self._unread.clear()

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def open_direct(self, user: str) -> str:
        encryption = [nio.EnableEncryptionBuilder().as_dict()]
        room = await self._client.room_create(is_direct=True, invite=[user], initial_state=encryption)
        return str(ok(room).room_id)

    async def send(self, room: str, content: Json) -> str:
        await self._sync()
        sent = await self._client.room_send(room, "m.room.message", content, ignore_unverified_devices=True)
        return str(ok(sent).event_id)

    async def send_encrypted_file(self, room: str, name: str, media_type: str, encoded: str) -> str:
        data = base64.b64decode(encoded)
        uploaded, keys = await self._client.upload(io.BytesIO(data), encrypt=True, filesize=len(data))
        file = {**keys, "url": ok(uploaded).content_uri}
        info = {"mimetype": media_type, "size": len(data)}
        content = {"msgtype": "m.file", "body": name, "file": file, "info": info}
        if media_type.startswith("audio/"):
            content |= {"msgtype": "m.audio", "org.matrix.msc3245.voice": {}}
        return await self.send(room, content)

    async def next_message(self) -> Json:
        while not self._unread:
            await self._sync(wait_ms=5000)
        room, event = self._unread.popleft()
        if isinstance(event, nio.MegolmEvent):
            # Raises with the reason, unless the key has come since.
            event = self._client.decrypt_event(event)
        content = event.source["content"]
        relation = content.get("m.relates_to", {})
        return {
            "id": event.event_id,
            "room": room,
            "sender": event.sender,
            "text": content.get("m.new_content", content)["body"],
            "thread": relation["event_id"] if relation.get("rel_type") == "m.thread" else None,
            "encrypted": event.decrypted,
            "file": await self._download(content["file"]) if "file" in content else None,
        }

    async def _download(self, file: Json) -> list[int]:
        sealed = ok(await self._client.download(file["url"])).body
        return list(decrypt_attachment(sealed, file["key"]["k"], file["hashes"]["sha256"], file["iv"]))

    async def _sync(self, wait_ms: int = 0) -> None:
        client = self._client
        rooms = ok(await client.sync(timeout=wait_ms, sync_filter={"room": {"timeline": {"limit": 100}}})).rooms
        for room, update in rooms.join.items():
            for event in update.timeline.events:
                is_message = event.source["type"] in ("m.room.message", "m.room.encrypted")
                if is_message and event.sender != client.user_id and event.event_id not in self._seen:
                    self._seen.add(event.event_id)
                    self._unread.append((room, event))
        for room in rooms.invite:
            ok(await client.join(room))
        if client.should_upload_keys:
            ok(await client.keys_upload())
        if client.should_query_keys:
            ok(await client.keys_query())


async def main() -> None:
    # A new device cannot read what came before it, and would say so for each message.
    logging.getLogger("nio").setLevel(logging.ERROR)
    person = Person(sys.argv[1])
    while line := await asyncio.to_thread(sys.stdin.readline):
        command, arguments = json.loads(line)
        print(json.dumps(await getattr(person, command)(**arguments)), flush=True)
    await person.close()


if __name__ == "__main__":
    asyncio.run(main())
