"""All that decides what a render's parts hold, so that parts of different renders are never joined."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
import sys
import weakref
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import __version__
from ..errors import OUR_PACKAGES, PipelineError
from ..node.loader import Scope, found_elsewhere, usual_path
from ..node.modules import code_digest, places, top_name
from ..plan.files import real_path, real_paths
from ..run.run import Run
from ..spec.subgraphs import Flat
from ..spec.yaml import Mark

Identity = dict[str, str]
"""A digest for each thing that may change, under the words that tell a user of it."""

NO_EFFECT = ("nodes", "tests", "route", "window", "fuse", "vars", "output")
_HASHED_BYTES = 1 << 24
_MOST_FILES = 10_000
_CHANGING = "changing"
"""The stamp of a path that changed while its part was rendered."""
_MODULE = "module "
"""Starts a source that is a module's name, and whose stamp says where Python finds it."""
_STARTS_PROCESSES = {"multiprocessing", "concurrent", "subprocess", "joblib"}
_PACK_STAMPS: weakref.WeakKeyDictionary[ModuleType, str] = weakref.WeakKeyDictionary()


def digest(value: Any) -> str:
    return hashlib.blake2s(json.dumps(value).encode(), digest_size=8).hexdigest()


def identify(run: Run, frames: range) -> Identity:
    """What is known once the nodes are set up. `sources_used` has the rest."""
    plan = run.plan
    facts: dict[str, Any] = {
        "the version of Crossframe": __version__,
        "the kind of device": True if run.machine.cuda else run.machine.name != "cpu" and "gl",
        "the range of frames": [frames.start, frames.stop],
    }
    for key in plan.settings.model_fields_set.difference(NO_EFFECT):
        facts[f"`{key}`"] = repr(getattr(plan.settings, key))
    facts |= entry_facts(plan.flat)
    facts |= {f"the variables of '{it.name}'": repr(it.spec.variables) for it in plan.whole if it.spec.variables}
    for node in [
        *(node for node in plan.nodes if node.has_instance),
        *(node for node in plan.dropped if node.traits.source or node.name in plan.needed),
    ]:
        files = run.instances[node.name].files_read if node.name in plan.graph else node.description.files_read
        if named := node.description.paths:  # one spelling is another file from another folder
            facts[f"the paths that '{node.name}' names"] = sorted(map(os.path.realpath, named))
        if node.traits.source and "version" in node.traits.source.details:
            facts[f"what '{node.name}' reads"] = node.traits.source.details["version"]
        if node.traits.source and len(files) > 1:  # a sequence, which may be very long
            facts[f"the files that '{node.name}' reads"] = [
                _stamp(path, by_content=False) for path in real_paths(files)
            ]
        else:
            facts |= {str(path): _stamp(path, by_content=True) for path in real_paths(files)}
    facts |= {f"how '{name}' encodes": encoding for name, encoding in part_encodings(run).items()}
    return {name: digest(fact) for name, fact in sorted(facts.items())}


def entry_facts(flat: Flat) -> dict[str, Any]:
    """What the files say of each node, as comparable data."""
    entries = flat.entries.items()
    facts = {f"node '{name}'": _spelled(it.values, it.document.mark("nodes", it.own_name)) for name, it in entries}
    return facts | ({"the links of the sub-graphs": [wiring.link for wiring in flat.wirings]} if flat.wirings else {})


def part_encodings(run: Run) -> dict[str, str]:
    """The `part_encoding` of each node that has one."""
    nodes = {node.name: run.instances[node.name].node for node in run.plan.nodes if node.traits.joins}
    return {name: encoding for name, node in nodes.items() if (encoding := getattr(node, "part_encoding", None))}


def differences(old: Identity, new: Identity) -> list[str]:
    return sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))


