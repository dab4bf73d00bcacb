"""Which names of columns, settings and JSON keys stand for a secret.

Databases apply these patterns too, so they keep to the syntax that Python, PostgreSQL, PCRE, ICU
and Java share. They ignore letter case, capture nothing and never match a double quote.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_GAP = "[-_ .:/]"
_ANY = '[^"]*'
_START = f"(?:{_ANY}{_GAP})?"
_END = '(?:"|$)'


def _one_of(words: str) -> str:
    """An underscore stands for a gap that may be missing, as in `api_key` and `apikey`."""
    return f"(?:{'|'.join(words.split()).replace('_', f'{_GAP}?')})"


# These are secrets wherever they stand in a name.
_PASSWORD_WORDS = """
    pass_word passwd pass_phrase pass_code pass_hash passwort passwört kennwort mot_de_passe
    contrase[nñ]a contrasenya palavra_passe wachtwoord l[oö]senord passord adgangskode salasana
    jelsz[oó] kata_sandi m[aậ]t_kh[aẩ]u парол 密码 密碼 口令 密钥 私钥
    パスワード 暗証番号 비밀번호"""
# These must end a word: a secretary is no secret, and `input_tokens` is a count.
_ENDING_WORDS = """
    token secrets? secreto segredo geheimnis credentials? credenciales zugangsdaten pwd jwt totp
    cvv cvc токен секрет 令牌 トークン"""
# These must be whole words, since ordinary ones hold them.
_WHOLE_WORDS = "pw psw pswd otp mdp senha has[lł]o heslo [sş]ifre lozinka creds psk mnemonic"
_PAIRS = {
    "keys?": """api private priv secret access signing encryption ssh otp mfa 2fa auth hmac master
        licen[cs]e recovery aes gpg pgp rsa tls ssl webhook stripe openai aws sendgrid mailgun
        activation consumer app""",
    "digest": "remember reset activation confirmation",
    "(?:hash|digest)": "key",
    "tokens": "access api auth bearer refresh",
    "codes?": "recovery backup mfa 2fa two_factor verification reset security",
    "seed": "mfa 2fa wallet",
    "phrase": "seed recovery mnemonic",
    "answer": "security",
    "(?:string|str|uri|url)": "connection conn database db redis",
    "(?:header|cookie)": "auth authorization session",
    "(?:acceso|secreta|privada|api)": "clave clave_de",
    "(?:acesso|secreta|privada|api)": "chave chave_de",
    "(?:secr[eè]te|priv[eé]e|api)": "cl[eé]",
    "schl(?:ü|ue|u)ssel": "api privater geheimer zugangs",
}
# These must be the whole name, or follow an owner: `smtp_pass` is one, and `boarding_pass` is not.
_SHORT_WORDS = "pass pw pin salt dsn authorization"
_OWNERS = _one_of(
    """user admin root login account db database mysql pg redis smtp mail email imap ftp sftp ssh
    ldap proxy auth api wifi card atm security sentry hashed encrypted old new temp"""
)
# The forms in which a secret is kept.
_FORMS = _one_of(
    """hash hashed digest value key code salt enc encrypted crypt cipher(?:text)? plain(?:text)?
    text string data json md5 sha [0-9]"""
)
# A name that ends in these says something about a secret, as `password_changed_at` does.
_FACTS = _one_of(
    """at on by ids? uuid counts? cnt num date time timestamp ts type kind name label status state
    length len size age days hours minutes seconds ttl lifetime expiry expires? expired expiration
    last changed? changes updated? created issued revoked rotated used usage set sent enabled
    required verified valid policy strength score attempts failures resets? requests? requested
    version algorithm algo method provider scopes? prefix last4 limit budget min max price cost
    balance amount total symbol address supply decimals rate endpoint path file less result check
    match error category source group class"""
)
_ABOUT = f"s?(?:{_ANY}{_GAP})?{_FACTS}+{_END}"
# Flags and measures, events such as `forgot_password`, and tokens that open nothing.
_OTHER_MEANINGS = "|".join(
    [
        _one_of("is has num n count total avg sum min max uses? requires? allow enable") + _GAP,
        _START + _one_of("reset forgot changed? updated?") + f"{_GAP}?password{_END}",
        _one_of("invalid wrong incorrect missing") + _GAP,
        _START + _one_of("per first base quote from to buy sell page") + f"{_GAP}token{_END}",
    ]
)

_PASSWORD = _one_of(_PASSWORD_WORDS)
_PAIR = "|".join(f"{_one_of(firsts)}{_GAP}?{last}" for last, firsts in _PAIRS.items())
_WORD = f"(?:{_ANY}(?:{_one_of(_ENDING_WORDS)}|{_PAIR})|{_START}{_one_of(_WHOLE_WORDS)})"
_SHORT = f"(?:{_ANY}{_OWNERS}{_GAP}?)?{_one_of(_SHORT_WORDS)}"
_IN_FORM = f"(?:{_GAP}?{_FORMS})*"

SECRET_NAME = (
    f"(?!{_OTHER_MEANINGS})(?:{_ANY}{_PASSWORD}(?!{_ABOUT}){_ANY}"
    f"|{_WORD}(?!{_ABOUT}){_IN_FORM}(?:[-_.:/]{_ANY})?|{_SHORT}{_IN_FORM})"
)
"""Matches the whole of a secret's name."""
SECRET_SETTING = f"(?!(?:pass|salt|pin|authorization)$){SECRET_NAME}"
"""The same for a row's key, where these words alone are more often an outcome or a category."""
SECRET_NUMBER_NAME = (
    f"(?!{_OTHER_MEANINGS})(?:{_ANY}(?:{_PASSWORD}|cvv|cvc)|{_START}t?otp"
    f"|(?:{_ANY}{_OWNERS}{_GAP}?)?pin|token|secret"
    f"|{_ANY}(?:security|verification|reset|mfa|2fa){_GAP}?(?:code|token)){_IN_FORM}"
)
"""The few of those under which a number is a secret too."""
SECRET_HINT = f"{_PASSWORD}|{_one_of(f'{_ENDING_WORDS} {_WHOLE_WORDS} {_SHORT_WORDS}')}|{_PAIR}"
"""Every secret's name holds this somewhere. It is much quicker to look for."""


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def _made_of(words: str) -> re.Pattern[str]:
    return _compiled(f"(?:{_one_of(words)}{_GAP}?)+")


