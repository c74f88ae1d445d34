"""Bloblang's AES, JWT and password methods, against other implementations."""

import json
import random
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from pipelines import mapped

# Both are of "sesame".
BCRYPT = "$2b$04$eddyeddyeddyeddyeddyeeK5Tmdm3hnHSAMh79C6XE0iEwK.m4yWi"
ARGON2 = "$argon2id$v=19$m=64,t=2,p=2$ZWRkeXNhbHQ$2q5whBiDOveZutlZCfFBnEZ89h3ugwAzkaqaAGiOuM4"
CURVES = {"256": ec.SECP256R1, "384": ec.SECP384R1, "512": ec.SECP521R1}


def results(eddy, expression, *documents):
    """What `expression` gives for each document, or else the text of its failure."""
    server = eddy(mapped(f'root = [({expression}).catch(e -> "failed: " + e)]'))
    return [server.post(json.dumps(one)).json()[0] for one in documents]


def assert_each_says(failures, phrases):
    for failure, phrase in zip(failures, phrases, strict=True):
        assert phrase in failure


def encrypted(scheme, key, iv, plain):
    if scheme == "gcm":
        return AESGCM(key).encrypt(iv, plain, None)
    mode = {"ctr": modes.CTR, "cbc": modes.CBC, "ofb": modes.OFB}[scheme]
    encryptor = Cipher(algorithms.AES(key), mode(iv)).encryptor()
    return encryptor.update(plain) + encryptor.finalize()


def aes(method, field):
    arguments = 'this.scheme, this.key.decode("hex"), this.iv.decode("hex")'
    return f'this.{field}.decode("hex").{method}_aes({arguments}).encode("hex")'


def test_aes_agrees_with_another_library(eddy):
    chance, cases = random.Random(7), []
    for scheme in ("ctr", "gcm", "cbc", "ofb"):
        for key_size, size in ((16, 0), (24, 48), (32, 1024 if scheme == "cbc" else 1001)):
            key, iv = chance.randbytes(key_size), chance.randbytes(12 if scheme == "gcm" else 16)
            plain = chance.randbytes(size)
            parts = {"key": key, "iv": iv, "plain": plain, "c": encrypted(scheme, key, iv, plain)}
            cases.append({"scheme": scheme} | {name: one.hex() for name, one in parts.items()})
    both = f"[{aes('encrypt', 'plain')}, {aes('decrypt', 'c')}]"
    assert results(eddy, both, *cases) == [[one["c"], one["plain"]] for one in cases]


def test_aes_names_what_is_wrong(eddy):
    sound = {"scheme": "gcm", "key": "00" * 16, "iv": "00" * 12, "c": "00" * 20}
    changes = {
        "it was changed": {},
        "too short": {"c": "00"},
        "16, 24 or 32 bytes, not 3": {"key": "000000"},
        "must have 16 bytes, not 12": {"scheme": "ctr"},
        "multiple of 16": {"scheme": "cbc", "iv": "00" * 16},
        "one of ctr, gcm, cbc, ofb": {"scheme": "ecb"},
    }
    failures = results(eddy, aes("decrypt", "c"), *(sound | one for one in changes.values()))
    assert_each_says(failures, changes)


def key_pairs():
    """Each algorithm, with the text of its keys for signing and for parsing."""
    rsa_key = rsa.generate_private_key(65537, 2048)
    for size, curve in CURVES.items():
        yield f"HS{size}", "s" * 64, "s" * 64
        for family, key in (("RS", rsa_key), ("ES", ec.generate_private_key(curve()))):
            older = size == "384"
            private = PrivateFormat.TraditionalOpenSSL if older else PrivateFormat.PKCS8
            public = PublicFormat.SubjectPublicKeyInfo
            if older and family == "RS":
                public = PublicFormat.PKCS1
            yield (
                family + size,
                key.private_bytes(Encoding.PEM, private, NoEncryption()).decode(),
                key.public_key().public_bytes(Encoding.PEM, public).decode(),
            )


def test_tokens_agree_with_another_library(eddy):
    claims, keys = {"sub": "<é>", "n": 2**60 + 1, "roles": ["a"]}, list(key_pairs())
    document = {"claims": claims}
    calls = []
    for name, private, public in keys:
        document[name] = [private, public, jwt.encode(claims, private, name)]
        calls.append(
            f"[this.claims.sign_jwt_{name.lower()}(this.{name}.0), "
            f"this.{name}.2.parse_jwt_{name.lower()}(this.{name}.1)]"
        )
    (made,) = results(eddy, f"[{', '.join(calls)}]", document)
    for (name, _, public), (signed, parsed) in zip(keys, made, strict=True):
        assert jwt.decode(signed, public, [name]) == parsed == claims


def test_parsing_refuses_a_token_that_is_not_valid(eddy):
    key, now = "k" * 64, int(time.time())
    cases = {
        "signature is wrong": (jwt.encode({}, "x" * 64), key),
        "expired": (jwt.encode({"exp": now - 1}, key), key),
        "not valid yet": (jwt.encode({"nbf": now + 3600}, key), key),
        "does not suit": (jwt.encode({}, key, "HS512"), key),
        "algorithm": (jwt.encode({}, None, "none"), key),
        "not a signed JWT": ("a.b", key),
        "it is empty": (jwt.encode({}, key), ""),
    }
    failures = results(eddy, "this.index(0).parse_jwt_hs256(this.index(1))", *cases.values())
    assert_each_says(failures, cases)


@pytest.mark.parametrize(
    ("method", "hashed", "too_costly"),
    [
        ("bcrypt", BCRYPT, [BCRYPT.replace("$04$", "$31$")]),
        ("argon2", ARGON2, [ARGON2.replace("m=64", "m=999999"), ARGON2.replace("t=2", "t=99999")]),
    ],
)
def test_passwords(eddy, method, hashed, too_costly):
    guesses = [[guess, hashed] for guess in ("sesame", "Sesame", "", "sesame\0more", "x" * 9000)]
    hashes = [["sesame", one] for one in ("sesame", hashed + "\n", *too_costly)]
    got = results(eddy, f"this.index(0).compare_{method}(this.index(1))", *guesses, *hashes)
    assert got[:5] == [True, False, False, False, False]
    assert all("expected a hash" in one for one in got[5:7])
    assert all("costs too much" in one for one in got[7:])


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ('this.sign_jwt_rs256("hunter2")', "expected a private key"),
        ('this.encrypt_aes("ctr", "hunter2", "0123456789abcdef")', "16, 24 or 32 bytes"),
        ('this.compare_bcrypt("hunter2")', "expected a hash"),
    ],
)
def test_lint_finds_a_bad_key_and_does_not_quote_it(eddy, call, complaint):
    done = eddy.lint(mapped(f"root = {call}"))
    assert (done.returncode, complaint in done.stderr) == (1, True)
    assert "hunter2" not in done.stderr
