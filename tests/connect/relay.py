"""relay.py HOST:PORT CONTROL_DIR

Stands between a mount and a server, and loses things on request. It listens on the port that it
writes to CONTROL_DIR/port, and obeys these files there:

  lose-request, lose-reply   The next multi that contains the file's text is lost, or its reply
                             is. The relay hangs up, removes the file, and makes `down`.
  down                       While it exists, connections are refused.
  slow                       While it exists, each reply is held back a little.
  pause-at                   The next request that contains the file's text waits, with all that
                             follow, until `paused`, which the relay makes, is removed.
"""
import asyncio
import pathlib
import sys

MULTI = (14).to_bytes(4, "big")
target, control = sys.argv[1].split(":"), pathlib.Path(sys.argv[2])


def takes(order, frame):
    path = control / order
    text = path.read_bytes().strip() if path.exists() else b""
    if not text or text not in frame:
        return False
    path.unlink()
    return True


async def read_frame(reader):
    head = await reader.readexactly(4)
    return head + await reader.readexactly(int.from_bytes(head, "big"))


async def pass_requests(reader, writer, doomed):
    while True:
        frame = await read_frame(reader)
        if takes("pause-at", frame):
            (control / "paused").touch()
            while (control / "paused").exists():
                await asyncio.sleep(0.01)
        is_multi = frame[8:12] == MULTI
        if is_multi and takes("lose-request", frame):
            (control / "down").touch()
            return
        if is_multi and takes("lose-reply", frame):
            doomed.append(frame[4:8])
        writer.write(frame)


async def pass_replies(reader, writer, doomed):
    while True:
        frame = await read_frame(reader)
        if frame[4:8] in doomed:
            (control / "down").touch()
            return
        if (control / "slow").exists():
            await asyncio.sleep(0.002)
        if not doomed:
            writer.write(frame)


async def await_down():
    while not (control / "down").exists():
        await asyncio.sleep(0.01)


async def serve(client_reader, client_writer):
    if not (control / "down").exists():
        server_reader, server_writer = await asyncio.open_connection(*target)
        doomed = []
        tasks = [asyncio.create_task(job) for job in (
            pass_requests(client_reader, server_writer, doomed),
            pass_replies(server_reader, client_writer, doomed), await_down())]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        server_writer.close()
    client_writer.close()


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    (control / "port").write_text(str(server.sockets[0].getsockname()[1]))
    await server.serve_forever()


asyncio.run(main())
