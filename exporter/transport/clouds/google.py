"""Tokens for Google's managed service."""

import warnings
from datetime import UTC, datetime
from functools import partial

import google.auth
from google.auth.transport.requests import Request

from detectors.settings import HOUR
from exporter.config.clouds import GoogleIam
from exporter.transport.credentials import read_secret
from exporter.transport.logins import Token


def token(login: GoogleIam, writes: bool, timeout: float) -> Token:
    scopes = [f"https://www.googleapis.com/auth/monitoring.{'write' if writes else 'read'}"]
    request = partial(Request(), timeout=timeout)
    if login.credentials_file:
        read_secret(login.credentials_file)  # for a plain message if it cannot be read
        # The warning is for programs that take such files from strangers.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            credentials, _ = google.auth.load_credentials_from_file(login.credentials_file, scopes, request=request)
    else:
        credentials, _ = google.auth.default(scopes, request)
    credentials.refresh(request)
    end = credentials.expiry and credentials.expiry.replace(tzinfo=UTC)
    return Token(credentials.token, (end - datetime.now(UTC)).total_seconds() if end else HOUR)
