"""Which encoding a user's file is in."""

_USUAL = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def encoding_of(content: bytes) -> str:
    import chardet

    found = chardet.detect(
        content, include_encodings=_USUAL, no_match_encoding="utf-8", max_bytes=len(content) or 1
    )
    return (found["encoding"] or "utf-8").lower()
