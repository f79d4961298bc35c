"""The floor under Docker: a container and three commands that do nothing, by the engine's API."""

import asyncio
import sys

from inspect_coco.sandboxes.docker.engine import find_engine


async def main(epochs, image, jobs):
    engine, room = find_engine(), asyncio.Semaphore(jobs)
    body = {"Image": image, "Cmd": ["sleep", "600"], "HostConfig": {"LogConfig": {"Type": "none"}}}

    async def one():
        async with room:
            name = (await engine.acall("POST", "/containers/create", json=body))["Id"]
            try:
                await engine.acall("POST", f"/containers/{name}/start")
                for _ in range(3):
                    command = {"Cmd": ["true"], "AttachStdout": True}
                    made = await engine.acall("POST", f"/containers/{name}/exec", json=command)
                    await engine.acall("POST", f"/exec/{made['Id']}/start", json={})
            finally:
                await engine.acall("DELETE", f"/containers/{name}", params={"force": "1"})

    return len(await asyncio.gather(*(one() for _ in range(epochs))))


print(asyncio.run(main(int(sys.argv[1]), sys.argv[2], int(sys.argv[3]))))