def _spelled(value: Any, mark: Mark) -> Any:
    """A node's entry as comparable data, with each scalar's spelling too: a node may take 1.10 as text."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [(str(key), _spelled(item, mark.children.get(key, Mark()))) for key, item in items]
    return [repr(value), None if isinstance(value, str) else mark.text]


def _stamp(path: Path, *, by_content: bool) -> Any:
    """`path` is a real path."""
    try:
        status = path.stat()
        if by_content and status.st_size <= _HASHED_BYTES:
            return code_digest(path.read_bytes())
    except OSError as error:
        raise PipelineError(f"cannot read {path}: {error.strerror}") from None
    return [str(path), status.st_size, status.st_mtime_ns]


def sources_used(run: Run) -> dict[str, str]:
    """The code that a run has loaded, and the files that its nodes' parameters name, each with its digest.

    A function may import on any frame, so this is known only afterwards, and each part keeps its own.
    """
    instances = [each for each in run.instances.everyone() if each.spec.name in run.plan.graph]
    written = {output.path for node in run.plan.graph for output in node.description.files_written}
    used: dict[Path, str] = {}
    for instance in instances:
        used |= {path: stamp_of(path) for path in instance.paths_named() if real_path(path) not in written}
        used |= _pack_sources(instance.spec.kind.__module__)
    scopes = dict.fromkeys(scope for instance in instances for scope in instance.scopes)
    for scope in scopes:
        used |= _for_child_processes(scope) | dict(scope.sources)
    modules = found_elsewhere() if scopes else {}
    return {os.path.abspath(path): stamp for path, stamp in used.items()} | {
        _MODULE + name: digest(found) for name, found in modules.items() if _found_at(name) == found
    }


def _for_child_processes(scope: Scope) -> dict[Path, str]:
    """What another process imports cannot be seen, so code that may start one is taken to use every file near it."""
    folders = () if scope.imported.isdisjoint(_STARTS_PROCESSES) else map(Path, scope.folders)
    return {path: stamp_of(path) for folder in folders for glob in ("*.py", "*/*.py") for path in folder.glob(glob)}


def _found_at(module: str) -> list[str]:
    return places(PathFinder.find_spec(module, usual_path()))


def sources_of_part(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str]:
    """Join `sources_used` from before and after a part. A path that has appeared since is one that a node made."""
    changed = {path for path, stamp in before.items() if after.get(path, stamp) != stamp and not is_code(path)}
    return {
        path: _CHANGING if path in changed else stamp
        for path, stamp in {**after, **before}.items()
        if stamp or path not in changed
    }


def without_outputs(parts: Sequence[Mapping[str, str]]) -> list[dict[str, str]]:
    """The sources of several parts, less the paths that changed during all of them: a node writes those, as a log."""
    changing = {path for part in parts for path, stamp in part.items() if stamp == _CHANGING and len(parts) > 1}
    outputs = {path for path in changing if all(part.get(path, _CHANGING) == _CHANGING for part in parts)}
    return [{path: stamp for path, stamp in part.items() if path not in outputs} for part in parts]


def is_code(source: str) -> bool:
    return source.endswith(".py") or source.startswith(_MODULE)


def _pack_sources(name: str) -> dict[Path, str]:
    """The loaded files of the package that this module is in, unless it is ours, which the version stands for.

    Each is stamped once, because Python does not run a pack again when it is edited.
    """
    top = top_name(name)
    if top in OUR_PACKAGES:
        return {}
    loaded = [each for key, each in list(sys.modules.items()) if top_name(key) == top]
    files = {module: Path(file) for module in loaded if (file := getattr(module, "__file__", None))}
    _PACK_STAMPS.update({module: stamp_of(path) for module, path in files.items() if module not in _PACK_STAMPS})
    return {path: _PACK_STAMPS[module] for module, path in files.items()}


def stamp_of(path: Path) -> str:
    """A digest of a file or a folder, or "" if there is neither. For code it equals the loader's own."""
    try:
        if path.is_dir():
            files = real_paths(itertools.islice(_files_in(path), _MOST_FILES))
            return digest([_stamp(file, by_content=False) for file in files])
        stamp = _stamp(real_path(path), by_content=True) if path.is_file() else ""
    except (OSError, PipelineError):
        return ""
    return stamp if isinstance(stamp, str) else digest(stamp)


def _files_in(folder: Path) -> Iterator[Path]:
    """The files below a folder, sorted. Hidden ones are left out, because the render's own parts are hidden."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__pycache__")))
        yield from filter(Path.is_file, (Path(parent, name) for name in sorted(files) if not name.startswith(".")))


def edited(sources: Mapping[str, str]) -> list[str]:
    """Those sources whose stamp no longer holds."""
    return sorted(source for source, stamp in sources.items() if _stamp_now(source) != stamp)


def _stamp_now(source: str) -> str:
    return digest(_found_at(source.removeprefix(_MODULE))) if source.startswith(_MODULE) else stamp_of(Path(source))
