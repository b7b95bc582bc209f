"""An SMTP server with one account, which keeps each message in a file with its envelope.

It refuses any recipient named nobody for good, and all of them for now while the file "busy" exists.
"""
import asyncio
import os
import pathlib
import ssl
import sys
import time

from aiosmtpd.smtp import SMTP, AuthResult

implicit_port, starttls_port, username, password = sys.argv[1:]
tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
tls.load_cert_chain("cert.pem", "key.pem")


class Handler:
    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 5.1.1 no such user"
        if os.path.exists("busy"):
            return "451 4.3.0 try again later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        recipients = f"Envelope-To: {', '.join(envelope.rcpt_tos)}\r\n"
        pathlib.Path("receiving").write_bytes(recipients.encode() + envelope.original_content)
        os.rename("receiving", f"{time.time_ns()}.eml")
        return "250 OK"


def authenticate(server, session, envelope, mechanism, given):
    return AuthResult(success=(given.login.decode(), given.password.decode()) == (username, password), handled=False)


def session(**options):
    return SMTP(Handler(), hostname="mailtest", authenticator=authenticate, auth_required=True, **options)


async def main():
    loop = asyncio.get_running_loop()
    await loop.create_server(lambda: session(auth_require_tls=False), "127.0.0.1", implicit_port, ssl=tls)
    await loop.create_server(lambda: session(tls_context=tls, require_starttls=True), "127.0.0.1", starttls_port)
    await asyncio.Event().wait()


asyncio.run(main())
