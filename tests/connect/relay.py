"""relay.py HOST:PORT CONTROL_DIR

Stands between a mount and a server, and loses things on request. It listens on the port that it
writes to CONTROL_DIR/port, and obeys these files there:

  lose-request, lose-reply   The next multi that contains the file's text is lost, or its reply
                             is. The relay hangs up, removes the file, and makes `down`.
  down                       While it exists, connections are refused.
  slow                       While it exists, each reply is held back for the seconds in it.
  refuse                     While it holds "TYPE CODE [TEXT]", that code is the reply to each
                             request of that type that contains the text.
  only-pings                 From the next request that contains the file's text, nothing else of
                             that connection's reaches the server.
  pause-at                   The next request that contains the file's text waits, with all that
                             follow, until `paused`, which the relay makes, is removed.
"""
import asyncio
import pathlib
import struct
import sys

PING, MULTI = 11, 14
target, control = sys.argv[1].split(":"), pathlib.Path(sys.argv[2])


def text_of(order):
    try:
        return (control / order).read_bytes().strip()
    except FileNotFoundError:
        return b""


def takes(order, frame):
    text = text_of(order)
    if not text or text not in frame:
        return False
    (control / order).unlink()
    return True


async def read_frame(reader):
    head = await reader.readexactly(4)
    return head + await reader.readexactly(int.from_bytes(head, "big"))


async def pass_requests(reader, writer, doomed, refused):
    writer.write(await read_frame(reader))  # the hello
    only_pings = False
    while True:
        frame = await read_frame(reader)
        xid, kind = struct.unpack_from("!ii", frame, 4)
        if takes("pause-at", frame):
            (control / "paused").touch()
            while (control / "paused").exists():
                await asyncio.sleep(0.01)
        if kind == MULTI and takes("lose-request", frame):
            (control / "down").touch()
            return
        if kind == MULTI and takes("lose-reply", frame):
            doomed.append(xid)
        words = text_of("refuse").split()
        if words and kind == int(words[0]) and all(text in frame for text in words[2:]):
            refused[xid] = int(words[1])
        only_pings = only_pings or takes("only-pings", frame)
        if kind == PING or not only_pings:
            writer.write(frame)


async def pass_replies(reader, writer, doomed, refused):
    writer.write(await read_frame(reader))
    while True:
        frame = await read_frame(reader)
        xid, zxid = struct.unpack_from("!iq", frame, 4)
        if xid in doomed:
            (control / "down").touch()
            return
        if xid in refused:
            frame = struct.pack("!iiqi", 16, xid, zxid, refused.pop(xid))
        if delay := text_of("slow"):
            await asyncio.sleep(float(delay))
        if not doomed:
            writer.write(frame)


async def await_down():
    while not (control / "down").exists():
        await asyncio.sleep(0.01)


async def serve(client_reader, client_writer):
    if not (control / "down").exists():
        server_reader, server_writer = await asyncio.open_connection(*target)
        doomed, refused = [], {}
        tasks = [asyncio.create_task(job) for job in (
            pass_requests(client_reader, server_writer, doomed, refused),
            pass_replies(server_reader, client_writer, doomed, refused), await_down())]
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
