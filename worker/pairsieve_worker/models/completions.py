"""Reads what an OpenAI-compatible server answers: a completion, or an error message."""

import base64
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import httpx

from pairsieve.settings import EndpointSettings
from pairsieve_worker.text.chatter import THOUGHT_END, THOUGHT_START

_LONGEST_MESSAGE = 500
_LONGEST_WORD = 80  # a server may quote the request, with its base64 image
_SHORTEST_KEY = 12  # a shorter secret, such as vLLM's customary "EMPTY", may be a part of any word


@dataclass(frozen=True)
class Completion:
    text: str
    cut: bool
    """It ran into the token limit."""
    thought: bool
    """The model reasoned: `text` has the tags, another field has the reasoning, or all its tokens gave no text."""

    @classmethod
    def of(cls, reply: httpx.Response) -> "Completion | None":
        try:
            answer = reply.json()
            choice = answer["choices"][0]
            message, details = choice["message"], (answer.get("usage") or {}).get("completion_tokens_details") or {}
            text = message.get("content") or ""
            if isinstance(text, list):  # Mistral's, whose reasoning is a part of another type
                text = "".join(part["text"] for part in text if part["type"] == "text")
            apart = message.get("reasoning") or message.get("reasoning_content") or details.get("reasoning_tokens")
            cut = choice.get("finish_reason") == "length"
            marked = THOUGHT_START.search(text) or THOUGHT_END.search(text)
            return cls(text, cut, thought=bool(marked or apart or (cut and not text.strip())))
        except (ValueError, LookupError, TypeError, AttributeError):
            return None

    @property
    def began_in_thought(self) -> bool:
        """Whether the text has `</think>` without `<think>`, which the chat template must then have written."""
        return bool(THOUGHT_END.search(self.text)) and not THOUGHT_START.search(self.text)


def error_summary(reply: httpx.Response, endpoint: EndpointSettings) -> str:
    """The status and the server's own words, on one short line and without the endpoint's host or secrets."""
    status = f"HTTP {reply.status_code} {httpx.codes.get_reason_phrase(reply.status_code)}".strip()
    try:
        said = _message(reply.json())
    except ValueError:
        said = "" if reply.text.lstrip().startswith("<") else reply.text  # a proxy's page says no more than its status
    said = "".join(character if character.isprintable() else " " for character in said[: 20 * _LONGEST_MESSAGE])
    secret = _secrets(endpoint)
    line = " ".join("[hidden]" if secret.search(word) else word[:_LONGEST_WORD] for word in said.split())
    return f'{status}: "{line[:_LONGEST_MESSAGE]}"' if line else status


def _message(error: Any) -> str:
    if isinstance(error, list):
        return " ".join(map(_message, error))
    if isinstance(error, dict):
        return next((_message(error[name]) for name in ("error", "message", "detail", "msg") if error.get(name)), "")
    return str(error)


def _secrets(endpoint: EndpointSettings) -> re.Pattern[str]:
    """Servers quote a wrong key whole, escaped, or by its two ends."""
    url, key = httpx.URL(endpoint.url), endpoint.api_key.get_secret_value() if endpoint.api_key else ""
    basic = base64.b64encode(f"{url.username}:{url.password}".encode()).decode() if url.userinfo else ""
    secrets = [*key.split(), *url.password.split(), basic, *(value for _, value in url.params.multi_items())]
    words = {url.host, *secrets, *(quote(secret, safe="") for secret in secrets)} - {""}
    ends = {end for secret in secrets if len(secret) >= _SHORTEST_KEY for end in (secret[:8], secret[-4:])}
    return re.compile("|".join([*(rf"(?<!\w){re.escape(word)}(?!\w)" for word in words), *map(re.escape, ends)]))
