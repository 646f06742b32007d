"""Certificates and password hashes for tests."""

import ssl

import bcrypt
import trustme


class Authority:
    """A certificate authority whose files are in `folder`. A second one with the same name replaces them."""

    def __init__(self, folder, name="ca"):
        self._ca = trustme.CA()
        self._stem = folder / name
        self.file = f"{self._stem}.pem"
        self._ca.cert_pem.write_to_path(self.file)

    def issue(self, *names):
        """`cert_file` and `key_file`, named after the first name."""
        issued = self._ca.issue_cert(*names)
        files = {"cert_file": f"{self._stem}-{names[0]}.crt", "key_file": f"{self._stem}-{names[0]}.key"}
        issued.cert_chain_pems[0].write_to_path(files["cert_file"])
        issued.private_key_pem.write_to_path(files["key_file"])
        return files

    def server_context(self, *names):
        """Asks for a client certificate, and does without."""
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.file)
        context.verify_mode = ssl.CERT_OPTIONAL
        self._ca.issue_cert(*names).configure_cert(context)
        return context

    def mutual_tls(self):
        """A tls_server_config that demands a client certificate."""
        return {
            **self.issue("127.0.0.1"),
            "client_ca_file": self.file,
            "client_auth_type": "RequireAndVerifyClientCert",
        }


def hashed(password, cost=4):
    return bcrypt.hashpw(password.encode(), bcrypt.gensalt(cost)).decode()
