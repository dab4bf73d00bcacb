import pytest

from core.documents.readers.encoding import decoded
from core.types.errors import BadInput

WESTERN = ["Name;Größe\nMüller;12", "Hélène à Besançon", "tea,€4", "1,São Paulo", "price,£100"]
JAPANESE = ["id,name\n1,田中\n2,鈴木", "売上,①\n㈱山田,5", "これはテストです。"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "cp1252") for text in WESTERN),
        *((text, "cp932") for text in JAPANESE),
        *((text, e) for text in WESTERN + JAPANESE for e in ("utf-8", "utf-8-sig", "utf-16")),
    ],
)
def test_text_is_decoded_alone_and_among_ascii(text, encoding):
    for whole in (text, "1,Smith\n" * 500 + text + "\n1,Smith" * 500):
        assert decoded(whole.encode(encoding)) == whole


@pytest.mark.parametrize(
    "data", [bytes(100), bytes(range(256)), "Отчёт о продажах за год".encode("cp1251")]
)
def test_other_bytes_are_refused(data):
    with pytest.raises(BadInput, match="is not text in UTF-8"):
        decoded(data)
