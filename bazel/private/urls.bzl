"""Checks the addresses and checksums that tags give."""

def check_checksum(sha256, of):
    if len(sha256) != 64 or sha256.strip("0123456789abcdef"):
        fail("%r, given for %s, is not a SHA-256 of 64 hexadecimal digits" % (sha256, of))

def as_url(place, what):
    if not place.lower().startswith(("/", "file://", "http://", "https://")):
        fail("%s %r is neither a URL nor an absolute path" % (what, place))
    return "file://" + place if place.startswith("/") else place
