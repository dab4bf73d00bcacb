"""Why a file is not read, in words that follow its name."""


class Unreadable(Exception):
    """Its message goes on from the file's name: ` is empty. …` or `, line 3: …`."""


def empty() -> Unreadable:
    return Unreadable(" is empty: it has no text. Check that it was saved, and send it again.")


def encrypted() -> Unreadable:
    return Unreadable(" is encrypted. Save a copy without the password, and send that.")


def corrupt(kind: str) -> Unreadable:
    return Unreadable(
        f" is corrupt, or is not {kind}. Open it in the program that made it and save it again."
    )


def check_length(characters: int, limit: int) -> None:
    if characters > limit:
        raise Unreadable(
            f" is too large: it has more than {limit:,} characters of text. "
            "Split it, or raise knowledge.file_characters."
        )
