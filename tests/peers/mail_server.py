"""A mail server on 127.0.0.1 that requires STARTTLS and a login. It runs until killed.

    python mail_server.py PORT FOLDER

FOLDER/ca.pem, written before the port opens, vouches for the name `localhost`.
Each message is a line of FOLDER/inbox.jsonl by the time that it is accepted.
"""

import asyncio
import email
import email.policy
import json
import ssl
import sys
from dataclasses import dataclass
from pathlib import Path

import trustme
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session

LOGIN = LoginPassword(b"brain", b"correct-horse-battery")


@dataclass
class Inbox:
    path: Path

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        assert envelope.original_content is not None
        message = email.message_from_bytes(envelope.original_content, policy=email.policy.default)
        body = message.get_body()
        record = {
            "recipients": envelope.rcpt_tos,
            "from": message["From"],
            "subject": message["Subject"],
            "body": None if body is None else body.get_content(),
            "headers": message.keys(),
        }
        with self.path.open("a", encoding="utf-8") as inbox:
            inbox.write(json.dumps(record) + "\n")
        return "250 OK"


def authenticate(
    server: SMTP, session: Session, envelope: Envelope, mechanism: str, login: object
) -> AuthResult:
    # Unless `handled` is false, a wrong login gets no answer at all.
    return AuthResult(success=login == LOGIN, handled=False)


async def serve(port: int, folder: Path) -> None:
    authority = trustme.CA()
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(tls)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ca.pem").write_bytes(authority.cert_pem.bytes())

    def connection() -> SMTP:
        return SMTP(
            Inbox(folder / "inbox.jsonl"),
            hostname="localhost",
            tls_context=tls,
            require_starttls=True,
            auth_required=True,
            authenticator=authenticate,
        )

    server = await asyncio.get_running_loop().create_server(connection, "127.0.0.1", port)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), Path(sys.argv[2])))