_IS_SECRET = _compiled(SECRET_NAME)
_IS_SECRET_NUMBER = _compiled(SECRET_NUMBER_NAME)
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LONGEST_NAME = 200

_TABLE_OF_SECRETS = _compiled(
    f"(?:{_ANY}{_PASSWORD}|{_WORD}|(?:django|user|auth|login){_GAP}session)(?:s|en|er)?"
    f"(?:{_GAP}{_one_of('resets? history stores? vault values? versions? codes? v[0-9] old bak')})*"
)
_SECRET_IN_SUCH_A_TABLE = _made_of(
    """value val key code hash hashed digest data content body payload blob text string json raw
    plain enc encrypted cipher session wert valor valeur valore"""
)
# In these `key` says which secret a row holds.
_NAMES_BY_KEY = _compiled(f"{_ANY}(?:secret|credential)s?")
_TABLE_OF_LOGINS = _compiled(
    _START + _one_of("users? accounts? logins? admins? usuarios? benutzer utilizatori kullanicilar")
)
_SECRET_IN_LOGINS = _made_of("hash clave parola")

_SETTING_WORDS = """
    settings? options? config configuration conf cfg param parameter prop property pref preference
    var variable env attr attribute field column meta entry item"""
_ROW_KEY = _compiled(
    f"{_START}(?:key|k)|{_made_of(f'{_SETTING_WORDS} name key code path').pattern}|"
    + _one_of("schl(?:ü|ue)ssel clave chave cl[eé] chiave nom nombre nome sleutel naam")
)
_ROW_VALUE = _compiled(
    f"{_START}{_one_of('values? val wert valor valeur valore waarde')}(?:{_GAP}{_ANY})?|v|data"
    f"|content|{_one_of(_SETTING_WORDS)}{_GAP}?(?:value|data)"
)
_DOCUMENT = _compiled(
    _START
    + _one_of(
        """json config configuration conf cfg settings options params parameters props properties
        prefs preferences attrs attributes meta metadata data payload body headers env extras?
        context details args request response value"""
    )
)


def _spaced(name: str) -> str:
    """With a gap between the words of `camelCase`."""
    return _HUMP.sub("_", unicodedata.normalize("NFC", name[-_LONGEST_NAME:])).replace('"', "_")


@lru_cache(maxsize=20_000)
def looks_secret(name: str, number: bool = False) -> bool:
    """Whether what is kept under this name is a secret, given whether that is a number."""
    return bool((_IS_SECRET_NUMBER if number else _IS_SECRET).fullmatch(_spaced(name)))


@lru_cache(maxsize=20_000)
def is_secret_column(table: str, column: str, number: bool = False) -> bool:
    """By its own name, or as the value in a table that is named for secrets."""
    if looks_secret(column, number):
        return True
    table, column = _spaced(table.rpartition(".")[2]), _spaced(column).lower()
    if _TABLE_OF_SECRETS.fullmatch(table):
        is_name = column == "key" and _NAMES_BY_KEY.fullmatch(table)
        is_value = column == "code" if number else _SECRET_IN_SUCH_A_TABLE.fullmatch(column)
        return bool(is_value and not is_name)
    return bool(
        not number and _TABLE_OF_LOGINS.fullmatch(table) and _SECRET_IN_LOGINS.fullmatch(column)
    )


def may_be_secret_column(column: str) -> bool:
    """Whether it is one in some table."""
    return any(is_secret_column(table, column) for table in ("tokens", "users"))


@lru_cache(maxsize=20_000)
def is_row_value(name: str) -> bool:
    """Whether it is named like the value in a table of settings."""
    return bool(_ROW_VALUE.fullmatch(_spaced(name)))


def row_keys(value: str, names: Iterable[str]) -> tuple[str, ...]:
    """Those of `names` that say which setting a row's `value` is, such as `option_name`."""
    if not is_row_value(value):
        return ()
    twin = _spaced(value).lower().removesuffix("value") + "name"
    return tuple(
        name
        for name in names
        if name != value and (_ROW_KEY.fullmatch(_spaced(name)) or _spaced(name).lower() == twin)
    )


def is_table_of_settings(table: str) -> bool:
    return bool(re.search("setting|config|option", table, re.IGNORECASE))


def may_hold_json(name: str) -> bool:
    """For a column of text, whose type does not tell."""
    return bool(_DOCUMENT.fullmatch(_spaced(name))) or is_row_value(name)


def names_secret(path: str) -> bool:
    """Whether a setting's name, a JSON key, or a step of a path such as `$.a.b` is a secret's."""
    steps = re.split(r"""[.,{}\[\]$"'%]""", path) if len(path) <= _LONGEST_NAME else ()
    return any(looks_secret(step.strip()) for step in steps)
