"""A language model behind any OpenAI-compatible endpoint, streamed.

The OpenAI SDK brings its own HTTP client, so the guards of `daemon/runtime/http.py` against
proxies and redirects are set again here.
"""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

_MAX_TOKENS = 200
_MAX_CALLS = 8
_MAX_CHARACTERS = 4000


class CloudError(Exception):
    """A timeout, a refusal such as 429, or an answer that makes no sense."""


@dataclass
class Completion:
    calls: list[tuple[str, Mapping[str, Any]]] = field(default_factory=list)  # tools and arguments
    input_tokens: int = 0
    output_tokens: int = 0


class CloudModel:
    def __init__(self, base_url: str, model: str, api_key: str, timeout_s: float) -> None:
        import openai

        # Patient data goes to the named address only, never through a proxy from the environment.
        http = openai.DefaultHttpxClient(trust_env=False, follow_redirects=False)
        self._client = openai.OpenAI(
            base_url=base_url,
            api_key=api_key or "none",
            timeout=timeout_s,
            max_retries=0,
            http_client=http,
        )
        self._model = model
        self._timeout_s = timeout_s
        # An empty list is refused.
        self._no_tools = openai.omit

    def complete(
        self,
        messages: list[Any],
        tools: list[Any],
        on_text: Callable[[str], bool],
        max_tokens: int = _MAX_TOKENS,
    ) -> Completion:
        """`on_text` gets each piece of text, even an empty one, and returns False to stop."""
        deadline = time.monotonic() + self._timeout_s
        # A stream that is cut short reports no usage, so there is an estimate to begin with.
        result = Completion(input_tokens=len(json.dumps([messages, tools])) // 4)
        names = [""] * _MAX_CALLS
        arguments = [""] * _MAX_CALLS
        try:
            with self._client.chat.completions.create(
                model=self._model,
                messages=messages,
                tools=tools or self._no_tools,
                max_tokens=max_tokens,
                temperature=0,
                stream=True,
                stream_options={"include_usage": True},
            ) as stream:
                for chunk in stream:
                    result.output_tokens += 1
                    if chunk.usage:
                        result.input_tokens = int(chunk.usage.prompt_tokens)
                        result.output_tokens = int(chunk.usage.completion_tokens)
                    delta = chunk.choices[0].delta if chunk.choices else None
                    text = delta.content if delta else None
                    calls = delta.tool_calls if delta else None
                    for call in calls or ():
                        if call.function and (at := call.index or 0) < _MAX_CALLS:
                            names[at] += call.function.name or ""
                            arguments[at] += call.function.arguments or ""
                    if time.monotonic() > deadline or sum(map(len, arguments)) > _MAX_CHARACTERS:
                        raise TimeoutError
                    if not on_text(text or ""):
                        return Completion([], result.input_tokens, result.output_tokens)
            made = zip(names, arguments, strict=True)
            result.calls = [(name, dict(json.loads(text or "{}"))) for name, text in made if name]
        # The SDK passes its transport's errors through, and does not validate a stream's chunks.
        except Exception as error:  # noqa: BLE001
            raise CloudError(type(error).__name__) from None
        return result
