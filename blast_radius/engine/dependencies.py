"""Code of other packages, which counts only as far as the target reaches it."""

from blast_radius.catalog.loading import Catalog
from blast_radius.engine.facts import UnknownCall
from blast_radius.engine.frames import Frame
from blast_radius.engine.heap import Func, Obj, Site
from blast_radius.engine.values import Unknown, Values
from blast_radius.ir import Resolution

# Loaders look for these in every module.
_PROBED = ("__esModule", "default", "then")


class Dependencies:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._blind_calls: set[str] = set()
        self.files: frozenset[str] = frozenset()
        self.unknown_imports: set[tuple[str, str]] = set()
        """Each package that has neither rules nor files, with a file that imports it."""

    def note_import(self, name: str, resolution: Resolution, importer: str) -> None:
        top = resolution.library.partition(".")[0]
        if not top:
            return
        if self._catalog.language.keys_are_members:
            if not self._catalog.knows(top):
                self.unknown_imports.add((name, importer))
        elif self._catalog.route(resolution.library).package is None:
            # It may share a namespace with packages that have rules, as under `google.cloud`.
            route = self._catalog.route(package := self._catalog.package_name(resolution.library))
            if not route.nodes:
                self.unknown_imports.add((package, importer))

    def note_call(self, receivers: Values, method: str) -> None:
        if Unknown in map(type, receivers):
            self._blind_calls.add(method)

    def note_lookup(self, frame: Frame, module: str, name: str, found: Values, site: Site) -> None:
        """What the target takes from a dependency, and cannot be found there, could do anything."""
        if not self.files or frame.path in self.files or name in _PROBED or set(map(type, found)) - {Unknown}:
            return
        if module in self.files or (module.endswith("/") and any(path.startswith(module) for path in self.files)):
            frame.facts.append(UnknownCall(module, name, frame.path, site.line or 1))

    def is_out_of_reach(self, defined: Func | Obj) -> bool:
        """Whether it is a dependency's, and nothing suggests a call that the evaluation could not follow."""
        if isinstance(defined, Obj):
            return defined.classes is not None and defined.classes.body.path in self.files
        if defined.closure.path not in self.files or defined.escaped:
            return False
        scope, name = defined.closure.scope, defined.code.name
        owner = scope.classes if scope and scope.kind == "class" else None
        if owner is None:
            # It may lie in an object that passed through a library.
            return not (name in self._blind_calls and defined.is_stored)
        if not owner.instances.values:
            return True
        passive = self._catalog.language.passive_bases
        may_override = any(base.route.root().name not in passive for base in owner.library_bases)
        # The runtime calls special methods with no call in the source.
        return not (may_override or name in self._blind_calls or name.endswith("__"))
