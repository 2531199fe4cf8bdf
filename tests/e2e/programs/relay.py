"""usage: relay.py PORT

Prints a port of its own, and passes its connections on to PORT on loopback. SIGUSR1 cuts them all.
"""

import asyncio
import contextlib
import signal
import sys

writers: list[asyncio.StreamWriter] = []


async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    writers.append(writer)
    with contextlib.suppress(ConnectionError):
        while data := await reader.read(65536):
            writer.write(data)
    writer.close()


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", int(sys.argv[1]))
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))


def cut() -> None:
    while writers:
        writers.pop().transport.abort()


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, cut)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
