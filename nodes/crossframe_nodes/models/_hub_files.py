"""The files of a Hugging Face model, in the user's folder or in the hub's cache."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import errors
from huggingface_hub.utils import tqdm

from crossframe import MachineError, PipelineError

from ._program import first_line

_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"


class _Bar(tqdm):  # type: ignore[misc]
    """The hub's progress bar. While the render's own bar holds the terminal, it takes the line below."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        if terminal := getattr(sys.stderr, "rich_proxied_file", None):
            options |= {"file": terminal, "position": 1}
        super().__init__(*arguments, **{**options, "leave": False})


class HubFiles:
    """Fetches the configuration when it is made, and the weights when asked. What is cached needs no network."""

    def __init__(self, source: Path | str, revision: str | None) -> None:
        self._source, self._revision = source, revision
        self.name = source if isinstance(source, str) else source.name
        if not (config := self._file("config.json")):
            fix = "Give a model that transformers' save_pretrained or timm has saved, or an .onnx or .pt2 file."
            raise PipelineError(f"{source} has no config.json", fix=fix)
        self.folder = config.parent
        self._revision = self.folder.name  # the commit, so that all files are of one version
        if b'"pretrained_cfg"' not in config.read_bytes():  # timm's preparation
            self._file("preprocessor_config.json") or self._file("processor_config.json")
        if isinstance(source, Path):
            self.fetch_weights()

    def fetch_weights(self) -> None:
        if self._file(_WEIGHTS):
            return
        if not (index := self._file(_INDEX)):
            fix = "Pickled weights are not read. If you trust them, load the model and save it with save_pretrained."
            raise PipelineError(f"{self.name} has no {_WEIGHTS}", fix=fix)
        for name in sorted(set(json.loads(index.read_bytes())["weight_map"].values())):
            if not name.endswith(".safetensors") or not self._file(name):
                raise PipelineError(f"{self.name} lacks {name} as safetensors", fix="Save or download the model again.")

    def _file(self, name: str) -> Path | None:
        source = self._source
        if isinstance(source, Path):
            return source / name if (source / name).is_file() else None
        if cached := huggingface_hub.try_to_load_from_cache(source, name, revision=self._revision):
            return Path(cached) if isinstance(cached, str) else None  # the cache also knows what a model lacks
        try:
            return Path(huggingface_hub.hf_hub_download(source, name, revision=self._revision, tqdm_class=_Bar))
        except errors.GatedRepoError:
            fix = "Ask for access on its page, then run `hf auth login`."
            raise PipelineError(f"{source} is gated on the hub", fix=fix) from None
        except errors.RevisionNotFoundError:
            fix = "Set `revision` to a branch, a tag or a commit."
            raise PipelineError(f"{source} has no revision '{self._revision}'", fix=fix) from None
        except (errors.RepositoryNotFoundError, errors.HFValidationError):
            fix = "Check the spelling. For a private model, run `hf auth login`."
            raise PipelineError(f"'{source}' is neither a folder nor a model on the hub", fix=fix) from None
        except Exception as error:  # which depends on the hub's HTTP library
            if isinstance(error, errors.HfHubHTTPError) and error.response.status_code == 404:
                return None
            cause = f"cannot download {name} of {source}: {first_line(error.__cause__ or error)}"
            fix = f"Check the name and the network, or give the folder from `hf download {source} --local-dir FOLDER`."
            raise MachineError(cause, fix=fix) from None
