"""`Machine`: a GL context, the CUDA device that goes with it, and the route between them."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from types import ModuleType
from typing import Any, Self

import numpy as np

from .. import cuda, gl
from ..cuda.driver import NoGpu, release
from ..devices import DeviceLost, device_name
from ..errors import FallbackWarning, MachineError, UsageError, suggest
from ..gl.context import Context, Owner, claim_process
from ..gl.platform import advice
from ..kept import Kept
from ..links import LinkType
from .channel import Channel, register
from .gl_device import open_context
from .routes import FIRST_CHOICE, ROUTES
from .trial import try_route


def check_route(route: str | None) -> None:
    if route not in (None, "auto", *ROUTES):
        raise UsageError(f"there is no route '{route}'", fix=suggest(str(route), ["auto", *ROUTES], "routes"))


class Machine:
    """What a pipeline runs on: a GL context, the CUDA device that goes with it, and the route between them.

    A node finds its pipeline's at `ctx.machine`. `device` is `auto`, a CUDA ordinal, or for NumPy `cpu`, `gl` or
    `gl:N`. A named `route` never falls back. GL starts when it is first needed, or at once for `gl`, unless the caller
    gives a `context`, which the machine then closes.
    """

    def __init__(self, device: str | int = "auto", route: str | None = None, *, context: Context | None = None) -> None:
        claim_process()
        check_route(route)
        self._device = device = device_name(device)
        self.owner = Owner("this pipeline or bridge")
        self.route = None if route == "auto" else route
        """The route that was asked for by name, or None."""
        self.cuda: cuda.Device | None = None
        """The CUDA device, or None if arrays are NumPy's."""
        self.cuda_refusal: MachineError = NoGpu(f"the device `{device}` was asked for")
        """Why `cuda` is None."""
        self.refusals: dict[str, MachineError | None] = {}
        """For each route tried so far: why it was refused, or None if it works."""
        self._gl = context
        self._warned: set[str] = set()
        self._token: Any = None
        self._kept = Kept()
        """What nodes have asked to keep from run to run."""
        if device.startswith("gl"):
            self._gl = context or open_context(device)
        elif device != "cpu":
            self._start_cuda(device)

    def _start_cuda(self, device: str) -> None:
        try:
            self.cuda = cuda.Device(int(device) if device != "auto" else (self._gl and self._ordinal_of_gl()) or 0)
        except MachineError as error:
            if device != "auto":
                raise
            self.cuda_refusal = error.with_traceback(None)
            if not isinstance(error, NoGpu):
                warnings.warn(FallbackWarning(f"using NumPy, because {error}"), stacklevel=2)

    @property
    def xp(self) -> ModuleType:
        """`cupy` with a CUDA device, otherwise `numpy`."""
        return self.cuda.xp if self.cuda else np

    @property
    def gl_started(self) -> bool:
        """Whether the GL context has been made."""
        return self._gl is not None

    @property
    def gl(self) -> Context:
        """The GL context, which is made when this is first read."""
        if self._gl is None:
            self.owner.check()
            software = self.cuda is None and isinstance(self.cuda_refusal, NoGpu)
            self._gl = open_context(self._device, self.cuda.ordinal if self.cuda else None, software=software)
        return self._gl

    def _ordinal_of_gl(self) -> int | None:
        """Which CUDA device runs the GL context."""
        context = self.gl
        if isinstance(context, gl.HeadlessContext):
            return context.device.cuda_ordinal
        identity = context.device_uuid
        return next((info.ordinal for info in cuda.list_devices() if info.uuid == identity), None) if identity else None

    @property
    def renderer(self) -> str:
        """The name of GL's renderer."""
        return self.gl.renderer

    @property
    def name(self) -> str:
        """The CUDA device's name, or for the device `gl` the renderer's, or `cpu`."""
        return self.cuda.name if self.cuda else self.renderer if self._device.startswith("gl") else "cpu"

    def paired_device(self) -> cuda.Device:
        """The CUDA device, if it can share memory with the GL context. Otherwise raises `MachineError`."""
        if self.cuda is None:
            raise MachineError(self.cuda_refusal.cause, fix=self.cuda_refusal.fix)
        if self._ordinal_of_gl() != self.cuda.ordinal:
            raise MachineError(f"GL runs on {self.renderer}, not on CUDA's {self.cuda.name}", fix=advice.for_unpaired())
        self.cuda.require("gl-interop")
        return self.cuda

    @contextlib.contextmanager
    def current(self, *, with_gl: bool = True) -> Iterator[None]:
        """Make the GL context, the CUDA device and its stream current, and put the caller's back afterwards."""
        self.owner.check()
        with ExitStack() as stack:
            if with_gl:
                stack.enter_context(self.gl.current())
            if self.cuda:
                stack.enter_context(self.cuda.current())
            yield

    def token(self) -> Any:
        """A tiny registered buffer. Mapping it orders GL and CUDA without stalling the CPU."""
        if self._token is None:
            buffer = self.gl.shared("token", lambda: gl.Buffer(self.gl, 256))
            self._token = register("cuGraphicsGLRegisterBuffer", buffer.name, 0)
        return self._token

    def refusal(self, route: str) -> MachineError | None:
        """Why a route does not work here, or None. Each is tried once."""
        if route not in self.refusals:
            with self._or_refused(route):
                try_route(self, ROUTES[route])
                self.refusals[route] = None
        return self.refusals[route]

    @contextlib.contextmanager
    def _or_refused(self, route: str) -> Iterator[None]:
        """A `MachineError` in the block is the route's refusal, unless the GPU is lost."""
        with self.current():  # that GL cannot start is no fault of the route's
            try:
                with self.current():
                    yield
            except DeviceLost:
                raise
            except MachineError as error:
                self.refusals[route] = error.with_traceback(None)

    def try_routes(self) -> dict[str, MachineError | None]:
        """Try every route, and give for each why it was refused, or None if it works."""
        return {route: self.refusal(route) for route in ROUTES}

    def choose_route(self, first: str | None = None) -> str:
        """The named route, or the first that works from `first` down, with one warning if that is a fallback."""
        if self.route:
            if refusal := self.refusal(self.route):
                raise MachineError(
                    f"the route '{self.route}' does not work here: {refusal.cause}",
                    fix=refusal.fix or "Use the route `auto`; `crossframe doctor` shows what works.",
                )
            return self.route
        names = list(ROUTES)
        refused: dict[str, list[str]] = {}
        fix = None
        for route in names[names.index(first or FIRST_CHOICE) :]:
            refusal = self.refusal(route)
            if refusal is None:
                if refused and self.cuda and route not in self._warned:
                    self._warned.add(route)
                    message = f"using the route '{route}'. {_list(refused)}." + (f" {fix}" if fix else "")
                    warnings.warn(FallbackWarning(message), stacklevel=2)
                return route
            refused.setdefault(refusal.cause, []).append(route)
            fix = fix or refusal.fix
        raise MachineError(f"no route works here. {_list(refused)}")

    def channel(self, image: LinkType, count: int, first: str | None = None) -> Channel:
        """Shared memory for `count` pictures or arrays. A route that passed its trial but fails now is given up too."""
        while True:
            route = self.choose_route(first)
            with self._or_refused(route):
                return ROUTES[route](self, image, count)

    def close(self) -> None:
        """Release the GL context and the CUDA device."""
        if self.owner.closed:
            return
        try:
            with self.current(with_gl=False):
                self._kept.close()
        finally:
            self._release()

    def _release(self) -> None:
        with self.current(with_gl=self._token is not None):
            if self._token is not None:
                release("cuGraphicsUnregisterResource", self._token)
        if self._gl:
            self._gl.close()
        if self.cuda:
            self.cuda.close()
        self.owner.closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _list(refused: dict[str, list[str]]) -> str:
    return "; ".join(f"Not {', '.join(routes)}: {cause}" for cause, routes in refused.items())
