"""Recognises currency symbols, ISO 4217 codes and CR/DR suffixes in text amounts."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from gbscratch.data.cells import contains_letters, list_characters

SYMBOLS = "$€£¥₹₩₽₺₪₫₱฿₴₦元円"

_ISO_CODES = (
    "AED|AFN|ALL|AMD|ANG|AOA|ARS|AUD|AWG|AZN|BAM|BBD|BDT|BGN|BHD|BIF|BMD|BND|BOB|BRL|BSD|BTN|BWP|"
    "BYN|BZD|CAD|CDF|CHF|CLP|CNY|COP|CRC|CUP|CVE|CZK|DJF|DKK|DOP|DZD|EGP|ERN|ETB|EUR|FJD|FKP|GBP|"
    "GEL|GHS|GIP|GMD|GNF|GTQ|GYD|HKD|HNL|HRK|HTG|HUF|IDR|ILS|INR|IQD|IRR|ISK|JMD|JOD|JPY|KES|KGS|"
    "KHR|KMF|KPW|KRW|KWD|KYD|KZT|LAK|LBP|LKR|LRD|LSL|LYD|MAD|MDL|MGA|MKD|MMK|MNT|MOP|MRU|MUR|MVR|"
    "MWK|MXN|MYR|MZN|NAD|NGN|NIO|NOK|NPR|NZD|OMR|PAB|PEN|PGK|PHP|PKR|PLN|PYG|QAR|RON|RSD|RUB|RWF|"
    "SAR|SBD|SCR|SDG|SEK|SGD|SHP|SLE|SOS|SRD|SSP|STN|SYP|SZL|THB|TJS|TMT|TND|TOP|TRY|TTD|TWD|TZS|"
    "UAH|UGX|USD|UYU|UZS|VES|VND|VUV|WST|XAF|XCD|XOF|XPF|YER|ZAR|ZMW|ZWG"
)
_DOLLARS = r"(?:US|CA|AU|NZ|HK|NT|MX|[ACRS])\$"
_NAMES = rf"{_DOLLARS}|{_ISO_CODES}|(?i:usd|eur|gbp)|RMB|(?:Rs|Rp|kr)\.?|zł|Kč"
_CURRENCY = re.compile(f"{_NAMES}|[{SYMBOLS}]")
_ALIASES = {
    **{"€": "EUR", "£": "GBP", "₹": "INR", "ZŁ": "PLN", "KČ": "CZK", "RMB": "CNY"},
    **{"US$": "USD", "R$": "BRL", "C$": "CAD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD"},
}
_WORD_CODES = {"ALL", "AMD", "BAM", "BOB", "CUP", "GEL", "MAD", "MOP", "PEN", "SOS", "TOP"}
_PRODUCT_CODE = re.compile(r"([A-Z]{3})([ -]?)(\d+)")
_UNSIGNED_AMOUNT = r"^([^-−+(]*\d[^-]*?) *"

CREDIT = r"[\d ](?i:cr)\.?$"
DEBIT = r"[\d ](?i:dr)\.?$"


def normalize_amounts(text: pa.Array) -> pa.Array:
    """Replace each currency name by "$" and a CR suffix by a minus sign, and remove DR."""
    text = pc.replace_substring_regex(text, _NAMES, "$")
    text = pc.replace_substring_regex(text, _UNSIGNED_AMOUNT + r"(?i:cr)\.?$", r"\1-")
    return pc.replace_substring_regex(text, _UNSIGNED_AMOUNT + r"(?i:dr)\.?$", r"\1")


def extract_currencies(amounts: pa.Array) -> pa.Array:
    """Return each amount's currency, as its ISO code where that is certain, or null."""
    affixes = pc.utf8_trim(amounts, "0123456789.,'’ -+−()").dictionary_encode()
    patterns = pc.replace_substring_regex(affixes.dictionary, r"\d[\d.,]*", " ").dictionary_encode()
    currencies = pa.array(map(_identify_currency, patterns.dictionary.to_pylist()), pa.string())
    return currencies.take(patterns.indices).take(affixes.indices)


def list_currencies(amounts: pa.Array) -> tuple[str, ...]:
    """Return the distinct currencies of `amounts`, in order of appearance."""
    if contains_letters(amounts):
        return tuple(extract_currencies(amounts).unique().drop_null().to_pylist())
    characters = list_characters(amounts, ignored="0123456789.,")  # several times faster
    return tuple(filter(None, map(_identify_currency, characters)))


def resemble_codes(sample: list[str]) -> bool:
    """Return whether texts that parse as amounts are more likely codes: PEN 12, 4 DR, 1.5 Cr."""
    if any(text.endswith(("Cr", "cr")) for text in sample):  # crore or credits, unless with debits
        return not any(re.search(DEBIT, text) for text in sample)
    if any(
        all(re.fullmatch(rf"\d+ ?(?i:{side})", text) for text in sample) for side in ("cr", "dr")
    ):
        return True
    matches = [match for text in sample if (match := _PRODUCT_CODE.fullmatch(text))]
    if len(matches) < len(sample):
        return False
    prefixes, separators, digits = map(
        set, zip(*(match.groups() for match in matches), strict=True)
    )
    return (
        prefixes <= _WORD_CODES
        or not prefixes <= set(_ISO_CODES.split("|"))
        or separators == {"-"}
        or (separators == {""} and len(set(map(len, digits))) == 1)
        or any(re.match(r"0\d", number) for number in digits)
    )


def _identify_currency(affix: str) -> str | None:
    names = [name.upper().rstrip(".") for name in _CURRENCY.findall(affix)]
    # In "$5 CAD" the code is the more specific.
    return max((_ALIASES.get(name, name) for name in names), key=len, default=None)
