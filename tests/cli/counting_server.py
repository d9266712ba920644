"""usage: counting_server.py tcp|unix. Logs a line to ./requests for each connection."""
import os
import socket
import sys

if sys.argv[1] == "unix":
    server = socket.create_server("socket", family=socket.AF_UNIX)
    address = "socket"
else:
    server = socket.create_server(("127.0.0.1", 0))
    address = str(server.getsockname()[1])
server.settimeout(60)
with open("address.new", "w") as file:
    file.write(address)
os.rename("address.new", "address")
while True:
    with server.accept()[0] as client, open("requests", "a") as log:
        print("request", file=log, flush=True)
        client.sendall(b"10\n")
