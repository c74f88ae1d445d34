"""An issuer of RS256 tokens, with a key that lasts for one run."""

import time
from functools import cache

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat


@cache
def _key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def public_key() -> bytes:
    pem: bytes = _key().public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    return pem


@cache
def signed_tokens(count: int) -> list[str]:
    claims = {"iss": "https://id.example", "scope": "orders:write", "exp": int(time.time()) + 86400}
    return [jwt.encode(claims | {"sub": f"user-{n:08}"}, _key(), "RS256") for n in range(count)]
