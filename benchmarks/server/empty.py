"""The yardstick: an async FastAPI endpoint that does nothing. It prints its port."""

import socket

import uvicorn
from fastapi import FastAPI, Response

app = FastAPI()


@app.put("/fhir/{address:path}")
async def nothing() -> Response:
    return Response()


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
