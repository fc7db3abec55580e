"""What the operator sets: each field is a `PAIRSIEVE_*` variable, and the common ones are flags too."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from pairsieve.errors import InvalidInput
from pairsieve.guards.limits import Limits
from pairsieve.storage.folder import Folder


def _split(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.startswith("[") else [item.strip() for item in value.split(",") if item.strip()]


Names = Annotated[list[str], NoDecode, BeforeValidator(_split)]


def _unpadded(key: SecretStr) -> SecretStr:
    """A pasted key often has a space after it, and one from a file a line break."""
    given = key.get_secret_value()
    if given.isspace():
        raise ValueError("The key is only white space")
    return SecretStr(given.strip())


Key = Annotated[SecretStr, AfterValidator(_unpadded)]


def _default_data_dir() -> str:
    return str(Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "pairsieve")


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class EndpointSettings(BaseModel, extra="forbid"):
    url: str
    """The API's base, such as http://vllm:8000/v1."""
    api_key: Key | None = None
    extra_body: dict[str, Any] = Field(default_factory=dict)
    """Fields to add to each request or to replace in it. `null` removes one."""

    @field_validator("extra_body")
    @classmethod
    def _leave_the_question_alone(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if fields.keys() & {"model", "messages"} or fields.get("stream"):
            raise ValueError("The recipe sets model and messages, and answers are not streamed. Leave those out")
        return fields


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PAIRSIEVE_", env_nested_delimiter="__", env_ignore_empty=True, use_attribute_docstrings=True
    )

    data_dir: str = Field(default_factory=_default_data_dir)
    """Where jobs and collections are kept: a folder, or an fsspec URL such as `s3://bucket/prefix`."""
    redis_url: SecretStr | None = None
    """The Redis that the API and workers share. Unset, an embedded Valkey is started."""
    host: str = "127.0.0.1"
    """The address that `serve` binds. Anything but loopback needs `api_key`."""
    port: int = Field(8000, ge=0, le=65535)
    """The port that `serve` binds."""
    workers: int | None = Field(None, ge=0)
    """Workers that `serve` and `curate` start. Unset: one per GPU, or one; none beside a `redis_url`."""
    api_key: Key | None = None
    """The key that every request but the health checks must bring."""
    bind_without_key: bool = False
    """Bind any address with no key. For a container whose port is published on the host's loopback only."""
    allow_path: Names = Field(default_factory=list)
    """Folders and bucket prefixes that requests may read."""
    allow_host: Names = Field(default_factory=list)
    """Private or loopback hosts that images and manifests may be fetched from."""
    contact: str | None = Field(None, pattern=r"^[ -'*-~]{1,200}$")
    """An email address or URL that goes into the user agent, so that sites can reach you."""
    allow_model: Names = Field(default_factory=list)
    """Models that requests may name, beside those of the presets."""
    endpoints: dict[str, EndpointSettings] = Field(default_factory=dict)
    """OpenAI-compatible endpoints by name: `{"vllm": {"url": "http://vllm:8000/v1", "api_key": "..."}}`."""
    device: str = "auto"
    """`cpu`, `cuda` or `cuda:1`. `auto` takes a GPU where there is one, and fails if torch cannot use it."""
    exact: bool = False
    """Use the plain path: Pillow decodes everything and models run in float32."""
    cores: int = Field(default_factory=_usable_cores, ge=1)
    """CPU cores that one worker uses."""
    chunk_size: int | None = Field(None, ge=1, le=100_000)
    """Rows in one unit of work. Unset, it starts at 256 and grows with the job."""
    part_size: int | None = Field(None, ge=2)
    """Rows that one task holds after measuring. A job of up to twice as many is decided by one task."""
    drain_seconds: float = Field(20, ge=0)
    """How long a worker goes on with its chunks after SIGTERM before it hands them back."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least that is logged."""
    limits: Limits = Limits()

    @classmethod
    def load(cls, **flags: Any) -> "Settings":
        """The environment, overruled by those flags that were given."""
        try:
            return cls(**{name: value for name, value in flags.items() if value is not None and value != []})
        except ValidationError as error:
            first = error.errors()[0]
            name = "PAIRSIEVE_" + "__".join(map(str, first["loc"])).upper()
            raise InvalidInput(f"{first['msg'].removeprefix('Value error, ')}.", name) from None
        except SettingsError as error:
            raise InvalidInput(f"A PAIRSIEVE_* variable is not JSON: {error}.") from None

    @property
    def data(self) -> Folder:
        return Folder.at(self.data_dir)
