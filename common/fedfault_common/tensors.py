"""Typed values that hold tensors, taken apart into JSON and named tensors for a message or a file."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, TypeVar

import safetensors
import safetensors.torch
import torch
from pydantic import GetPydanticSchema, ValidationError, ValidationInfo
from pydantic_core import core_schema
from torch import Tensor

from fedfault_common.errors import FedfaultError
from fedfault_common.files import write_atomically
from fedfault_common.validation import Settings, describe

Value = TypeVar("Value", bound=Settings)


def _checked(value: Any, info: ValidationInfo) -> Tensor:
    if isinstance(value, Tensor):
        return value
    tensor = (info.context or {}).get(value) if isinstance(value, str) else None
    if not isinstance(tensor, Tensor) or tensor.dtype != torch.float32:
        raise ValueError("this float32 tensor is missing")
    if not tensor.isfinite().all():
        raise ValueError("holds NaN or infinity")
    return tensor


def _set_aside(tensor: Tensor, info: Any) -> str:
    name = str(len(info.context))
    info.context[name] = tensor.detach().contiguous()
    return name


_SCHEMA = core_schema.with_info_plain_validator_function(
    _checked,
    serialization=core_schema.plain_serializer_function_ser_schema(_set_aside, info_arg=True, when_used="json"),
)

# A float32 tensor. One that comes from a message or a file is also known to be finite.
Floats = Annotated[Tensor, GetPydanticSchema(lambda _source, _handler: _SCHEMA)]


def take_apart(value: Settings) -> tuple[str, dict[str, Tensor]]:
    """In the JSON, each tensor's place holds its name."""
    tensors: dict[str, Tensor] = {}
    return value.model_dump_json(context=tensors), tensors


def put_together(kind: type[Value], header: str, tensors: dict[str, Tensor]) -> Value:
    return kind.model_validate_json(header, context=tensors)


def _checksum(content: object, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(content).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].numpy().data)
    return digest.hexdigest()


def save(value: Settings, path: Path, *, format_name: str, version: int) -> None:
    header, tensors = take_apart(value)
    content = json.loads(header)
    envelope = {"format": format_name, "version": version, "sha256": _checksum(content, tensors), "content": content}
    # One key, because safetensors writes several in an order that changes from run to run.
    metadata = {"fedfault": json.dumps(envelope, separators=(",", ":"))}
    write_atomically(path, safetensors.torch.save({name: t.clone() for name, t in tensors.items()}, metadata))


def load(kind: type[Value], path: Path, *, format_name: str, version: int) -> Value:
    if not path.is_file():
        raise FedfaultError(f"There is no {format_name} file at {path}. Give the path of a .safetensors file.")
    remedy = "Restore it from a copy, or train again."
    try:
        with safetensors.safe_open(path, "pt") as file:
            envelope = json.loads((file.metadata() or {})["fedfault"])
            if envelope["format"] != format_name:
                raise FedfaultError(f"{path} is a {envelope['format']} file. Give a {format_name} file.")
            if envelope["version"] != version:
                raise FedfaultError(
                    f"{path} has format version {envelope['version']}, and this fedfault reads version {version}. "
                    "Upgrade fedfault."
                )
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if envelope["sha256"] != _checksum(envelope["content"], tensors):
            raise FedfaultError(f"{path} is damaged: its checksum does not match. {remedy}")
        return put_together(kind, json.dumps(envelope["content"]), tensors)
    except ValidationError as error:
        raise FedfaultError(f"{path} is damaged ({describe(error)}). {remedy}") from error
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise FedfaultError(f"{path} is damaged, or is not a fedfault {format_name} file. {remedy}") from error
