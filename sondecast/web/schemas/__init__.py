"""The shapes of the API's requests and replies. Times are RFC 3339 in UTC, and NaN is sent as null."""
