"""Logins through the vendors' libraries. Each module needs its extra, and is imported only when it is configured."""

import logging

# Their messages quote replies.
for _library in ("azure", "botocore", "google", "msal"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)
